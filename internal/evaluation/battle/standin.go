package battle

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"gauntlet/internal/platform/fault"
)

var (
	errSlowToStart = fault.New(fault.Unavailable, "too_slow", "it had not begun to answer when its stand-in did")
	errFellSilent  = fault.New(fault.Unavailable, "too_slow", "it fell silent in the middle of its reply, until the user left")
)

// An askFunc has one side of a match answer.
type askFunc func(ctx context.Context, side int, onText func(string), onProgress func()) attempt

// askWithStandIn asks side 0, and side 1 only if that fails before it has said anything, or is silent for wait.
// Whichever then begins first answers, so no model is blamed for a slow machine. A wait of zero is no limit.
func askWithStandIn(ctx context.Context, wait time.Duration, onBegin func(side int), onText func(string), ask askFunc) []attempt {
	first, cancelFirst := context.WithCancelCause(ctx)
	defer cancelFirst(nil)
	second, cancelSecond := context.WithCancel(ctx)
	defer cancelSecond()

	var speaker atomic.Int32 // the side that has begun, plus one
	begin := func(side int) bool {
		if speaker.CompareAndSwap(0, int32(side+1)) {
			[]func(){cancelSecond, func() { cancelFirst(errSlowToStart) }}[side]()
			onBegin(side)
		}
		return speaker.Load() == int32(side+1)
	}
	answer := func(ctx context.Context, side int, onProgress func()) attempt {
		var relay func(string)
		if onText != nil {
			relay = func(text string) {
				if begin(side) {
					onText(text)
				}
			}
		}
		t := ask(ctx, side, relay, onProgress)
		if t.err == nil && !begin(side) {
			t.err = errSlowToStart
		} else if t.err != nil && speaker.Load() == int32(side+1) { // the text is not to blame, as the engine had taken it
			t.err = fault.New(fault.Unavailable, "broke_off", "its reply broke off: %s", fault.From(t.err).Message)
		}
		return t
	}

	standIn := sync.OnceValue(func() attempt { return answer(second, 1, nil) })
	var onProgress func()
	var written progress
	if wait > 0 {
		onProgress = written.note
		defer time.AfterFunc(wait, func() {
			if written.awaitSilence(second, time.Nanosecond, wait, maxWaits*wait) && second.Err() == nil {
				standIn()
			}
		}).Stop()
	}
	t := answer(first, 0, onProgress)
	if speaker.Load() == 1 {
		if at := written.at.Load(); t.err != nil && ctx.Err() != nil && at != nil && time.Since(*at) >= wait {
			t.err = errFellSilent
		}
		return []attempt{t}
	}
	return []attempt{t, standIn()}
}
