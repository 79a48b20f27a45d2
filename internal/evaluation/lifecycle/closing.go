package lifecycle

import (
	"context"
	"errors"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// CheckOpen refuses what would start an engine outside the dates of the caller's arena.
func (l *Lifecycle) CheckOpen(ctx context.Context, tx store.Tx, c account.Caller) error {
	return l.arenas.CheckOpen(ctx, tx.Queries, c.Arena)
}

// closeArenas ends the arenas whose time has come, once their last votes' verdicts are applied. The leaderboard then freezes their ratings.
func (l *Lifecycle) closeArenas(ctx context.Context) error {
	now := l.arenas.Now().UnixMilli()
	due, err := l.db.ArenasToEnd(ctx, now)
	if err != nil || len(due) == 0 {
		return err
	}
	if err := l.ApplyVerdicts(ctx); err != nil {
		return err
	}
	for _, name := range due {
		err = errors.Join(err, l.db.Write(ctx, func(tx store.Tx) error { return l.closeArena(ctx, tx, account.Arena(name), now) }))
	}
	return err
}

// closeArena deactivates all but the champion, which apps may depend on.
func (l *Lifecycle) closeArena(ctx context.Context, tx store.Tx, in account.Arena, now int64) error {
	if err := lease.LockAll(ctx, tx); err != nil {
		return err
	}
	if err := tx.Lock(ctx, store.Groups); err != nil { // so each vote is either stored by now, or finds the arena ended
		return err
	}
	if ended, err := tx.EndArena(ctx, query.EndArenaParams{Name: string(in), Now: now}); err != nil || ended == 0 {
		return err
	}
	for _, status := range []lease.Status{lease.Pending, lease.Deployed} {
		running, err := submission.List(ctx, tx.Queries, submission.Filter{Arena: in, Status: status})
		for _, s := range running {
			if err == nil && !s.Champion {
				err = l.Change(ctx, tx, s, lease.Inactive, lease.Manager.Because("its arena closed"))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
