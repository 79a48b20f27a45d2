package comparison

import (
	"context"
	"slices"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/lease"
)

// SubmitWinner sends a comparison's winner to a live trial, as it was measured. If that model is a submission already, it returns that one.
func (cs *Comparisons) SubmitWinner(ctx context.Context, c account.Caller, id ID, hubToken string) (s submission.Submission, err error) {
	report, err := cs.Report(ctx, c, id)
	if err != nil {
		return s, err
	}
	winner, err := report.Submittable()
	if err != nil {
		return s, err
	}
	if winner.Submission != "" {
		return submission.Get(ctx, cs.DB.Queries, winner.Submission)
	}
	measured, err := lease.Get(ctx, cs.DB.Queries, winner.Lease)
	if err != nil {
		return s, err
	}
	if s, there, err := cs.liveAlready(ctx, c, measured); there || err != nil {
		return s, err
	}
	if err := cs.Leases.CheckUnchanged(ctx, measured); err != nil {
		return s, err
	}
	draft, err := pinnedDraft(winner.Sent, measured, hubToken)
	if err != nil {
		return s, err
	}
	return cs.Lifecycle.Submit(ctx, c, draft, "winner "+string(winner.Lease))
}

// Submittable returns the winner, or why there is none to submit.
func (r Report) Submittable() (Model, error) {
	c := r.Comparison
	place := slices.IndexFunc(c.Models, func(m Model) bool { return r.Winner != nil && m.Name == *r.Winner })
	switch {
	case place < 0:
		return Model{}, fault.New(fault.Conflict, "no_winner", "%s has no winner", c.ID).
			WithHint("its report says what would settle it; `gauntlet submit` takes any model")
	case c.Models[place].Lease == "":
		return Model{}, fault.New(fault.Conflict, "winner_has_no_recipe", "the winner, %s, is a file of replies, which cannot answer live traffic", *r.Winner).
			WithHint("submit the model that wrote them")
	}
	return c.Models[place], nil
}

// liveAlready looks for the same model among the caller's running submissions, and in the champion.
func (cs *Comparisons) liveAlready(ctx context.Context, c account.Caller, measured lease.Lease) (_ submission.Submission, found bool, _ error) {
	fingerprint := measured.Fingerprint()
	for _, status := range []lease.Status{lease.Deployed, lease.Pending} {
		all, err := submission.List(ctx, cs.DB.Queries, submission.Filter{Arena: c.Arena, Status: status})
		if err != nil {
			return submission.Submission{}, false, err
		}
		for _, s := range all {
			if (s.Owner == c.Owner || s.Champion) && s.Fingerprint() == fingerprint {
				return s, true, nil
			}
		}
	}
	return submission.Submission{}, false, nil
}

// pinnedDraft is a recipe as it was sent, with the commits and the quantization that were measured.
func pinnedDraft(sent []byte, measured lease.Lease, hubToken string) (*recipe.Draft, error) {
	draft, err := recipe.Read(sent)
	if err != nil {
		return nil, err
	}
	r := asMeasured(measured)
	for _, pin := range [][2]string{{"revision", r.Revision}, {"base_repo", r.BaseRepo}, {"base_revision", r.BaseRevision}, {"quantization", r.Quantization}} {
		if pin[1] == "" {
			continue
		}
		if err := draft.Set(pin[0] + "=" + pin[1]); err != nil {
			return nil, err
		}
	}
	body, _ := draft.Request(hubToken)
	return recipe.Read(body)
}

// asMeasured returns a lease's recipe with the quantization that auto came to, which follows the hardware and the settings.
func asMeasured(l lease.Lease) recipe.Recipe {
	if l.Weights != nil && l.Recipe.Quantization == "auto" && recipe.IsQuantization(l.Weights.Quantization) {
		l.Recipe.Quantization = l.Weights.Quantization
	}
	return l.Recipe
}
