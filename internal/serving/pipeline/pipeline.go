// Package pipeline takes a lease from pending to deployed or failed. Each
// stage is one durable job and one file, and is safe to repeat. A stage ends in
// one of four ways: done, a wait, an error worth another attempt, or a failure.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/riverqueue/river"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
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
	river.WorkerDefaults[lease.StageJob]
	*Builder

	Leases    *lease.Leases
	Fleet     *fleet.Fleet
	Generator generate.Generator // with the stress check's timeouts
	Log       *slog.Logger
}

// stage runs the lease's stage. This is the whole pipeline, in order.
func (r *run) stage(ctx context.Context) error {
	switch r.job.Stage {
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
	return cmp.Or(r.write(ctx, func(tx store.Tx, _ lease.Lease) error { return r.Leases.HandOver(ctx, tx, r.job) }), errStale)
}

// waitError is a stage's way to say that it must be run again shortly, and why.
type waitError struct{ reason string }

func (w waitError) Error() string { return w.reason }

// errUnderWay is the wait of a stage whose work goes on elsewhere.
var errUnderWay = waitError{}

// A wait is looked at often while it is young, and less often as it ages, so that a long queue costs little.
const (
	waitInterval = 250 * time.Millisecond
	longestWait  = 2 * time.Second
)

// outages are the faults that say nothing of the submission, and that would outlast its attempts.
// It waits them out, asking again after so many retry delays.
var outages = map[fault.Code]int{
	"hub_rate_limited":     15, // the Hub counts over five minutes
	"database_unreachable": 1,
	"superseded":           1,
	"store_unavailable":    1,
	"cluster_unavailable":  1,
}

// within returns err's fault with the circumstance put before its message.
func within(circumstance string, err error) error {
	cause := *fault.From(err)
	cause.Message = circumstance + ": " + cause.Message
	return &cause
}

// Work runs one stage of one submission.
func (p *Pipeline) Work(ctx context.Context, job *river.Job[lease.StageJob]) error {
	l, err := lease.Get(ctx, p.DB.Queries, job.Args.Lease)
	if err == nil && job.Args.Current(l) {
		r := &run{Pipeline: p, job: job.Args, lease: l}
		err = r.conclude(ctx, r.attempt(ctx), job.Attempt)
	}
	if errors.Is(err, errStale) {
		return nil
	}
	return err // package job charges no attempt if the server is stopping
}

// NextRetry tells River when to make the next attempt.
func (p *Pipeline) NextRetry(job *river.Job[lease.StageJob]) time.Time {
	return time.Now().Add(p.Config.delayAfter(job.Attempt))
}

func (c Config) delayAfter(attempt int) time.Duration { return c.RetryDelay << min(attempt-1, 5) }

// attempt runs the stage until it ends or its submission stops waiting for it.
func (r *run) attempt(ctx context.Context) (err error) {
	ctx, stop := r.watch(ctx)
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
		}
		if errors.Is(context.Cause(ctx), errStale) {
			err = errStale
		}
		stop()
	}()
	return fault.Disclose(r.stage(ctx)) // a stage sends only Gauntlet's own prompts
}

// conclude records how an attempt ended, and returns what River should do with the job.
func (r *run) conclude(ctx context.Context, result error, attempt int) error {
	if cause := fault.From(result); outages[cause.Code] > 0 {
		return cmp.Or(r.wait(ctx, "this to pass: "+cause.Message), river.JobSnooze(time.Duration(outages[cause.Code])*r.Config.RetryDelay))
	}
	if fault.Is(result, fault.DiskFull.Code) && r.job.Stage != lease.Upload {
		return result // it writes only to the database, and the job queue waits for that to have room
	}
	if wait, ok := errors.AsType[waitError](result); ok {
		if err := r.wait(ctx, wait.reason); err != nil {
			return err
		}
		return river.JobSnooze(min(max(waitInterval, time.Since(r.lease.StageStartedAt)/20), longestWait))
	}
	switch {
	case result == nil:
		return r.write(ctx, func(tx store.Tx, l lease.Lease) error { return r.Leases.Advance(ctx, tx, l) })
	case errors.Is(result, errStale) || ctx.Err() != nil:
		return result
	}

	cause := fault.From(result)
	if cause.Kind == fault.Internal {
		r.Log.Error("a stage met an internal error", "submission", r.lease.ID, "stage", r.job.Stage, "err", result)
	}
	if fault.Retryable(cause) && attempt < r.Config.Attempts {
		r.logf(ctx, lease.Warning, "%s, retrying in %s", cause.Message, r.Config.delayAfter(attempt))
		return result
	}
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		return r.Leases.Change(ctx, tx, l, lease.Failed, lease.Manager.Because("%s failed: %v", l.StageName(), cause))
	})
}
