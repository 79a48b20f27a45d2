package battle

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheStandInAnswersOnlyIfTheFirstFailsOrIsSlowerToStart(t *testing.T) {
	const wait = 5 * time.Second
	type model struct {
		starts                time.Duration
		thinks, fails, breaks bool
	}
	for name, c := range map[string]struct {
		sides  [2]model
		heard  string
		after  time.Duration
		blamed bool
	}{
		"a prompt start":     {[2]model{{starts: time.Second}, {}}, "first", time.Second, false},
		"a failure":          {[2]model{{starts: time.Second, fails: true}, {}}, "stand-in", time.Second, true},
		"a hang":             {[2]model{{starts: time.Hour}, {starts: time.Second}}, "stand-in", wait + time.Second, true},
		"a slow machine":     {[2]model{{starts: 4 * wait}, {starts: 4 * wait}}, "first", 4 * wait, false},
		"long thought":       {[2]model{{starts: 4 * wait, thinks: true}, {}}, "first", 4 * wait, false},
		"a reply that broke": {[2]model{{breaks: true}, {}}, "first", 0, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var heard string
			start := time.Now()
			attempts := askWithStandIn(t.Context(), wait, func(int) {}, func(text string) { heard += text },
				func(ctx context.Context, side int, onText func(string), onProgress func()) attempt {
					m := c.sides[side]
					for range m.starts / time.Second {
						select {
						case <-ctx.Done():
							return attempt{err: context.Cause(ctx)}
						case <-time.After(time.Second):
						}
						if m.thinks {
							onProgress()
						}
					}
					if !m.fails {
						onText([]string{"first", "stand-in"}[side])
					}
					if m.fails || m.breaks {
						return attempt{err: errors.New("out of memory")}
					}
					return attempt{}
				})
			if after := time.Since(start).Round(time.Second); heard != c.heard || after != c.after || toBlame(attempts[0], attempts) != c.blamed {
				t.Errorf("%s: the user heard %q after %s, and the first side ended with %v", name, heard, after, attempts[0].err)
			}
		})
	}
}

func TestAReplyThatFallsSilentIsBlamedOnlyIfTheUserWaited(t *testing.T) {
	const wait = 5 * time.Second
	for leaves, blamed := range map[time.Duration]bool{time.Second: false, 8 * time.Second: true} {
		synctest.Test(t, func(t *testing.T) {
			user, cancel := context.WithTimeout(t.Context(), leaves)
			defer cancel()
			attempts := askWithStandIn(user, wait, func(int) {}, func(string) {}, func(ctx context.Context, _ int, onText func(string), onProgress func()) attempt {
				onProgress()
				onText("Once")
				<-ctx.Done()
				return attempt{err: ctx.Err()}
			})
			if errors.Is(attempts[0].err, errFellSilent) != blamed {
				t.Errorf("the user left after %s, and it ended with %v", leaves, attempts[0].err)
			}
		})
	}
}
