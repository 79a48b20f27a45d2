package arena

import (
	"context"

	"gauntlet/internal/store/query"
	"gauntlet/internal/submission"
)

// Leaderboard reads the submissions that are deployed or have had a vote, best
// first, with the ratings of the latest fit.
func (a *Arena) Leaderboard(ctx context.Context, offset, limit int) ([]submission.Submission, error) {
	rows, err := a.db.Leaderboard(ctx, query.LeaderboardParams{RowOffset: int32(offset), RowLimit: int32(limit)})
	if err != nil {
		return nil, err
	}
	subs := make([]submission.Submission, len(rows))
	for i, row := range rows {
		if subs[i], err = submission.FromRows(row.Submission, row.Standing); err != nil {
			return nil, err
		}
	}
	return subs, nil
}
