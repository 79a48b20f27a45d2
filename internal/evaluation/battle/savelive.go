package battle

import (
	"context"
	"time"

	"gauntlet/internal/evaluation/live"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// saveTimeout bounds how long a save may delay a stop.
const saveTimeout = 5 * time.Second

// SaveLiveFigures adds this replica's counts to the stored ones. Those that a failure or a kill loses are left out of every figure alike.
func (bs *Battles) SaveLiveFigures(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout) // or a stop would lose what has been taken
	defer cancel()
	u := bs.live.take()
	if err := u.tallies.addStored(ctx, bs.db.Queries, u.settled); err != nil || len(u.tallies) == 0 {
		return err
	}
	return bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		for trial, battles := range u.asked {
			if err := tx.AddTrialBattles(ctx, query.AddTrialBattlesParams{ID: trial, Battles: battles}); err != nil {
				return err
			}
		}
		return u.tallies.save(ctx, tx)
	})
}

// settleInTx is [liveCounts.settle] for conversations that a grouped write is about to delete.
func settleInTx(ctx context.Context, tx store.Tx, conversationIDs []string) error {
	var ts tallies
	if err := ts.addStored(ctx, tx.Queries, conversationIDs); err != nil {
		return err
	}
	return ts.save(ctx, tx)
}

func (ts *tallies) addStored(ctx context.Context, q *query.Queries, conversationIDs []string) error {
	for _, id := range conversationIDs {
		rows, err := q.MeasuredReplies(ctx, id)
		if err != nil {
			return err
		}
		for _, row := range rows {
			ts.of(submission.ID(row.EntryID)).AddReply(storedMeasures(row.Seconds, row.FirstTokenSeconds, row.Cost, row.FinishReason))
		}
	}
	return nil
}

// save must be a grouped write: those take turns across replicas, so no other comes between its reading and its writing.
func (ts *tallies) save(ctx context.Context, tx store.Tx) error {
	for id, newer := range *ts {
		var sum live.Tally
		stored, err := tx.GetLiveTally(ctx, string(id))
		if err != nil {
			return err
		}
		if err := store.Decode(stored, &sum); err != nil {
			return err
		}
		sum.Merge(*newer)
		if err := tx.PutLiveTally(ctx, query.PutLiveTallyParams{SubmissionID: string(id), Tally: store.Encode(sum)}); err != nil {
			return err
		}
		if err := tx.SetLiveFigures(ctx, query.SetLiveFiguresParams{SubmissionID: string(id), Live: store.Encode(sum.Summary())}); err != nil {
			return err
		}
	}
	return nil
}
