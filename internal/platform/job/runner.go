package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/platform/store"
)

// ErrStale ends a job that is no longer wanted.
var ErrStale = errors.New("the job is no longer wanted")

// A Task is one attempt at a job: its work, and how it records what the runner makes of the result.
// Any of its functions may return [ErrStale]. Only Work and Failed are required.
type Task struct {
	// Work must be safe to repeat. It returns nil when the job is done, [Wait], or an error for the [Policy] to judge.
	Work func(context.Context) error
	// Check is called every [CheckInterval] beside Work, which is cancelled if the job is stale.
	Check func(context.Context) error
	// Paused records why the job will run again.
	Paused func(context.Context, Pause) error
	// Failed records that the job has been given up.
	Failed func(context.Context, *fault.Error) error
	// Dropped releases what a stale job holds.
	Dropped func(context.Context) error
	// FailingSince says when a job that makes progress began to fail. Without it, that is when the job was enqueued.
	FailingSince func() time.Time
	// WritesFiles makes a full disk a failure. Other jobs wait for the database to have room.
	WritesFiles bool
}

// CheckInterval is how often a running job is checked, and the shortest wait.
const CheckInterval = 250 * time.Millisecond

// attempt is what the queue knows of a job as it starts.
type attempt struct {
	number   int // 1, and one more for each failure that was charged
	enqueued time.Time
	policy   Policy
	log      *slog.Logger
}

// An outcome tells the queue what to do with a job. The zero value ends it.
type outcome struct {
	again bool // run it after delay, and charge no attempt
	delay time.Duration
	err   error // charge an attempt, and run it after the policy's backoff
}

// run makes one attempt at the task that open returns.
func (a attempt) run(ctx context.Context, open func(context.Context) (Task, error)) outcome {
	var next outcome
	t, err := open(ctx)
	if err == nil {
		next, err = a.record(ctx, t, t.work(ctx))
	}
	if errors.Is(err, ErrStale) {
		if next, err = (outcome{}), nil; t.Dropped != nil {
			err = t.Dropped(ctx)
		}
	}
	switch {
	case err == nil:
		return next
	case ctx.Err() != nil:
		return outcome{again: true}
	case store.Interrupted(err) || fault.Is(err, fault.DiskFull.Code):
		return outcome{again: true, delay: time.Second}
	}
	a.log.Error("cannot read or record a job's state", "err", err)
	return outcome{err: err}
}

// record has the task store what follows from its result. It returns an error that is not the job's to answer for.
func (a attempt) record(ctx context.Context, t Task, result error) (outcome, error) {
	if result == nil || errors.Is(result, ErrStale) || ctx.Err() != nil || store.Interrupted(result) ||
		fault.Is(result, fault.DiskFull.Code) && !t.WritesFiles {
		return outcome{}, result
	}
	failingSince := a.enqueued
	if t.FailingSince != nil {
		failingSince = t.FailingSince()
	}
	pause, again := a.policy.After(result, a.number, time.Since(failingSince))
	if !again || pause.Cause != nil {
		a.logInternal(result)
	}
	if !again {
		return outcome{}, t.Failed(ctx, fault.From(result))
	}
	if isWait(result) { // it is looked at less often as it ages, so that a long queue costs little
		pause.Delay = min(max(pause.Delay, time.Since(a.enqueued)/20), longestWait)
	}
	next := outcome{again: true, delay: pause.Delay}
	if pause.Cause != nil && a.policy.Attempts > 0 {
		next = outcome{err: result}
	}
	if t.Paused == nil {
		return next, nil
	}
	return next, t.Paused(ctx, pause)
}

func (a attempt) logInternal(err error) {
	if cause := fault.From(err); cause.Kind == fault.Internal {
		a.log.Error("a job met an internal error", "err", cmp.Or(cause.Unwrap(), err))
	}
}

// work runs Work until it returns, panics or goes stale.
func (t Task) work(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var checker sync.WaitGroup
	checker.Go(func() {
		for t.Check != nil && retry.Sleep(ctx, CheckInterval) == nil {
			// Any other error is the database's, which the work will meet itself.
			if errors.Is(t.Check(ctx), ErrStale) {
				cancel(ErrStale)
			}
		}
	})
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
		}
		if errors.Is(context.Cause(ctx), ErrStale) {
			err = ErrStale
		}
		cancel(nil)
		checker.Wait()
	}()
	return t.Work(ctx)
}
