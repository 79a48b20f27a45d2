package comparison

import (
	"context"

	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
)

// Plan is what a comparison is expected to take, before it starts.
type Plan struct {
	Replies   int      `json:"replies" doc:"Calls to the models, less the replies that are stored already."`
	Reused    int      `json:"reused_replies"`
	Judgments int      `json:"judgments" doc:"The most calls to the judge: two for each pair. Those that are stored already are not made."`
	Cost      *float64 `json:"cost" doc:"An estimate, for the endpoints that have prices; null if none has."`
}

// The lengths that a cost is estimated with, in tokens.
const (
	usualReply    = 400
	usualQuestion = 300 // the judge's instructions
	usualVerdict  = 100
)

// Plan returns what a comparison would take, and starts nothing.
func (cs *Comparisons) Plan(ctx context.Context, c account.Caller, spec Spec) (Plan, error) {
	a, err := cs.accept(ctx, c, spec)
	if err != nil {
		return Plan{}, err
	}
	return cs.plan(ctx, a)
}

func (cs *Comparisons) plan(ctx context.Context, a accepted) (p Plan, err error) {
	var meanPrompt int64
	for _, row := range a.prompts {
		meanPrompt += int64(prompt.Estimate(prompt.ChatText(row.conversation.Chat())))
	}
	meanPrompt /= int64(len(a.prompts))
	charge := func(price *fleet.Price, calls int, input, output int64) {
		if price != nil {
			p.Cost = new(orZero(p.Cost) + float64(calls)*price.Cost(input, output))
		}
	}

	for _, m := range a.models {
		if m.answered {
			continue
		}
		stored, err := cs.countStored(ctx, a, m)
		if err != nil {
			return p, err
		}
		p.Replies, p.Reused = p.Replies+len(a.prompts)-stored, p.Reused+stored
		charge(m.Price, (len(a.prompts)-stored)*max(1, m.lease.Recipe.GenerationParams.BestOf), meanPrompt, usualReply)
	}
	if a.judge != nil {
		p.Judgments = 2 * contest.NewRace(len(a.models), len(a.prompts), a.Budget).MaxMatches()
		charge(a.judge.Price, p.Judgments, meanPrompt+usualQuestion+int64(prompt.Estimate(a.Rubric))+2*usualReply, usualVerdict)
	}
	return p, nil
}

// countStored takes the model to be what its recipe came to last time. Its branch may have moved since.
func (cs *Comparisons) countStored(ctx context.Context, a accepted, m acceptedModel) (stored int, err error) {
	fingerprint, err := cs.DB.LastFingerprint(ctx, query.LastFingerprintParams{Arena: string(a.arena), Owner: a.owner, RecipeDigest: m.recipeDigest()})
	if err != nil || fingerprint == "" {
		return 0, err
	}
	for _, p := range a.prompts {
		has, err := cs.DB.HasComparisonReply(ctx, digest(a.arena.Qualify(a.owner), fingerprint, p.digest))
		if err != nil {
			return 0, err
		}
		if has {
			stored++
		}
	}
	return stored, nil
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
