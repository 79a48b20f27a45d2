package hub

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"

	"gauntlet/internal/platform/retry"
)

const (
	maxTries = 5
	// A longer wait than this is left to the caller, who can tell a person about it.
	maxPause = time.Minute
)

// transientError marks a fault that may pass within seconds.
type transientError struct {
	error
	pause time.Duration // what the Hub asked for, if asked is set
	asked bool
}

func (e *transientError) Unwrap() error { return e.error }

func isTransient(err error) bool {
	_, ok := errors.AsType[*transientError](err)
	return ok
}

// retry calls try until it succeeds, fails for good, or has had its tries.
func (c *Client) retry(ctx context.Context, try func() error) error {
	return retry.Do(ctx, retry.Policy{
		Backoff: retry.Backoff{First: c.backoff}, Tries: maxTries,
		Retryable: func(err error) bool {
			transient, ok := errors.AsType[*transientError](err)
			return ok && transient.pause <= maxPause
		},
		Wait: func(err error) time.Duration {
			if transient, ok := errors.AsType[*transientError](err); ok && transient.asked {
				return transient.pause + c.backoff // The Hub rounds down to whole seconds.
			}
			return 0
		},
	}, try)
}

// exhaustedQuota matches a RateLimit header with nothing remaining, as in `"api";r=0;t=55`.
var exhaustedQuota = regexp.MustCompile(`;\s*r=0;\s*t=(\d+)`)

// retryAfter returns how long a response asks its client to wait.
func retryAfter(header http.Header) (time.Duration, bool) {
	if match := exhaustedQuota.FindStringSubmatch(header.Get("RateLimit")); match != nil {
		header = http.Header{"Retry-After": {match[1]}}
	}
	return retry.After(header, time.Now())
}
