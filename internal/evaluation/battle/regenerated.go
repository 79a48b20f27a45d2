package battle

import (
	"context"
	"sync"
	"time"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// turnCounts holds what the turns that have closed since the last save add to regenerate rates and to trials' counts of battles.
// An open turn is in neither, since a count that moved would tell its user who wrote the reply.
type turnCounts struct {
	mu      sync.Mutex
	authors map[string]query.AddFirstRepliesParams
	trials  map[int64]int64
}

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
			bs.turnClosed(row)
		}
	}
	return err
}

// turnClosed is called once for a turn, when it can no longer lead to a vote.
func (bs *Battles) turnClosed(row query.Swipe) {
	bs.live.addClosedTurn(row)
	c := &bs.turns
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.authors == nil {
		c.authors, c.trials = map[string]query.AddFirstRepliesParams{}, map[int64]int64{}
	}
	if row.Sampled {
		count := c.authors[row.Author]
		count.SubmissionID = row.Author
		if count.FirstReplies++; row.Regenerated {
			count.Regenerated++
		}
		c.authors[row.Author] = count
	}
	if row.TrialID != 0 && row.BallotID == "" { // its failures are a share of all that it was asked, and a ballot has been counted
		c.trials[row.TrialID]++
	}
}

// SaveTurnCounts adds this replica's counts to the standings and the trials. Those that a failure or a stop loses are left out of both sides of the rate.
func (bs *Battles) SaveTurnCounts(ctx context.Context) error {
	bs.turns.mu.Lock()
	authors, trials := bs.turns.authors, bs.turns.trials
	bs.turns.authors, bs.turns.trials = nil, nil
	bs.turns.mu.Unlock()
	if authors == nil {
		return nil
	}
	return bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		for _, count := range authors {
			if err := tx.AddFirstReplies(ctx, count); err != nil {
				return err
			}
		}
		for id, battles := range trials {
			if err := tx.AddTrialBattles(ctx, query.AddTrialBattlesParams{ID: id, Battles: battles}); err != nil {
				return err
			}
		}
		return nil
	})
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
