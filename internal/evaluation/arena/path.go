package arena

import (
	"context"
	"math/bits"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// TrialPoint is a trial's score after so many counted votes.
type TrialPoint struct {
	Votes, Lead int64
	Bound       float64 // see [trial.Rule.Bound]
}

// pathSteps bounds the steps between a path's first point and its last.
const pathSteps = 300

// TrialPath returns a trial's way from no votes to t's score, or nil if t is.
func (a *Arenas) TrialPath(ctx context.Context, t *submission.Trial) ([]TrialPoint, error) {
	if t == nil {
		return nil, nil
	}
	present := pointOf(t.Rule, t.Score)
	rows, err := a.db.TrialPoints(ctx, query.TrialPointsParams{TrialID: int64(t.ID), Below: present.Votes})
	if err != nil {
		return nil, err
	}
	path := []TrialPoint{pointOf(t.Rule, trial.Score{})}
	for _, row := range rows {
		if (row.Votes-path[len(path)-1].Votes)*pathSteps >= present.Votes {
			path = append(path, TrialPoint(row))
		}
	}
	if present.Votes > 0 {
		path = append(path, present)
	}
	if t.Rule.Version < trial.Version { // its bounds were not this rule's
		for i := range path {
			path[i].Bound = 0
		}
	}
	return path, nil
}

func pointOf(r trial.Rule, s trial.Score) TrialPoint {
	return TrialPoint{Votes: s.Total(), Lead: s.Wins - s.Losses, Bound: r.Bound(s)}
}

// onPath reports whether the score after so many votes is kept: after each of the first 64, and then 32 times for each doubling.
func onPath(votes int64) bool {
	return bits.Len64(uint64(votes))-bits.TrailingZeros64(uint64(votes)) <= 6
}

func markPath(ctx context.Context, tx store.Tx, t *submission.Trial) error {
	p := pointOf(t.Rule, t.Score)
	return tx.PutTrialPoint(ctx, query.PutTrialPointParams{TrialID: int64(t.ID), Votes: p.Votes, Lead: p.Lead, Bound: p.Bound, Battles: t.Battles})
}

// cutPath drops the points that hold votes which no longer count, so that the path runs straight from before those came to the present score.
func cutPath(ctx context.Context, tx store.Tx, t *submission.Trial, since int64) error {
	if err := tx.DeleteTrialPointsSince(ctx, query.DeleteTrialPointsSinceParams{TrialID: int64(t.ID), Since: since}); err != nil {
		return err
	}
	return markPath(ctx, tx, t)
}
