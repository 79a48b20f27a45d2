package job

import (
	"context"
	"errors"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
)

// A Policy says how a kind of job retries the errors that may pass. It gives up after
// Attempts or, if that is zero, once the job has been failing for Timeout.
type Policy struct {
	Delay    time.Duration // after the first failure; it then doubles
	MaxDelay time.Duration
	Attempts int
	Timeout  time.Duration
}

// A Pause is why a job will run again, and when.
type Pause struct {
	Reason string // completes "waiting for"; empty if there is nothing new to say
	Delay  time.Duration
	Cause  *fault.Error // nil for a wait or an outage, which bring the job no closer to being given up
}

type waitError struct{ reason string }

func (w waitError) Error() string { return w.reason }

// Wait is the result of work that must run again shortly, for as long as it takes. The reason completes "waiting for".
func Wait(reason string) error { return waitError{reason} }

func isWait(err error) bool { return errors.As(err, new(waitError)) }

const longestWait = 2 * time.Second

// outages are the faults that say nothing of the job, and that would outlast its retries.
// They are waited out, with a pause of so many times the policy's first delay.
var outages = map[fault.Code]int{
	"hub_rate_limited":    15, // the Hub counts over five minutes
	"store_unavailable":   1,
	"cluster_unavailable": 1,
}

// After returns the pause that follows an error, or false if the job should be given up.
func (p Policy) After(err error, attempt int, failingFor time.Duration) (_ Pause, again bool) {
	if wait, ok := errors.AsType[waitError](err); ok {
		return Pause{Reason: wait.reason, Delay: CheckInterval}, true
	}
	cause := fault.From(err)
	pause := Pause{Reason: "this to pass: " + cause.Message}
	if times, ok := outages[cause.Code]; ok {
		pause.Delay = min(time.Duration(times)*p.Delay, p.MaxDelay)
		return pause, true
	}
	pause.Cause = cause
	if p.Attempts > 0 {
		pause.Delay = p.Backoff(attempt)
		return pause, fault.Retryable(cause) && attempt < p.Attempts
	}
	// To pause for as long as it has been failing doubles each delay, with no count to keep.
	pause.Delay = max(min(failingFor, p.MaxDelay), p.Delay, min(cause.RetryAfter, p.Timeout))
	return pause, fault.Retryable(cause) && failingFor < p.Timeout
}

// Backoff is the delay after an attempt, counted from 1.
func (p Policy) Backoff(attempt int) time.Duration {
	return retry.Backoff{First: p.Delay, Max: p.MaxDelay}.Delay(attempt)
}

// InPlace retries one step of a job without leaving its worker, for work that keeps its progress
// in memory. Internal errors are returned at once.
func InPlace[T any](ctx context.Context, p Policy, paused func(context.Context, Pause) error, step func() (T, error)) (T, error) {
	for attempt, since := 1, time.Now(); ; attempt++ {
		value, err := step()
		if err == nil {
			return value, nil
		}
		pause, again := p.After(err, attempt, time.Since(since))
		if !again || pause.Cause != nil && pause.Cause.Kind == fault.Internal {
			return value, err
		}
		if err := paused(ctx, pause); err != nil {
			return value, err
		}
		if err := retry.Sleep(ctx, pause.Delay); err != nil {
			return value, err
		}
		if pause.Cause == nil {
			attempt, since = 0, time.Now()
		}
	}
}
