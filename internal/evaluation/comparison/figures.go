package comparison

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"gonum.org/v1/gonum/stat"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// addFigures gives the models and the judge their costs and recipes, and the models the figures of their replies.
func (o *outcomes) addFigures(ctx context.Context, q *query.Queries, r *Report) (err error) {
	for place, m := range o.Models {
		r.Models[place].measure(o.replies[place], m.Price)
		if r.Models[place].Recipe, err = resolvedRecipe(ctx, q, m); err != nil {
			return err
		}
	}
	if o.Judge == nil {
		return nil
	}
	tokens, err := q.JudgeTokens(ctx, string(o.ID))
	if err != nil {
		return err
	}
	r.Judge.Cost = costOf(o.Judge.Price, tokens.Input, tokens.Output)
	r.Judge.Recipe, err = resolvedRecipe(ctx, q, *o.Judge)
	return err
}

func (m *ModelReport) measure(replies []*query.ReplyFiguresRow, price *fleet.Price) {
	var input, output int64
	var lengths, tokens, seconds []float64
	for _, row := range replies {
		if row == nil {
			continue
		}
		m.Replies, input, output = m.Replies+1, input+row.PromptTokens.Int64, output+row.SampledTokens.Int64
		if reply.FinishReason(row.FinishReason) == reply.Length {
			m.CutOff++
		}
		if row.PromptCut {
			m.PromptsCut++
		}
		if row.Failed {
			m.Failures++
			continue
		}
		lengths = append(lengths, float64(row.Length))
		if row.Tokens.Valid {
			tokens = append(tokens, float64(row.Tokens.Int64))
		}
		if row.LatencyMs.Valid {
			seconds = append(seconds, float64(row.LatencyMs.Int64)/1000)
		}
	}
	if len(lengths) > 0 {
		m.MeanLength = stat.Mean(lengths, nil)
	}
	if len(tokens) > 0 {
		m.MeanTokens = new(stat.Mean(tokens, nil))
	}
	if slices.Sort(seconds); len(seconds) > 0 {
		m.LatencyP50, m.LatencyP95 = new(stat.Quantile(0.5, stat.Empirical, seconds, nil)), new(stat.Quantile(0.95, stat.Empirical, seconds, nil))
	}
	m.Cost = costOf(price, input, output)
}

func costOf(price *fleet.Price, input, output int64) *float64 {
	if price == nil || input+output == 0 {
		return nil
	}
	return new(price.Cost(input, output))
}

// resolvedRecipe leaves out an endpoint's address, which may hold a password. A lease's recipe has no token.
func resolvedRecipe(ctx context.Context, q *query.Queries, m Model) (json.RawMessage, error) {
	if m.Lease == "" {
		return nil, nil
	}
	l, err := lease.Get(ctx, q, m.Lease)
	if err != nil {
		return nil, err
	}
	if e := l.Recipe.Endpoint; e != nil {
		l.Recipe.Endpoint = &recipe.Endpoint{Name: e.Name, Model: cmp.Or(e.Model, e.Pin.Model), Dialect: cmp.Or(e.Dialect, e.Pin.Dialect)}
	}
	return json.Marshal(asMeasured(l))
}
