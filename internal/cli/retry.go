package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/web"
)

const (
	// outage is how long a command with no deadline waits for a server that is gone or busy. A restart resumes its pipelines.
	outage       = 5 * time.Minute
	longestPause = 8 * time.Second
)

// quotas are the refusals that minutes of waiting will not lift.
var quotas = []fault.Code{"daily_quota", "active_quota"}

// retrier repeats calls, which must be safe to repeat, during a restart or an overload of the server.
type retrier struct {
	log io.Writer
	// answered is false until the address is known to be right. Till then, only a caller with a deadline waits for it.
	answered bool
}

func withRetries[T any](ctx context.Context, p *retrier, call func() (T, error)) (result T, err error) {
	_, hasDeadline := ctx.Deadline()
	began, told := time.Now(), false
	retryable := func(err error) bool {
		problem, refused := errors.AsType[*web.ProblemDetails](err)
		p.answered = p.answered || refused
		busy := refused && (problem.Status == http.StatusTooManyRequests && !slices.Contains(quotas, problem.Code) || problem.Status >= http.StatusInternalServerError)
		gone := fault.From(err).Kind == fault.Unavailable && (p.answered || hasDeadline) // a proxy's own 502 too
		again := (busy || gone) && (hasDeadline || time.Since(began) <= outage)
		if again && !told {
			fmt.Fprintf(p.log, "Trying again until this passes: %v\n", err)
			told = true
		}
		return again
	}
	err = retry.Do(ctx, retry.Policy{Backoff: retry.Backoff{First: pollInterval, Max: longestPause}, Retryable: retryable}, func() error {
		result, err = call()
		return err
	})
	p.answered = p.answered || err == nil
	return result, err
}
