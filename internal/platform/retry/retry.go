// Package retry is how Gauntlet waits and tries again within one process: the retry loop, exponential backoff,
// the Retry-After header, and a sleep that ends with its context.
package retry

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// forever is longer than any wait, and far from overflowing.
const forever = 100 * 365 * 24 * time.Hour

// Backoff is a wait that doubles after each failure.
type Backoff struct {
	First time.Duration
	Max   time.Duration // zero for no limit
}

// Delay returns the wait after so many failures in a row, counted from 1.
func (b Backoff) Delay(failures int) time.Duration {
	return time.Duration(min(math.Ldexp(float64(b.First), max(0, failures-1)), float64(cmp.Or(b.Max, forever))))
}

// Policy says which failures are tried again, and when.
type Policy struct {
	Backoff
	Tries     int                       // in all; zero for no limit
	Retryable func(error) bool          // called once for each failure
	Wait      func(error) time.Duration // optional; a positive result replaces the backoff's
}

// Do calls try until it succeeds or p gives up, and returns its last error. If ctx ends first, the error is its cause.
func Do(ctx context.Context, p Policy, try func() error) error {
	waits := &backoff.ExponentialBackOff{InitialInterval: p.First, Multiplier: 2, MaxInterval: cmp.Or(p.Max, forever)}
	var last error
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		if last = try(); last == nil || !p.Retryable(last) {
			return none, nil
		}
		if p.Wait != nil && p.Wait(last) > 0 {
			return none, errors.Join(errAgain, &backoff.RetryAfterError{Duration: p.Wait(last)})
		}
		return none, errAgain
	}, backoff.WithBackOff(waits), backoff.WithMaxTries(uint(max(0, p.Tries))), backoff.WithMaxElapsedTime(0))
	if err == nil || errors.Is(err, errAgain) {
		return last
	}
	return err
}

var errAgain = errors.New("try again")

// Sleep waits for d, and returns the cause if ctx ends first. With no time to wait, it returns nil.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// After returns the wait that a response's Retry-After asks for, and whether it asks for one. The header holds seconds,
// or a date, which is compared with the response's own Date if it has one, and else with now.
func After(header http.Header, now time.Time) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, forever.Seconds()) * float64(time.Second)), true
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return max(0, until.Sub(now)), true
}
