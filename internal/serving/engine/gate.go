package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"gauntlet/internal/platform/fault"
)

// Priority orders the requests that wait for an engine.
type Priority int

// The priorities. Live requests are admitted before any Background one.
const (
	Live       Priority = iota // a person is waiting
	Background                 // stress checks and other jobs
)

// maxWaiting bounds each priority's queue, so that jobs cannot crowd people out of it.
const maxWaiting = 256

const codeBusy fault.Code = "engine_busy"

var (
	errBusy = fault.New(fault.Busy, codeBusy, "the engine has more requests waiting than it can answer in time").
		WithHint("try again soon")
	errDraining = fault.New(fault.Unavailable, "engine_draining", "the engine is shutting down").
			WithHint("redeploy the submission to use it again")
)

// capacity is what an engine can hold at once.
type capacity struct {
	slots  int
	tokens int // of a cache that all slots share; zero if the engine manages its own
}

// load is what a request takes while it runs.
type load struct {
	slots  int
	tokens int
	stays  int // tokens that remain cached in its first slot afterwards
}

// waiter is a request's place at the gate.
type waiter struct {
	load
	decided chan struct{} // closed once it is admitted or refused
	overdue time.Time     // when half of its maxQueueWait has passed; zero if it has none
	refused bool
	sweep   bool // it has the engine to itself, and must empty the cache first
}

// gate admits requests in order of priority, then of arrival.
//
// llama-server keeps a finished request's tokens in its slot, and evicts them when
// it needs room, unless the slot is now waiting to copy the prompt of a request for
// several samples. A cache that is full for that reason fails every request in it.
// So while any request has several samples, such leftovers count as used, and when
// they are in the way the gate lets the engine run empty and has them swept.
type gate struct {
	mu       sync.Mutex
	capacity capacity
	live     []*waiter
	other    []*waiter

	running  int
	slots    int
	tokens   int
	leftover int // an upper bound
	sweeping bool
	empty    chan struct{} // made when the gate closes; closed when nothing runs
}

func (g *gate) resize(c capacity) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.capacity = c
	g.leftover = c.tokens // nothing is known of what the engine did before
	g.admit()
}

// enter waits until l is admitted, for no longer than maxQueueWait unless that is zero. The caller must then leave.
func (g *gate) enter(ctx context.Context, l load, p Priority, maxQueueWait time.Duration) (*waiter, error) {
	t, queue := &waiter{load: l, decided: make(chan struct{})}, g.queue(p)
	var late <-chan time.Time
	if maxQueueWait > 0 {
		t.overdue, late = time.Now().Add(maxQueueWait/2), time.After(maxQueueWait)
	}
	if err := g.join(queue, t); err != nil {
		return nil, err
	}
	select {
	case <-t.decided:
	case <-late:
		if g.withdraw(queue, t) {
			return nil, errBusy
		}
	case <-ctx.Done():
		if g.withdraw(queue, t) {
			return nil, context.Cause(ctx)
		}
	}
	if t.refused {
		return nil, errDraining
	}
	return t, nil
}

func (g *gate) queue(p Priority) *[]*waiter {
	if p == Live {
		return &g.live
	}
	return &g.other
}

// Refusal returns the fault, if any, that a request would get at once. Asking first spares a full engine the counting of its tokens.
func (c *Client) Refusal(p Priority) error {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	return c.gate.refusal(*c.gate.queue(p))
}

// refusal turns newcomers away from a queue that is long, or so slow that they would only wait to be refused.
func (g *gate) refusal(queue []*waiter) error {
	switch {
	case g.empty != nil:
		return errDraining
	case len(queue) >= maxWaiting, len(queue) > 0 && !queue[0].overdue.IsZero() && time.Now().After(queue[0].overdue):
		return errBusy
	}
	return nil
}

func (g *gate) join(queue *[]*waiter, t *waiter) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.refusal(*queue); err != nil {
		return err
	}
	*queue = append(*queue, t)
	g.admit()
	return nil
}

// withdraw takes t out of its queue, unless it has just been decided.
func (g *gate) withdraw(queue *[]*waiter, t *waiter) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(*queue, t)
	if i >= 0 {
		*queue = slices.Delete(*queue, i, i+1)
		g.admit()
	}
	return i >= 0
}

// admit lets in the heads of the queues while they fit. Nothing overtakes a head
// that does not, or small requests would starve a large one.
func (g *gate) admit() {
	for _, queue := range []*[]*waiter{&g.live, &g.other} {
		for len(*queue) > 0 {
			t := (*queue)[0]
			fits := g.fits(t.load)
			if !fits && g.running > 0 {
				return
			}
			t.sweep = !fits && g.capacity.tokens > 0
			g.sweeping = t.sweep
			g.running++
			g.slots += t.slots
			g.tokens += t.tokens
			*queue = slices.Delete(*queue, 0, 1)
			close(t.decided)
		}
	}
}

func (g *gate) fits(l load) bool {
	if g.sweeping || g.slots+l.slots > g.capacity.slots {
		return false
	}
	tokens := g.tokens + l.tokens
	if severalSamples := l.slots > 1 || g.slots > g.running; severalSamples {
		tokens += g.leftover
	}
	return g.capacity.tokens == 0 || tokens <= g.capacity.tokens
}

// swept reopens the gate after a sweep. If that failed, the leftovers still count.
func (g *gate) swept(emptied bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweeping = false
	if emptied {
		g.leftover = sweepTokens
	}
	g.admit()
}

// leave frees t's place. A request that did not end well may still be running in
// the engine, so all its tokens count as left over.
func (g *gate) leave(t *waiter, endedWell bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running--
	g.slots -= t.slots
	g.tokens -= t.tokens
	stays := t.tokens
	if endedWell {
		stays = t.stays
	}
	g.leftover = min(g.leftover+stays, g.capacity.tokens)
	g.admit()
	if g.empty != nil && g.running == 0 {
		close(g.empty)
	}
}

// close refuses all that wait or come later. Its channel closes when nothing runs.
func (g *gate) close() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.empty != nil {
		return g.empty
	}
	for _, t := range slices.Concat(g.live, g.other) {
		t.refused = true
		close(t.decided)
	}
	g.live, g.other, g.empty = nil, nil, make(chan struct{})
	if g.running == 0 {
		close(g.empty)
	}
	return g.empty
}
