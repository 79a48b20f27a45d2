package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
)

var (
	errDown    = fault.New(fault.Unavailable, "down", "it is down")
	errRefused = fault.New(fault.Invalid, "refused", "it is refused")
	errLimited = fault.New(fault.Busy, "hub_rate_limited", "the Hub is busy")

	counted = Policy{Delay: time.Second, MaxDelay: time.Minute, Attempts: 3}
	timed   = Policy{Delay: time.Second, MaxDelay: time.Minute, Timeout: time.Hour}
)

// recorded runs one attempt, and returns its outcome and what the task was asked to record.
func recorded(ctx context.Context, a attempt, task Task) (next outcome, notes string) {
	task.Paused = func(_ context.Context, p Pause) error {
		notes += fmt.Sprintf("paused %s for %s", p.Delay, p.Reason)
		return nil
	}
	task.Failed = func(_ context.Context, cause *fault.Error) error {
		notes += "failed " + string(cause.Code)
		return nil
	}
	task.Dropped = func(context.Context) error {
		notes += "dropped"
		return nil
	}
	if a.log == nil {
		a.log = slog.New(slog.DiscardHandler)
	}
	next = a.run(ctx, func(context.Context) (Task, error) { return task, nil })
	return next, notes
}

func returning(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

func TestAResultDecidesWhatIsRecordedAndWhenTheJobRunsAgain(t *testing.T) {
	free := func(delay time.Duration) outcome { return outcome{again: true, delay: delay} }
	for name, c := range map[string]struct {
		policy Policy
		number int
		age    time.Duration
		task   Task
		want   outcome
		notes  string
	}{
		"done":                  {counted, 1, 0, Task{Work: returning(nil)}, outcome{}, ""},
		"stale":                 {counted, 1, 0, Task{Work: returning(fault.Prefix("here", ErrStale))}, outcome{}, "dropped"},
		"a new wait":            {counted, 3, 0, Task{Work: returning(Wait("room"))}, free(CheckInterval), "paused 250ms for room"},
		"an old wait":           {timed, 1, 2 * time.Hour, Task{Work: returning(Wait("room"))}, free(2 * time.Second), "paused 2s for room"},
		"an outage":             {counted, 3, 0, Task{Work: returning(errLimited)}, free(15 * time.Second), "paused 15s for this to pass: the Hub is busy"},
		"no database":           {counted, 3, 0, Task{Work: returning(store.ErrUnreachable)}, free(time.Second), ""},
		"superseded":            {counted, 3, 0, Task{Work: returning(store.ErrSuperseded)}, free(time.Second), ""},
		"a full database":       {counted, 3, 0, Task{Work: returning(fault.DiskFull)}, free(time.Second), ""},
		"no room for its files": {counted, 1, 0, Task{Work: returning(fault.DiskFull), WritesFiles: true}, outcome{}, "failed disk_full"},
		"a second failure":      {counted, 2, 0, Task{Work: returning(errDown)}, outcome{err: errDown}, "paused 2s for this to pass: it is down"},
		"the last attempt":      {counted, 3, 0, Task{Work: returning(errDown)}, outcome{}, "failed down"},
		"a final error":         {counted, 1, 0, Task{Work: returning(errRefused)}, outcome{}, "failed refused"},
		"within the timeout":    {timed, 1, 8 * time.Second, Task{Work: returning(errDown)}, free(8 * time.Second), "paused 8s for this to pass: it is down"},
		"at the timeout":        {timed, 1, time.Hour, Task{Work: returning(errDown)}, outcome{}, "failed down"},
		"failing only now":      {timed, 1, time.Hour, Task{Work: returning(errDown), FailingSince: time.Now}, free(time.Second), "paused 1s for this to pass: it is down"},
	} {
		synctest.Test(t, func(t *testing.T) {
			got, notes := recorded(t.Context(), attempt{number: c.number, enqueued: time.Now().Add(-c.age), policy: c.policy}, c.task)
			if got != c.want || notes != c.notes {
				t.Errorf("%s: got %+v and %q, want %+v and %q", name, got, notes, c.want, c.notes)
			}
		})
	}
}

func TestAPanicIsAnInternalErrorWhoseStackIsLogged(t *testing.T) {
	var log strings.Builder
	a := attempt{number: 3, policy: counted, log: slog.New(slog.NewTextHandler(&log, nil))}
	if _, notes := recorded(t.Context(), a, Task{Work: func(context.Context) error { panic("a bug") }}); notes != "failed internal" {
		t.Errorf("it recorded %q", notes)
	}
	if !strings.Contains(log.String(), "a bug") || !strings.Contains(log.String(), "runner_test.go") {
		t.Errorf("it logged %s", &log)
	}
}

func TestWorkIsCancelledAtTheFirstCheckThatFindsItStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, checks := time.Now(), []error{nil, errDown, ErrStale}
		next, notes := recorded(t.Context(), attempt{policy: counted}, Task{
			Work:  func(ctx context.Context) error { <-ctx.Done(); return errRefused },
			Check: func(context.Context) (err error) { err, checks = checks[0], checks[1:]; return err },
		})
		if next != (outcome{}) || notes != "dropped" || time.Since(began) != 3*CheckInterval {
			t.Errorf("got %+v and %q after %s", next, notes, time.Since(began))
		}
	})
}

func TestAStopOrAFailureThatCannotBeRecordedLosesNoJob(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if next, notes := recorded(ctx, attempt{number: 3, policy: counted}, Task{Work: returning(errRefused)}); next != (outcome{again: true}) || notes != "" {
		t.Errorf("a stop gave %+v and %q", next, notes)
	}
	broken := errors.New("broken")
	for err, want := range map[error]outcome{fault.DiskFull: {again: true, delay: time.Second}, broken: {err: broken}} {
		task := Task{Work: returning(errRefused), Failed: func(context.Context, *fault.Error) error { return err }}
		a := attempt{policy: counted, log: slog.New(slog.DiscardHandler)}
		if next := a.run(t.Context(), func(context.Context) (Task, error) { return task, nil }); next != want {
			t.Errorf("%v gave %+v", err, next)
		}
	}
}

func TestAStepIsRetriedInPlaceUntilItsTimeoutWhichNoWaitCountsTowards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delays []time.Duration
		began := time.Now()
		paused := func(_ context.Context, p Pause) error {
			if p.Cause != nil {
				delays = append(delays, p.Delay/time.Second)
			}
			return nil
		}
		_, err := InPlace(t.Context(), Policy{Delay: time.Second, MaxDelay: 4 * time.Second, Timeout: 10 * time.Second}, paused, func() (int, error) {
			if time.Since(began) < time.Minute {
				return 0, Wait("an engine")
			}
			return 0, errDown
		})
		if !errors.Is(err, errDown) || !slices.Equal(delays, []time.Duration{1, 1, 2, 4, 4}) {
			t.Errorf("got %v after pauses of %d seconds", err, delays)
		}
	})
}
