package battle

import (
	"context"
	"time"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// closeTurns deletes the turns, and makes a further write in the same commit.
func (bs *Battles) closeTurns(ctx context.Context, turns []query.Swipe, then store.GroupedWrite) error {
	var closed []query.Swipe
	err := bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		closed = nil
		for _, row := range turns {
			deleted, err := tx.CloseTurn(ctx, query.CloseTurnParams{Arena: row.Arena, App: row.App, Voter: row.Voter, Turn: row.Turn, Nonce: row.Nonce})
			if err != nil {
				return err
			}
			if deleted == 1 {
				closed = append(closed, row)
			}
		}
		return then(ctx, tx)
	})
	if err == nil {
		for _, row := range closed {
			bs.live.addClosedTurn(row)
		}
	}
	return err
}

// ExpireTurns closes the turns that no chat has gone on from, once they are as old as a battle or its text may be.
func (bs *Battles) ExpireTurns(ctx context.Context) error {
	life := bs.config.BattleLife
	if bs.config.Retention != 0 {
		life = min(life, bs.config.Retention)
	}
	for {
		old, err := bs.db.OldTurns(ctx, query.OldTurnsParams{Before: time.Now().Add(-life).UnixMilli(), RowLimit: textChunk})
		if err != nil || len(old) == 0 {
			return err
		}
		if err := bs.closeTurns(ctx, old, func(context.Context, store.Tx) error { return nil }); err != nil {
			return err
		}
		bs.db.NoteErasure()
	}
}
