// Package pipeline takes a lease from pending to deployed or failed. Each
// stage is one durable job and one file, and is safe to repeat. A stage ends in
// one of four ways: done, a wait, an error worth another attempt, or a failure.
package pipeline

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/generate"
	"gauntlet/internal/serving/lease"
)

// Config is what the operator decides about the pipeline.
type Config struct {
	Attempts   int           // at a stage whose error may pass
	RetryDelay time.Duration // before the second attempt or round; it doubles for each later one
	Heartbeat  time.Duration // between the lines that show that a long stage is alive
	CopiesIn   string        // the organisation on the Hub whose quantized copies are used, or empty
	Stress     StressConfig
}

// Pipeline works the stage jobs.
type Pipeline struct {
	*Builder

	Leases    *lease.Leases
	Fleet     *fleet.Fleet
	Generator generate.Generator // with the stress check's timeouts
	Log       *slog.Logger
}

// stage runs the lease's stage. This is the whole pipeline, in order.
func (r *run) stage(ctx context.Context) error {
	switch r.args.Stage {
	case lease.Upload:
		return r.upload(ctx)
	case lease.UploadAMD:
		return r.uploadAMD(ctx)
	case lease.Template:
		return r.template(ctx)
	case lease.Deploy:
		return r.deploy(ctx)
	case lease.StressCheck:
		return r.stressCheck(ctx)
	default:
		return r.handOver(ctx)
	}
}

// handOver leaves a contestant's last stage to its arena, which ends it.
func (r *run) handOver(ctx context.Context) error {
	return cmp.Or(r.write(ctx, func(tx store.Tx, _ lease.Lease) error { return r.Leases.HandOver(ctx, tx, r.args) }), job.ErrStale)
}

// errUnderWay is the wait of a stage whose work goes on elsewhere.
var errUnderWay = job.Wait("")

// Policy is how stages are retried.
func (c Config) Policy() job.Policy {
	return job.Policy{Attempts: c.Attempts, Delay: c.RetryDelay, MaxDelay: 32 * c.RetryDelay}
}

// Task is one attempt at one stage of one lease.
func (p *Pipeline) Task(ctx context.Context, args lease.StageJob) (job.Task, error) {
	r := &run{Pipeline: p, args: args}
	var err error
	r.lease, err = r.current(ctx)
	return job.Task{Work: r.work, Check: r.check, Paused: r.paused, Failed: r.failed, WritesFiles: args.Stage == lease.Upload}, err
}

func (r *run) work(ctx context.Context) error {
	if err := r.stage(ctx); err != nil {
		return fault.Disclose(err) // a stage sends only Gauntlet's own prompts
	}
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error { return r.Leases.Advance(ctx, tx, l) })
}

// paused shows why the stage is waiting, and logs each reason once.
func (r *run) paused(ctx context.Context, p job.Pause) error {
	if p.Cause != nil {
		r.logf(ctx, lease.Warning, "%s, retrying in %s", p.Cause.Message, p.Delay)
		return nil //nolint:nilerr // The cause is the runner's, which will retry.
	}
	if p.Reason == r.lease.WaitingReason || p.Reason == "" {
		return r.check(ctx)
	}
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		if err := tx.SetWaitingReason(ctx, query.SetWaitingReasonParams{ID: string(l.ID), WaitingReason: p.Reason}); err != nil {
			return err
		}
		return lease.Log(ctx, tx, l.ID, lease.Info, "Waiting for %s", p.Reason)
	})
}

func (r *run) failed(ctx context.Context, cause *fault.Error) error {
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error { return r.Leases.FailStage(ctx, tx, l, cause) })
}
