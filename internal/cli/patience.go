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
	"gauntlet/internal/web"
)

const (
	// outage is how long a command with no deadline bears with a server that is gone or busy. A restart resumes its pipelines.
	outage       = 5 * time.Minute
	longestPause = 8 * time.Second
)

// quotas are the refusals that minutes of waiting will not lift.
var quotas = []fault.Code{"daily_quota", "active_quota"}

// patience carries calls that are safe to repeat through a restart or an overload of the server.
type patience struct {
	log io.Writer
	// answered is false until the address is known to be right. Till then, only a caller with a deadline waits for it.
	answered bool
}

func patiently[T any](ctx context.Context, p *patience, call func() (T, error)) (T, error) {
	_, hasDeadline := ctx.Deadline()
	began := time.Now()
	for pause := pollInterval; ; pause = min(2*pause, longestPause) {
		result, err := call()
		problem, refused := errors.AsType[*web.ProblemDetails](err)
		p.answered = p.answered || err == nil || refused
		busy := refused && (problem.Status == http.StatusTooManyRequests && !slices.Contains(quotas, problem.Code) || problem.Status >= http.StatusInternalServerError)
		gone := fault.From(err).Kind == fault.Unavailable && (p.answered || hasDeadline) // a proxy's own 502 too
		if !busy && !gone || !hasDeadline && time.Since(began) > outage {
			return result, err
		}
		if pause == pollInterval {
			fmt.Fprintf(p.log, "Trying again until this passes: %v\n", err)
		}
		if err := rest(ctx, pause); err != nil {
			return result, err
		}
	}
}

func rest(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
