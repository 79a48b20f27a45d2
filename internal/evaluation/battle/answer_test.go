package battle

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/fault"
)

const never = 1000 * time.Hour

func failure(kind fault.Kind, code fault.Code) error { return fault.New(kind, code, "%s", code) }

func codeOf(err error) fault.Code {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}

func TestTheSecondReplyGetsAsLongAgainAndAtLeastTheWait(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		first, second, userLeaves time.Duration
		firstFails                bool
		writesUntil               time.Duration // the second sends a part each second
		took                      time.Duration
		secondGets                fault.Code
	}{
		"both are quick":               {first: s, second: 2 * s, userLeaves: never, took: 2 * s},
		"one hangs":                    {first: s, second: never, userLeaves: never, took: 6 * s, secondGets: "too_slow"},
		"both are slow":                {first: 30 * s, second: 59 * s, userLeaves: never, took: 59 * s},
		"one is over twice as slow":    {first: 30 * s, second: 61 * s, userLeaves: never, took: 60 * s, secondGets: "too_slow"},
		"a long answer is written":     {first: s, second: 25 * s, writesUntil: never, userLeaves: never, took: 25 * s},
		"one falls silent":             {first: s, second: never, writesUntil: 10*s + s/2, userLeaves: never, took: 15 * s, secondGets: "too_slow"},
		"one writes without end":       {first: s, second: never, writesUntil: never, userLeaves: never, took: 31 * s, secondGets: "too_slow"},
		"a failure starts no wait":     {first: s, firstFails: true, second: 40 * s, userLeaves: never, took: 40 * s},
		"the user leaves in the wait":  {first: s, second: never, userLeaves: 2 * s, took: 6 * s, secondGets: "too_slow"},
		"the user leaves before reply": {first: 3 * s, second: never, userLeaves: 2 * s, took: 2 * s, secondGets: "internal"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, leave := context.WithTimeout(t.Context(), c.userLeaves)
				defer leave()
				start := time.Now()
				got := askBoth(ctx, 5*s, func(ctx context.Context, side int, onProgress func()) attempt {
					for at := s; side == 1 && at < min(c.writesUntil, c.second, time.Minute); at += s {
						defer time.AfterFunc(at, onProgress).Stop()
					}
					select {
					case <-ctx.Done():
						return attempt{err: context.Cause(ctx)}
					case <-time.After([]time.Duration{c.first, c.second}[side]):
					}
					if side == 0 && c.firstFails {
						return attempt{err: errBlank}
					}
					return attempt{}
				})
				if took := time.Since(start); took != c.took || codeOf(got[1].err) != c.secondGets {
					t.Errorf("it took %s and the second got %v, want %s and %q", took, got[1].err, c.took, c.secondGets)
				}
			})
		})
	}
}

func TestWhoIsBlamedForABattleWithoutTwoReplies(t *testing.T) {
	var (
		busy     = failure(fault.Busy, "engine_busy")
		rejected = failure(fault.Invalid, "engine_rejected")
		crashed  = failure(fault.Unavailable, "engine_failed")
		timedOut = failure(fault.Unavailable, "engine_timeout")
		tooLong  = failure(fault.Invalid, "prompt_too_long")
	)
	for _, c := range []struct {
		own, rivals error
		blamed      bool
	}{
		{nil, crashed, false},
		{tooLong, nil, false},
		{errTooLong, nil, false},
		{errUnsupported, nil, false},
		{busy, nil, true},
		{rejected, nil, true},
		{crashed, nil, true},
		{errBlank, nil, true},
		{busy, busy, false},
		{rejected, rejected, false},
		{crashed, rejected, false},
		{timedOut, timedOut, true},
		{errBlank, errBlank, true},
		{rejected, timedOut, true},
	} {
		if attempts := []attempt{{err: c.own}, {err: c.rivals}}; toBlame(attempts[0], attempts) != c.blamed {
			t.Errorf("with %v against %v, want it blamed: %t", c.own, c.rivals, c.blamed)
		}
	}
}

func TestFailuresOnlyAskForAProbeAndABenchLastsUntilAReplyOrARedeploy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, s := newHealthTracker(), submission.Submission{}
		for i := range probeAfter {
			if len(h.due) > 0 {
				t.Fatalf("a probe is due after %d failures", i)
			}
			h.failed(s)
		}
		if len(h.due) == 0 || !h.state(s).benchedAt.IsZero() {
			t.Errorf("got %+v, want a probe due, and nobody benched", h.state(s))
		}

		h.bench(s)
		time.Sleep(time.Minute)
		redeployed := s
		redeployed.Run++
		if out := h.bench(s); out != time.Minute || h.state(redeployed) != (healthState{}) {
			t.Errorf("it has been out for %s, and its next run has %+v", out, h.state(redeployed))
		}
		if h.succeeded(s); h.state(s) != (healthState{}) {
			t.Errorf("after a reply it has %+v", h.state(s))
		}
	})
}
