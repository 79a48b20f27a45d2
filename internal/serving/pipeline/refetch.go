package pipeline

import (
	"cmp"
	"context"
	"errors"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
)

// Refetch builds an artifact whose files have gone from the data folder, as after a restore, from the commit that it was
// pinned at. No status changes, so trials go on. It waits out whatever may pass, for as long as a submission needs the weights.
func (b *Builder) Refetch(ctx context.Context, site fleet.Site, key artifact.Key) error {
	b.logToHolders(ctx, key, "Its weights are not in the data folder, so they are being fetched again")
	for attempt, logged := 1, fault.Code(""); ; attempt++ {
		err := b.rebuild(ctx, site, key)
		cause := fault.From(err)
		switch {
		case err == nil:
			b.logToHolders(ctx, key, "Its weights are back")
			return nil
		case errors.Is(err, artifact.ErrBusy), cause.Kind == fault.Internal && attempt < b.Config.Attempts:
		case cause.Kind != fault.Unavailable && cause.Kind != fault.Busy && cause.Code != fault.DiskFull.Code:
			return err
		case cause.Code != logged:
			logged = cause.Code
			b.logToHolders(ctx, key, "Waiting for this to pass: "+cause.Summary())
		}
		if err := retry.Sleep(ctx, b.Config.Policy().Backoff(attempt)); err != nil {
			return err
		}
	}
}

func (b *Builder) rebuild(ctx context.Context, site fleet.Site, key artifact.Key) error {
	if holders, err := b.DB.FirmHoldersOfArtifact(ctx, string(key)); err != nil {
		return err
	} else if len(holders) == 0 {
		return fault.New(fault.Conflict, "weights_missing", "no submission in battles needs them")
	}
	id, err := b.DB.FirstUserOfArtifact(ctx, string(key))
	if err != nil {
		return err
	}
	l, err := lease.Get(ctx, b.DB.Queries, lease.ID(id))
	target, targetErr := site.Target(ctx)
	if err := cmp.Or(err, targetErr); err != nil {
		return err
	}
	target.Task = l.Task
	plan, err := replan(ctx, checkpoint.Places{Hub: hub.New(b.Hub), Store: b.Sources}, l.Weights, target)
	if err != nil {
		return err
	}
	if plan.Key != string(key) {
		return fault.New(fault.Conflict, "weights_missing", "this server would not build the same weights")
	}
	return b.buildHere(ctx, plan, checkpoint.Reporter{Log: func(line string) { b.logToHolders(ctx, key, line) }, Progress: func(string, int64, int64) {}})
}

// logToHolders adds a line to the log of each submission that waits for the artifact. A lost line fails nothing.
func (b *Builder) logToHolders(ctx context.Context, key artifact.Key, line string) {
	_ = b.DB.Write(ctx, func(tx store.Tx) error {
		lockErr := lease.LockAll(ctx, tx)
		holders, err := tx.FirmHoldersOfArtifact(ctx, string(key))
		for _, id := range holders {
			err = errors.Join(err, lease.Log(ctx, tx, lease.ID(id), lease.Info, "%s", line))
		}
		return errors.Join(lockErr, err)
	})
}
