package leaderboard

import (
	"context"
	"errors"
	"time"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

const (
	// pollInterval is how soon the leader notices votes that other replicas took.
	pollInterval  = 500 * time.Millisecond
	shortestPause = 50 * time.Millisecond
	longestPause  = 30 * time.Second
)

// Nudge has the ratings looked at now, if this replica keeps them.
func (b *Board) Nudge() {
	select {
	case b.nudged <- struct{}{}:
	default:
	}
}

// AwaitRatings returns once an open arena's ratings hold every vote cast so far, whichever replica fits them.
func (b *Board) AwaitRatings(ctx context.Context, in account.Arena) error {
	wanted, err := b.db.Revision(ctx, string(in))
	for wait := 5 * time.Millisecond; err == nil; wait = min(2*wait, pollInterval/4) {
		var fitted int64
		if fitted, err = b.db.FittedRevision(ctx, string(in)); fitted >= wanted {
			break
		}
		sleep(ctx, wait)
	}
	return err
}

// KeepRatings refits after votes and changes of status until ctx ends. One replica at a time may run it.
// It pauses nine times as long as each fit took, so fitting takes about a tenth of a core.
func (b *Board) KeepRatings(ctx context.Context) error {
	k := keeper{Board: b, seen: -1, arenas: map[string]*fitState{}}
	for ctx.Err() == nil {
		started, pause := time.Now(), shortestPause
		if err := k.round(ctx); err != nil && ctx.Err() == nil && !store.Interrupted(err) {
			b.log.Error("cannot fit the ratings", "err", err)
			pause = 5 * time.Second
		}
		sleep(ctx, min(max(pause, 9*time.Since(started)), longestPause))
		select {
		case <-ctx.Done():
		case <-b.nudged:
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// keeper is what [Board.KeepRatings] remembers. It starts empty, so a first fit is always due: the settings may have changed.
type keeper struct {
	*Board
	seen      int64 // the server's revision when revisions was read
	revisions []query.RevisionsRow
	arenas    map[string]*fitState
}

type fitState struct {
	fitted int64 // the revision of the latest fit
	last   voterFit
}

// round refits the arenas that have changed, and no other. One that has ended gets a last, full fit, and is frozen.
func (k *keeper) round(ctx context.Context) error {
	ended, err := k.db.ArenasToFreeze(ctx)
	if err != nil {
		return err
	}
	revision, err := k.db.ServerRevision(ctx)
	if err != nil {
		return err
	}
	if revision != k.seen {
		if k.revisions, err = k.db.Revisions(ctx); err != nil {
			return err
		}
		k.seen = revision
	}
	for _, row := range k.revisions {
		if k.arenas[row.Arena] == nil {
			k.arenas[row.Arena] = new(fitState)
		}
		err = errors.Join(err, k.keep(ctx, account.Arena(row.Arena), row.Revision, k.arenas[row.Arena]))
	}
	for _, row := range ended {
		err = errors.Join(err, k.freeze(ctx, row))
	}
	return err
}

func (b *Board) keep(ctx context.Context, in account.Arena, revision int64, s *fitState) error {
	switch started := time.Now(); {
	case s.last.due(revision, started):
		found, err := b.refit(ctx, in, revision, nil)
		if err != nil {
			return err
		}
		s.last = voterFit{clustering: &found, revision: revision, ended: time.Now(), took: time.Since(started)}
	case revision != s.fitted:
		if _, err := b.refit(ctx, in, revision, s.last.clustering); err != nil {
			return err
		}
	}
	s.fitted = revision
	return nil
}

func (k *keeper) freeze(ctx context.Context, ended query.ArenasToFreezeRow) error {
	revision, err := k.db.Revision(ctx, ended.Name)
	if err != nil {
		return err
	}
	if _, err := k.refit(ctx, account.Arena(ended.Name), revision, nil); err != nil {
		return err
	}
	k.seen = -1 // so that the next round leaves it out
	return k.db.Write(ctx, func(tx store.Tx) error { return tx.FreezeArena(ctx, query.FreezeArenaParams(ended)) })
}

// A voterFit is a fit that reads every voter's votes, to learn how much their tastes widen each interval.
// Its cost grows with the votes, so in a large arena the fits between two of them reuse what it found.
type voterFit struct {
	clustering *clustering // nil before the first
	revision   int64
	ended      time.Time
	took       time.Duration
}

func (c voterFit) due(revision int64, now time.Time) bool {
	const small, pauseFactor = 200_000, 20 // each vote adds two to the revision
	return c.clustering == nil || revision != c.revision && (revision < small || now.Sub(c.ended) > pauseFactor*c.took)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
