package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// run is one attempt at one stage.
type run struct {
	*Pipeline
	args  lease.StageJob
	lease lease.Lease

	mu       sync.Mutex
	progress *lease.Progress // the latest that is yet to be stored
}

// write runs fn on the locked submission, unless the job has gone stale. Every
// write of a stage goes through it, so an old job cannot touch a newer run.
func (r *run) write(ctx context.Context, fn func(store.Tx, lease.Lease) error) error {
	return r.DB.Write(ctx, func(tx store.Tx) error {
		l, err := lease.Lock(ctx, tx, r.args.Lease)
		if err != nil {
			return err
		}
		if !r.args.Current(l) {
			return job.ErrStale
		}
		return fn(tx, l)
	})
}

// logf adds a line to the submission's log. A lost line fails no stage.
func (r *run) logf(ctx context.Context, level lease.Level, format string, args ...any) {
	err := r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		return lease.Log(ctx, tx, l.ID, level, format, args...)
	})
	if err != nil && !errors.Is(err, job.ErrStale) && ctx.Err() == nil {
		r.Log.Error("cannot write to a submission's log", "submission", r.args.Lease, "err", err)
	}
}

func (r *run) infof(ctx context.Context, format string, args ...any) {
	r.logf(ctx, lease.Info, format, args...)
}

// skip ends a stage that has nothing to do.
func (r *run) skip(ctx context.Context, reason string) error {
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error { return lease.LogSkip(ctx, tx, l, reason) })
}

// report notes the stage's progress. It is cheap: [run.check] stores the latest.
func (r *run) report(p lease.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress = &p
}

// current returns the lease, unless it was deactivated, torn down or redeployed under the stage.
func (r *run) current(ctx context.Context) (lease.Lease, error) {
	l, err := lease.Get(ctx, r.DB.Queries, r.args.Lease)
	if err == nil && !r.args.Current(l) {
		err = job.ErrStale
	}
	return l, err
}

// check keeps a running stage's progress and heartbeat fresh.
func (r *run) check(ctx context.Context) error {
	l, err := r.current(ctx)
	if err != nil {
		return err
	}
	if err := r.storeProgress(ctx); err != nil {
		return err
	}
	return r.heartbeat(ctx, l)
}

func (r *run) storeProgress(ctx context.Context) error {
	r.mu.Lock()
	progress := r.progress
	r.progress = nil
	r.mu.Unlock()
	if progress == nil {
		return nil
	}
	encoded, err := json.Marshal(progress)
	if err != nil {
		return err
	}
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		return tx.SetProgress(ctx, query.SetProgressParams{ID: string(l.ID), Progress: string(encoded)})
	})
}

// heartbeat logs that the stage is alive, if that is due.
func (r *run) heartbeat(ctx context.Context, seen lease.Lease) error {
	if time.Since(seen.HeartbeatAt) < r.Config.Heartbeat {
		return nil
	}
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		return errors.Join(
			tx.SetHeartbeat(ctx, query.SetHeartbeatParams{ID: string(l.ID), Now: time.Now().UnixMilli()}),
			lease.Log(ctx, tx, l.ID, lease.Info, "monitor updated for %s: %s has run for %s",
				l.ID, l.StageName(), time.Since(l.StageStartedAt).Round(time.Second)),
		)
	})
}
