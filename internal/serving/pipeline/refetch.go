package pipeline

import (
	"cmp"
	"context"
	"errors"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
)

// Refetch builds an artifact whose files have gone from the data folder, as after a restore, from the commit that it was
// pinned at. No status changes, so trials go on. It waits out whatever may pass, for as long as a submission needs the weights.
func (p *Pipeline) Refetch(ctx context.Context, site fleet.Site, key artifact.Key) error {
	p.tellHolders(ctx, key, "Its weights are not in the data folder, so they are being fetched again")
	for attempt, told := 1, fault.Code(""); ; attempt++ {
		err := p.rebuild(ctx, site, key)
		cause := fault.From(err)
		switch {
		case err == nil:
			p.tellHolders(ctx, key, "Its weights are back")
			return nil
		case errors.Is(err, artifact.ErrBusy), cause.Kind == fault.Internal && attempt < p.Config.Attempts:
		case cause.Kind != fault.Unavailable && cause.Kind != fault.Busy && cause.Code != fault.DiskFull.Code:
			return err
		case cause.Code != told:
			told = cause.Code
			p.tellHolders(ctx, key, "Waiting for this to pass: "+cause.Summary())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(p.Config.delayAfter(attempt)):
		}
	}
}

func (p *Pipeline) rebuild(ctx context.Context, site fleet.Site, key artifact.Key) error {
	if holders, err := p.DB.FirmHoldersOfArtifact(ctx, string(key)); err != nil {
		return err
	} else if len(holders) == 0 {
		return fault.New(fault.Conflict, "weights_missing", "no submission in battles needs them")
	}
	id, err := p.DB.FirstUserOfArtifact(ctx, string(key))
	if err != nil {
		return err
	}
	s, err := submission.Get(ctx, p.DB.Queries, submission.ID(id))
	target, targetErr := site.Target(ctx)
	if err := cmp.Or(err, targetErr); err != nil {
		return err
	}
	target.Task = s.Task
	plan, err := replan(ctx, checkpoint.Places{Hub: hub.New(p.Hub), Store: p.Sources}, s.Model, target)
	if err != nil {
		return err
	}
	if plan.Key != string(key) {
		return fault.New(fault.Conflict, "weights_missing", "this server would not build the same weights")
	}
	return p.buildHere(ctx, plan, checkpoint.Reporter{Log: func(line string) { p.tellHolders(ctx, key, line) }, Progress: func(string, int64, int64) {}})
}

// tellHolders adds a line to the log of each submission that waits for the artifact. A lost line fails nothing.
func (p *Pipeline) tellHolders(ctx context.Context, key artifact.Key, line string) {
	_ = p.DB.Write(ctx, func(tx store.Tx) error {
		lockErr := submission.LockAll(ctx, tx)
		holders, err := tx.FirmHoldersOfArtifact(ctx, string(key))
		for _, id := range holders {
			err = errors.Join(err, submission.Log(ctx, tx, submission.ID(id), submission.Info, "%s", line))
		}
		return errors.Join(lockErr, err)
	})
}
