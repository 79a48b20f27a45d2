package arena

import (
	"context"
	"sync"
	"time"
)

// refits joins any number of requests for a fit into one.
type refits struct {
	wanted chan struct{}
	mu     sync.Mutex
	next   chan struct{} // closed when the next fit to start has ended
}

func newRefits() *refits {
	return &refits{wanted: make(chan struct{}, 1), next: make(chan struct{})}
}

func (r *refits) request() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.wanted <- struct{}{}:
	default:
	}
	return r.next
}

func (r *refits) begin() (end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	this := r.next
	r.next = make(chan struct{})
	return func() { close(this) }
}

// Rated returns a channel that closes once the ratings hold every vote cast so far.
func (a *Arena) Rated() <-chan struct{} { return a.refits.request() }

// KeepRatings refits after votes until ctx ends. It rests four times as long as
// each fit took, so fitting never takes more than a fifth of a core.
func (a *Arena) KeepRatings(ctx context.Context) error {
	a.refits.request() // the last server may have died between a vote and its fit
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-a.refits.wanted:
		}
		started, end := time.Now(), a.refits.begin()
		rest := 50 * time.Millisecond
		if err := a.refit(ctx); err != nil && ctx.Err() == nil {
			a.log.Error("cannot fit the ratings", "err", err)
			a.refits.request()
			rest = 5 * time.Second
		}
		end()
		select {
		case <-ctx.Done():
		case <-time.After(max(rest, 4*time.Since(started))):
		}
	}
}
