package engine

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gauntlet/internal/platform/fault"
)

// visitor is a request at a gate. Its fields may be read after synctest.Wait.
type visitor struct {
	mu     sync.Mutex // a visitor may give up by the clock, which orders nothing
	waiter *waiter
	err    error
	giveUp func()
}

func visit(t *testing.T, g *gate, l load, p Priority) *visitor {
	return visitFor(t, g, l, p, 0)
}

func visitFor(t *testing.T, g *gate, l load, p Priority, maxQueueWait time.Duration) *visitor {
	ctx, cancel := context.WithCancel(t.Context())
	v := &visitor{giveUp: cancel}
	go func() {
		waiter, err := g.enter(ctx, l, p, maxQueueWait)
		v.mu.Lock()
		defer v.mu.Unlock()
		v.waiter, v.err = waiter, err
	}()
	synctest.Wait()
	return v
}

func wantInside(t *testing.T, want bool, visitors ...*visitor) {
	t.Helper()
	synctest.Wait()
	for i, v := range visitors {
		v.mu.Lock()
		inside, err := v.waiter != nil, v.err
		v.mu.Unlock()
		if inside != want || err != nil {
			t.Fatalf("visitor %d: admitted is %v, with error %v", i, inside, err)
		}
	}
}

var (
	oneSlot  = load{slots: 1}
	twoSlots = load{slots: 2}
)

func TestLiveRequestsGoFirstAndNoneIsOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{capacity: capacity{slots: 2}}
		running := visit(t, g, oneSlot, Live)
		job := visit(t, g, twoSlots, Background)
		large := visit(t, g, twoSlots, Live)
		small := visit(t, g, oneSlot, Live)
		wantInside(t, false, job, large, small)

		g.leave(running.waiter, true)
		wantInside(t, true, large)
		g.leave(large.waiter, true)
		wantInside(t, true, small)
		wantInside(t, false, job)
		g.leave(small.waiter, true)
		wantInside(t, true, job)
	})
}

func TestARequestThatGivesUpMakesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{capacity: capacity{slots: 2}}
		visit(t, g, oneSlot, Live)
		large, small := visit(t, g, twoSlots, Live), visit(t, g, oneSlot, Live)
		large.giveUp()
		wantInside(t, true, small)
		if !errors.Is(large.err, context.Canceled) {
			t.Errorf("got %v", large.err)
		}
	})
}

func TestAFullQueueIsBusyOnlyForItsOwnPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{capacity: capacity{slots: 1}}
		for range 1 + maxWaiting {
			visit(t, g, oneSlot, Background)
		}
		if err := visit(t, g, oneSlot, Background).err; err == nil || fault.From(err).Kind != fault.Busy {
			t.Errorf("got %v", err)
		}
		wantInside(t, false, visit(t, g, oneSlot, Live))
	})
}

func TestASlowQueueRefusesNewcomersAtOnceAndKeepsNobodyPastTheirMaxQueueWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{capacity: capacity{slots: 1}}
		person := func() *visitor { return visitFor(t, g, oneSlot, Live, 20*time.Second) }
		running, first := person(), person()
		time.Sleep(9 * time.Second)
		second := person()
		time.Sleep(2 * time.Second)
		if err := person().err; !fault.Is(err, codeBusy) {
			t.Errorf("a newcomer got %v", err)
		}
		wantInside(t, false, first, second, visit(t, g, oneSlot, Background))

		time.Sleep(9 * time.Second)
		if synctest.Wait(); !fault.Is(first.err, codeBusy) {
			t.Errorf("after 20s, the first has %v", first.err)
		}
		g.leave(running.waiter, true)
		wantInside(t, true, second)
		wantInside(t, false, person())
	})
}

func TestLeftoversHoldBackOnlyRequestsForSeveralSamples(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{capacity: capacity{slots: 16, tokens: 1000}}
		single, several := load{slots: 1, tokens: 400, stays: 400}, load{slots: 4, tokens: 400, stays: 300}
		a, b, c := visit(t, g, single, Live), visit(t, g, single, Live), visit(t, g, single, Live)
		wantInside(t, false, c)
		g.leave(a.waiter, true)
		wantInside(t, true, c)

		g.leave(b.waiter, true)
		d, e := visit(t, g, several, Live), visit(t, g, several, Live)
		wantInside(t, false, d, e)
		g.leave(c.waiter, true)
		wantInside(t, true, d)
		wantInside(t, false, e)

		g.swept(true)
		wantInside(t, true, e)
		if c.waiter.sweep || !d.waiter.sweep || e.waiter.sweep {
			t.Errorf("sweeps: %v, %v, %v; want only the second", c.waiter.sweep, d.waiter.sweep, e.waiter.sweep)
		}
	})
}

func TestDrainRefusesTheWaitingAndOutlastsTheRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Client{gate: gate{capacity: capacity{slots: 1}}}
		running, waiting := visit(t, &c.gate, oneSlot, Live), visit(t, &c.gate, oneSlot, Live)
		drained := false
		go func() { drained = c.Drain(t.Context()) == nil }()
		synctest.Wait()
		late := visit(t, &c.gate, oneSlot, Live)
		if drained || !errors.Is(waiting.err, errDraining) || !errors.Is(late.err, errDraining) {
			t.Fatalf("drained %v; the waiting got %v, and the late %v", drained, waiting.err, late.err)
		}
		c.gate.leave(running.waiter, true)
		synctest.Wait()
		if !drained {
			t.Error("Drain has not returned")
		}
	})
}
