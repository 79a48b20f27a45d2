package leaderboard

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store/query"
)

// Score is the votes between two submissions, from one's side.
type Score struct{ Wins, Losses, Ties int64 }

// MaxHeadToHead is the most submissions that [Board.HeadToHead] takes.
const MaxHeadToHead = 12

// HeadToHead returns the score of ids[i] against ids[j] at [i][j], over the votes that are rated.
func (b *Board) HeadToHead(ctx context.Context, in account.Arena, ids []submission.ID) ([][]Score, error) {
	if len(ids) > MaxHeadToHead {
		return nil, fault.New(fault.Invalid, "too_many_submissions", "%d submissions cannot be compared at once", len(ids)).WithHint("choose up to %d", MaxHeadToHead)
	}
	var id [MaxHeadToHead]string
	for i := range ids {
		id[i] = string(ids[i])
	}
	rows, err := b.db.TalliesAmong(ctx, query.TalliesAmongParams{
		Arena: string(in),
		Id1:   id[0], Id2: id[1], Id3: id[2], Id4: id[3], Id5: id[4], Id6: id[5], Id7: id[6], Id8: id[7], Id9: id[8], Id10: id[9], Id11: id[10], Id12: id[11],
	})
	if err != nil {
		return nil, err
	}
	bySides := map[[2]string]query.TalliesAmongRow{}
	for _, row := range rows {
		bySides[[2]string{row.A, row.B}] = row
	}
	scores := make([][]Score, len(ids))
	for i := range ids {
		for j := range ids {
			left, right := bySides[[2]string{id[i], id[j]}], bySides[[2]string{id[j], id[i]}]
			scores[i] = append(scores[i], Score{Wins: left.AWins + right.BWins, Losses: left.BWins + right.AWins, Ties: left.Ties + right.Ties})
		}
	}
	return scores, nil
}
