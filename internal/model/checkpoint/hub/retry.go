package hub

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"time"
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
	for tries := 1; ; tries++ {
		err := try()
		transient, ok := errors.AsType[*transientError](err)
		if !ok || tries == maxTries || transient.pause > maxPause {
			return err
		}
		pause := c.backoff << (tries - 1)
		if transient.asked {
			pause = transient.pause + c.backoff // The Hub rounds down to whole seconds.
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// exhaustedQuota matches a RateLimit header with nothing remaining, as in `"api";r=0;t=55`.
var exhaustedQuota = regexp.MustCompile(`;\s*r=0;\s*t=(\d+)`)

// askedPause returns how long a response asks its client to stay away.
func askedPause(header http.Header) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if match := exhaustedQuota.FindStringSubmatch(header.Get("RateLimit")); match != nil {
		value = match[1]
	}
	if until, err := http.ParseTime(value); err == nil {
		now, err := http.ParseTime(header.Get("Date")) // by the same clock
		if err != nil {
			now = time.Now()
		}
		return max(0, until.Sub(now)), true
	}
	seconds, err := strconv.ParseUint(value, 10, 31)
	return time.Duration(seconds) * time.Second, err == nil
}
