package leaderboard

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// RatingPoint is a rating that a submission has had, with its interval.
type RatingPoint struct {
	At                  time.Time
	Battles             int64
	Value, Lower, Upper float64
}

// RatingHistory returns a submission's ratings, oldest first, and ends with the present one. Others'
// votes move a rating too, so the last two points may have the same Battles. It is nil if there is no rating.
func (b *Board) RatingHistory(ctx context.Context, in account.Arena, id submission.ID) ([]RatingPoint, error) {
	s, err := submission.GetIn(ctx, b.db.Queries, in, id)
	if err != nil || s.Standing.Rating == nil {
		return nil, err
	}
	rows, err := b.db.RatingPoints(ctx, query.RatingPointsParams{SubmissionID: string(id), Battles: s.Standing.Battles})
	if err != nil {
		return nil, err
	}
	var history []RatingPoint
	var last RatingPoint
	for _, row := range rows {
		last = RatingPoint{At: time.UnixMilli(row.RatedAt).UTC(), Battles: row.Battles, Value: row.Value, Lower: row.Lower, Upper: row.Upper}
		history = append(history, last)
	}
	r := s.Standing.Rating
	present := RatingPoint{At: last.At, Battles: s.Standing.Battles, Value: r.Value, Lower: r.Lower, Upper: r.Upper}
	if present != last {
		present.At = time.Now().UTC()
		history = append(history, present)
	}
	return history, nil
}

// chartGrowth is the inverse of the share by which battles must grow between two points. Ten million battles leave about 240.
const chartGrowth = 16

// chartRating keeps a new rating if the submission's battles have grown enough since the last that was kept.
// If voiding has shrunk them instead, it takes the place of the points that pause on more.
func chartRating(ctx context.Context, tx store.Tx, s query.Standing, encoded string) error {
	if grown := s.Battles - s.Charted; grown >= 0 && grown < max(1, s.Charted/chartGrowth) {
		return nil
	}
	err := errors.Join(
		tx.DeleteRatingPointsFrom(ctx, query.DeleteRatingPointsFromParams{SubmissionID: s.SubmissionID, Battles: s.Battles}),
		tx.SetCharted(ctx, query.SetChartedParams{SubmissionID: s.SubmissionID, Charted: s.Battles}),
	)
	if err != nil || s.Battles == 0 || encoded == "" {
		return err
	}
	var r submission.Rating
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return err
	}
	return tx.InsertRatingPoint(ctx, query.InsertRatingPointParams{
		SubmissionID: s.SubmissionID, Battles: s.Battles, RatedAt: time.Now().UnixMilli(), Value: r.Value, Lower: r.Lower, Upper: r.Upper,
	})
}
