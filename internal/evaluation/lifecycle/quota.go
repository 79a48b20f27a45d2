package lifecycle

import (
	"context"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// CheckQuotas refuses the caller's new submission or comparison, which has the id, if they have had their
// share. A comparison counts as one submission. The counts are exact, across replicas too, because tx holds [lease.LockAll].
func CheckQuotas(ctx context.Context, tx store.Tx, c account.Caller, id string) error {
	if err := checkDaily(ctx, tx, c, id); err != nil {
		return err
	}
	return checkActive(ctx, tx, c, c.Owner, id)
}

func checkDaily(ctx context.Context, tx store.Tx, c account.Caller, id string) error {
	const day = 24 * time.Hour
	limit, owner := c.Limits.SubmissionsPerDay, c.Owner
	if limit == 0 {
		return nil
	}
	now := time.Now()
	newestFirst, err := tx.OthersSubmittedSince(ctx, query.OthersSubmittedSinceParams{Arena: string(c.Arena), Owner: owner, ID: id, Since: now.Add(-day).UnixMilli()})
	if err != nil || len(newestFirst) < limit {
		return err
	}
	wait := time.UnixMilli(newestFirst[limit-1]).Add(day).Sub(now)
	return fault.New(fault.Busy, "daily_quota", "%s has made %d submissions in 24 hours, and this key allows %d", owner, len(newestFirst), limit).
		WithHint("try again in %s, or ask an admin for a key with a higher limit", wait.Truncate(time.Second)+time.Second).WithRetryAfter(wait)
}

// checkActive cannot know when a place will come free, so it suggests a pace for asking again.
func checkActive(ctx context.Context, tx store.Tx, c account.Caller, owner, id string) error {
	limit := c.Limits.ActiveSubmissions
	if limit == 0 {
		return nil
	}
	active, err := tx.CountOthersActive(ctx, query.CountOthersActiveParams{Arena: string(c.Arena), Owner: owner, ID: id})
	if err != nil || active < int64(limit) {
		return err
	}
	return fault.New(fault.Busy, "active_quota", "%s has %d submissions pending or deployed, and this key allows %d", owner, active, limit).
		WithHint("deactivate one, or wait for a verdict").WithRetryAfter(time.Minute)
}

// checkQueue refuses to make s pending while the server's queue is full, whoever asks.
func (l *Lifecycle) checkQueue(ctx context.Context, tx store.Tx, s submission.Submission) error {
	if l.config.MaxPending == 0 {
		return nil
	}
	pending, err := tx.CountOthersPending(ctx, string(s.ID))
	if err != nil || pending < int64(l.config.MaxPending) {
		return err
	}
	return fault.New(fault.Busy, "queue_full", "%d submissions are pending, and this server allows %d", pending, l.config.MaxPending).
		WithHint("try again when one has finished, or ask the operator to raise limits.pending_submissions").WithRetryAfter(time.Minute)
}
