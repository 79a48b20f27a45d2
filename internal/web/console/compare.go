package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// headToHead is two submissions side by side. Pair is empty until both are chosen.
type headToHead struct {
	A, B    submission.ID
	Choices []submission.Record
	Pair    []submission.Record
	Score   leaderboard.Score // of A against B
	Refusal *fault.Error
}

// A contrast is one line of a headToHead.
type contrast struct{ name, a, b string }

func (c *Console) compare(w http.ResponseWriter, r *http.Request, caller account.Caller) (_ templ.Component, err error) {
	var view headToHead
	if view.Choices, err = c.Board.Rows(r.Context(), leaderboard.View{Viewer: caller, Limit: boardRows}); err != nil {
		return nil, err
	}
	chosen := func(side string) submission.ID { return submission.ID(r.FormValue(side)) }
	view.A = cmp.Or(chosen("a"), view.bestBut(chosen("b")))
	view.B = cmp.Or(chosen("b"), view.bestBut(view.A))
	if view.A == "" || view.B == "" {
		return comparePage(view), nil
	}
	if view.Pair, view.Score, err = c.pair(r.Context(), caller, view.A, view.B); err != nil {
		view.Refusal = fault.From(err)
		return c.refuse(w, r, caller, err, comparePage(view))
	}
	return comparePage(view), nil
}

func (v headToHead) bestBut(id submission.ID) submission.ID {
	for _, r := range v.Choices {
		if r.SubmissionID != id {
			return r.SubmissionID
		}
	}
	return ""
}

func (c *Console) pair(ctx context.Context, caller account.Caller, ids ...submission.ID) (records []submission.Record, _ leaderboard.Score, _ error) {
	for _, id := range ids {
		s, err := submission.GetIn(ctx, c.DB.Queries, caller.Arena, id)
		if err != nil {
			return nil, leaderboard.Score{}, err
		}
		records = append(records, s.Record(c.Eligibility, caller))
	}
	scores, err := c.Board.HeadToHead(ctx, caller.Arena, ids)
	if err != nil {
		return nil, leaderboard.Score{}, err
	}
	return records, scores[0][1], nil
}

// contrasts pairs the lines that describe gives for each of the two.
func (v headToHead) contrasts(describe func(submission.Record) []submission.Field) []contrast {
	a, b := describe(v.Pair[0]), describe(v.Pair[1])
	lines := make([]contrast, len(a))
	for i := range a {
		lines[i] = contrast{a[i].Name, a[i].Value, b[i].Value}
	}
	return lines
}

func resultLines(r submission.Record) []submission.Field {
	return []submission.Field{
		{Name: "Rating", Value: orDash(r.CeloRating, points) + " (" + ratingNote(r) + ")"},
		{Name: "Wins", Value: orDash(r.WinRatio, percent) + " of " + count(r.NumBattles)},
		{Name: "Trial", Value: cmp.Or(r.TrialSummary(), dash)},
		{Name: "Latency", Value: orDash(medianLatency(r), seconds)},
		{Name: "First token", Value: orDash(r.LiveFigures().FirstTokenP50, seconds)},
		{Name: "Failed requests", Value: orDash(r.LiveFigures().FailureRate, finePercent)},
		{Name: "Cost of 1,000 replies", Value: orDash(r.LiveFigures().CostPerThousand, money)},
		{Name: "Family-friendly", Value: r.Safety.Figure()},
		{Name: "Size", Value: orDash(size(r), parameters)},
	}
}

// recipeLines come from the record, so they hold nothing that only an owner may see.
func recipeLines(r submission.Record) []submission.Field {
	lines := []submission.Field{
		{Name: "language_model", Value: r.LanguageModel},
		{Name: "commit", Value: orDash(r.Commit, plain)},
		{Name: "base_repo", Value: orDash(r.BaseRepo, plain)},
		{Name: "quantization", Value: orDash(r.Quantization, plain)},
		{Name: "reward", Value: orDash(r.Reward, plain)},
		{Name: "cluster", Value: orDash(r.Cluster, plain)},
		{Name: "weights", Value: fmt.Sprint(r.Weights)},
		{Name: "preset", Value: orDash(r.Preset, plain)},
	}
	for _, section := range []any{r.GenerationParams, *cmp.Or(r.Formatter, new(prompt.Formatter))} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(section)) {
			if field.Anonymous {
				continue
			}
			value := reflect.ValueOf(section).FieldByIndex(field.Index)
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			lines = append(lines, submission.Field{Name: name, Value: asJSON(value.Interface())})
		}
	}
	return lines
}

// A difference is the part that two values do not share, between the start and the end that they do.
type difference struct{ start, own, end string }

func differ(value, other string) difference {
	a, b := []rune(value), []rune(other)
	from, back := 0, 0
	for from < min(len(a), len(b)) && a[from] == b[from] {
		from++
	}
	for back < min(len(a), len(b))-from && a[len(a)-1-back] == b[len(b)-1-back] {
		back++
	}
	const short = 16 // a number or a name reads better marked whole
	if len(a) <= short {
		return difference{own: value}
	}
	return difference{string(a[:from]), string(a[from : len(a)-back]), string(a[len(a)-back:])}
}
