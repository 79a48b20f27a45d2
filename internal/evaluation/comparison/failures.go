package comparison

import (
	"context"
	"fmt"
	"slices"

	"gauntlet/internal/platform/store/query"
)

// mostlyFailed reports whether a model gave no reply to over half of the prompts. Its ties with another such model do not show it to be no worse.
func (o *outcomes) mostlyFailed(place int) bool {
	failures := 0
	for _, row := range o.replies[place] {
		if orZero(row).Failed {
			failures++
		}
	}
	return 2*failures > o.Prompts
}

// explainFailures replaces the headline where there is no winner and every model has mostly failed, since more prompts would not help.
func (o *outcomes) explainFailures(ctx context.Context, q *query.Queries, r *Report) error {
	for place := range o.Models {
		if r.Winner != nil || !o.complete() || !o.mostlyFailed(place) {
			return nil
		}
	}
	number := slices.IndexFunc(o.replies[0], func(row *query.ReplyFiguresRow) bool { return orZero(row).Failed })
	first, err := q.GetComparisonReply(ctx, query.GetComparisonReplyParams{ComparisonID: string(o.ID), Prompt: int64(number)})
	r.Headline = fmt.Sprintf("No result: every model failed on most of the prompts, so fix that first (%s: %.200s).", r.Baseline, first.Failure)
	return err
}
