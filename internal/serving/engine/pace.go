package engine

import (
	"context"
	"net/http"
	"sync"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
)

const (
	livePatience = 3 * time.Second // how long a person is kept waiting for a rate limit
	unstatedRest = time.Second
	longestRest  = 10 * time.Minute
	// A job pays this many turns for each that it uses, so that a server's count of the last minute has room for people.
	jobMarkup = 2
)

// pace keeps requests within an engine's rate limit: the one that the operator states, and any that a 429 does.
type pace struct {
	interval time.Duration // between requests; zero for none

	mu       sync.Mutex
	restEnds time.Time // when the last 429 runs out
	next     time.Time // the first turn that live traffic has not booked, nor a 429 forbidden
	spent    time.Time // the time before this has paid for requests, so no job may claim it
}

// AwaitRest waits until the engine's last 429 has run out. Call it before counting a prompt's tokens, which takes no turn.
func (c *Client) AwaitRest(ctx context.Context, p Priority) error {
	return c.conn.pace.awaitRest(ctx, p)
}

// AwaitTurn waits until the rate limit allows one request that the caller makes itself.
func (c *Client) AwaitTurn(ctx context.Context, p Priority) error {
	return c.conn.pace.await(ctx, 1, p)
}

// Rest takes the header of a 429 that such a request met.
func (c *Client) Rest(header http.Header) { c.conn.pace.rest(header) }

// await waits for the turn of so many requests. Live traffic is refused rather than kept long.
func (p *pace) await(ctx context.Context, requests int, priority Priority) error {
	if p.interval == 0 {
		return p.awaitRest(ctx, priority)
	}
	cost := time.Duration(requests) * p.interval
	if priority == Live {
		return p.book(ctx, cost)
	}
	for {
		wait := p.claim(jobMarkup * cost)
		if wait <= 0 {
			return nil
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (p *pace) awaitRest(ctx context.Context, priority Priority) error {
	p.mu.Lock()
	wait := time.Until(p.restEnds)
	p.mu.Unlock()
	if priority == Live && wait > livePatience {
		return tooSoon(wait)
	}
	return retry.Sleep(ctx, wait)
}

// book takes the next turn for a live request, and waits for it.
func (p *pace) book(ctx context.Context, cost time.Duration) error {
	p.mu.Lock()
	wait := max(0, time.Until(p.next))
	if wait <= livePatience {
		p.next, p.spent = time.Now().Add(wait+cost), p.spent.Add(cost)
	}
	p.mu.Unlock()
	if wait > livePatience {
		return tooSoon(wait)
	}
	return retry.Sleep(ctx, wait)
}

// claim pays for a job's request with time that has passed unused, so that it delays no live one.
// If there is too little, it takes nothing and returns when to ask again.
func (p *pace) claim(cost time.Duration) (wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if oldest := now.Add(-cost); p.spent.Before(oldest) { // time is saved up for one request, not for a burst
		p.spent = oldest
	}
	if wait = max(p.next.Sub(now), p.spent.Add(cost).Sub(now)); wait <= 0 {
		p.spent = now
	}
	return wait
}

func tooSoon(wait time.Duration) error {
	return fault.New(fault.Busy, codeBusy, "the engine's rate limit allows no request for %s", wait.Round(time.Second)).WithHint("try again then")
}

// rest holds back all requests for as long as a 429 asks.
func (p *pace) rest(header http.Header) {
	wait, asked := retry.After(header, time.Now())
	if !asked {
		wait = unstatedRest
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(min(wait, longestRest)); until.After(p.restEnds) {
		p.restEnds = until
	}
	if p.restEnds.After(p.next) {
		p.next = p.restEnds
	}
}
