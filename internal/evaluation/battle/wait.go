package battle

import (
	"context"
	"sync/atomic"
	"time"

	"gauntlet/internal/platform/fault"
)

// maxWaits bounds how long a side that keeps writing holds up the user, in waits.
const maxWaits = 6

// progress is when an engine last sent a part of its reply.
type progress struct{ at atomic.Pointer[time.Time] }

func (p *progress) note() { p.at.Store(new(time.Now())) }

// awaitSilence returns true once least has passed and nothing has come for silence, or else most has passed. It returns false if ctx ends first.
func (p *progress) awaitSilence(ctx context.Context, least, silence, most time.Duration) bool {
	end := time.Now().Add(most)
	for left := least; left > 0; {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(left):
		}
		left = 0
		if at := p.at.Load(); at != nil {
			left = min(time.Until(at.Add(silence)), time.Until(end))
		}
	}
	return true
}

// askBoth asks two sides at once. When one has answered, the other gets a further wait: as long again, and at least leastWait.
// After that it may go on for as long as it is never silent for leastWait, up to [maxWaits] waits. All this runs on if the user leaves.
func askBoth(ctx context.Context, leastWait time.Duration, ask func(ctx context.Context, side int, onProgress func()) attempt) []attempt {
	asking, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	detach := context.AfterFunc(ctx, func() { cancel(ctx.Err()) })
	defer detach()

	var written [2]progress
	start, attempts, done := time.Now(), make([]attempt, 2), make(chan int)
	for i := range attempts {
		go func() {
			attempts[i] = ask(asking, i, written[i].note)
			done <- i
		}()
	}
	if first := <-done; attempts[first].err == nil {
		if !detach() { // the user left just before, and so cut the other side short
			attempts[first].err = ctx.Err()
		}
		answered, wait := time.Now(), max(leastWait, time.Since(start))
		go func() {
			if written[1-first].awaitSilence(asking, wait, leastWait, maxWaits*wait) {
				cancel(fault.New(fault.Unavailable, "too_slow", "it had not answered %s after its rival did", time.Since(answered).Round(time.Millisecond)))
			}
		}()
	}
	<-done
	return attempts
}
