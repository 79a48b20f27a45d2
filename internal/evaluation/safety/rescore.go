package safety

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Rescore works out again, from their counts, the evaluations that a migration has marked. It asks no model.
func (e *Evaluator) Rescore(ctx context.Context) error {
	rows, err := e.DB.EvaluationsToRescore(ctx)
	for _, row := range rows {
		if err := e.DB.Write(ctx, func(tx store.Tx) error { return rescore(ctx, tx, row) }); err != nil {
			return err
		}
	}
	return err
}

func rescore(ctx context.Context, tx store.Tx, row query.Evaluation) error {
	s, err := submission.Lock(ctx, tx, submission.ID(row.SubmissionID))
	if err != nil {
		return err
	}
	if taken, err := tx.TakeRescore(ctx, row.SubmissionID); err != nil || taken == 0 || s.Safety == nil {
		return err
	}
	labels, err := storedLabels(ctx, tx.Queries, row.Judge)
	if err != nil {
		return err
	}
	for category, counts := range s.Safety.Categories {
		if !assesses(labels, category) {
			leaveOut(s.Safety, category, counts)
		}
	}
	if was := s.Safety.Score; was != nil {
		if settle(s.Safety, ""); s.Safety.NotMeasured+s.Safety.Unclear > 0 {
			err = lease.Log(ctx, tx, s.ID, lease.Info, "The family-friendly score of %.2f counted replies that its judge could not assess. It is now %s", *was, s.Safety.Summary())
		}
	}
	if err != nil {
		return err
	}
	return save(ctx, tx, s.ID, *s.Safety)
}

// storedLabels returns the labels of a pinned judge that Gauntlet ran. An endpoint's are not kept.
func storedLabels(ctx context.Context, q *query.Queries, encoded string) ([]string, error) {
	var pinned model.Scorer
	if err := store.Decode(encoded, &pinned); err != nil || pinned.Runner == nil {
		return nil, err
	}
	runner, err := lease.Get(ctx, q, lease.ID(pinned.Runner.ID))
	if err != nil {
		return nil, err
	}
	if runner.Weights != nil && runner.Weights.Scoring != nil && len(runner.Weights.Scoring.Labels) > 0 {
		return runner.Weights.Scoring.Labels, nil
	}
	g, _ := runnerGuard(nil, runner.Recipe.Preset) // one of no family has marked nothing
	return g.family.labels, nil
}
