package arena

import (
	"context"
	"time"

	"gauntlet/internal/platform/store"
)

const (
	// lookInterval is how soon the leader notices votes that other replicas took.
	lookInterval = 500 * time.Millisecond
	shortestRest = 50 * time.Millisecond
	longestRest  = 30 * time.Second
)

// nudge has the ratings looked at now, if this replica keeps them.
func (a *Arena) nudge() {
	select {
	case a.nudged <- struct{}{}:
	default:
	}
}

// AwaitRatings returns once the ratings hold every vote cast so far, whichever replica fits them.
func (a *Arena) AwaitRatings(ctx context.Context) error {
	wanted, err := a.db.Revision(ctx)
	for wait := 5 * time.Millisecond; err == nil; wait = min(2*wait, lookInterval/4) {
		var fitted int64
		if fitted, err = a.db.FittedRevision(ctx); fitted >= wanted {
			break
		}
		sleep(ctx, wait)
	}
	return err
}

// KeepRatings refits after votes and changes of status until ctx ends. One replica at a time may run it.
// It rests nine times as long as each fit took, so fitting takes about a tenth of a core.
func (a *Arena) KeepRatings(ctx context.Context) error {
	fitted := int64(-1) // the first fit is always due, since the settings may have changed
	var last census
	for ctx.Err() == nil {
		started, rest := time.Now(), shortestRest
		revision, err := a.db.Revision(ctx)
		switch {
		case err != nil:
		case last.due(revision, started):
			var found clustering
			if found, err = a.refit(ctx, revision, nil); err == nil {
				last = census{clustering: &found, revision: revision, ended: time.Now(), took: time.Since(started)}
			}
		case revision != fitted:
			_, err = a.refit(ctx, revision, last.clustering)
		}
		if err == nil {
			fitted = revision
		} else if ctx.Err() == nil && !store.Interrupted(err) {
			a.log.Error("cannot fit the ratings", "err", err)
			rest = 5 * time.Second
		}
		sleep(ctx, min(max(rest, 9*time.Since(started)), longestRest))
		select {
		case <-ctx.Done():
		case <-a.nudged:
		case <-time.After(lookInterval):
		}
	}
	return nil
}

// A census is a fit that reads every voter's votes, to learn how much their tastes widen each interval.
// Its cost grows with the votes, so in a large arena the fits between two of them reuse what it found.
type census struct {
	clustering *clustering // nil before the first
	revision   int64
	ended      time.Time
	took       time.Duration
}

func (c census) due(revision int64, now time.Time) bool {
	const small, restFactor = 200_000, 20 // each vote adds two to the revision
	return c.clustering == nil || revision != c.revision && (revision < small || now.Sub(c.ended) > restFactor*c.took)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
