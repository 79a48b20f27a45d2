package comparison

import (
	"context"

	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/platform/account"
)

// Report reads what a comparison that the caller owns shows so far.
func (cs *Comparisons) Report(ctx context.Context, caller account.Caller, id ID) (Report, error) {
	c, err := cs.Get(ctx, caller, id)
	if err != nil {
		return Report{}, err
	}
	return Report{ID: id, Comparison: c, Baseline: c.Models[0].Name, Margin: contest.Margin, DecidedBy: FromJudge}, nil
}
