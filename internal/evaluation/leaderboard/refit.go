package leaderboard

import (
	"context"
	"time"

	"gauntlet/internal/platform/store"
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

// AwaitRatings returns once the ratings hold every vote cast so far, whichever replica fits them.
func (b *Board) AwaitRatings(ctx context.Context) error {
	wanted, err := b.db.Revision(ctx)
	for wait := 5 * time.Millisecond; err == nil; wait = min(2*wait, pollInterval/4) {
		var fitted int64
		if fitted, err = b.db.FittedRevision(ctx); fitted >= wanted {
			break
		}
		sleep(ctx, wait)
	}
	return err
}

// KeepRatings refits after votes and changes of status until ctx ends. One replica at a time may run it.
// It pauses nine times as long as each fit took, so fitting takes about a tenth of a core.
func (b *Board) KeepRatings(ctx context.Context) error {
	fitted := int64(-1) // the first fit is always due, since the settings may have changed
	var last voterFit
	for ctx.Err() == nil {
		started, pause := time.Now(), shortestPause
		revision, err := b.db.Revision(ctx)
		switch {
		case err != nil:
		case last.due(revision, started):
			var found clustering
			if found, err = b.refit(ctx, revision, nil); err == nil {
				last = voterFit{clustering: &found, revision: revision, ended: time.Now(), took: time.Since(started)}
			}
		case revision != fitted:
			_, err = b.refit(ctx, revision, last.clustering)
		}
		if err == nil {
			fitted = revision
		} else if ctx.Err() == nil && !store.Interrupted(err) {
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
