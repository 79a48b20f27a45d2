package retry_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"gauntlet/internal/platform/retry"
)

func TestDoWaitsAsItsPolicySays(t *testing.T) {
	brief, limited := errors.New("brief"), errors.New("limited")
	policy := retry.Policy{
		Backoff: retry.Backoff{First: time.Second, Max: 3 * time.Second}, Tries: 5,
		Retryable: func(err error) bool { return !errors.Is(err, io.EOF) },
		Wait:      func(err error) time.Duration { return map[error]time.Duration{limited: time.Minute}[err] },
	}
	for name, c := range map[string]struct {
		results []error
		at      []int // seconds
		want    error
	}{
		"success":         {[]error{brief, nil}, []int{0, 1}, nil},
		"a lasting fault": {[]error{brief, io.EOF}, []int{0, 1}, io.EOF},
		"no tries left":   {[]error{brief, brief, brief, brief, limited}, []int{0, 1, 3, 6, 9}, limited},
		"a stated wait":   {[]error{limited, nil}, []int{0, 60}, nil},
		"a deadline":      {[]error{limited, limited}, []int{0, 60}, context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
			defer cancel()
			start, at := time.Now(), []int(nil)
			err := retry.Do(ctx, policy, func() error {
				at = append(at, int(time.Since(start).Seconds()))
				return c.results[len(at)-1]
			})
			if !errors.Is(err, c.want) || !slices.Equal(at, c.at) {
				t.Errorf("%s: tried at %v and got %v, want %v and %v", name, at, err, c.at, c.want)
			}
		})
	}
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	b := retry.Backoff{First: time.Second, Max: time.Minute}
	for failures, want := range map[int]time.Duration{0: time.Second, 1: time.Second, 4: 8 * time.Second, 7: time.Minute, 5000: time.Minute} {
		if got := b.Delay(failures); got != want {
			t.Errorf("after %d failures: %s, want %s", failures, got, want)
		}
	}
}

func TestAfterReadsSecondsAndDates(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	in := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for _, c := range []struct {
		value, date string
		want        time.Duration
		asked       bool
	}{
		{"7", "", 7 * time.Second, true},
		{"0.5", "", time.Second / 2, true},
		{"1e300", "", 100 * 365 * 24 * time.Hour, true},
		{in(time.Minute), "", time.Minute, true},
		{in(time.Hour), in(time.Hour - time.Second), time.Second, true},
		{in(-time.Minute), "", 0, true},
		{"", "", 0, false},
		{"-1", "", 0, false},
		{"NaN", "", 0, false},
	} {
		if got, asked := retry.After(http.Header{"Retry-After": {c.value}, "Date": {c.date}}, now); got != c.want || asked != c.asked {
			t.Errorf("%q: %s, %t, want %s, %t", c.value, got, asked, c.want, c.asked)
		}
	}
}
