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
	maxLiveWait       = 3 * time.Second // how long a person is kept waiting for a rate limit
	defaultRetryAfter = time.Second
	maxRetryAfter     = 10 * time.Minute
	// A background request counts this many times, so that a server's count of the last minute has room for live ones.
	backgroundCost = 2
)

// rateLimiter keeps requests within an engine's rate limit: the one that the operator states, and any that a 429 does.
type rateLimiter struct {
	interval time.Duration // between requests; zero for none

	mu           sync.Mutex
	blockedUntil time.Time // when the last 429 runs out
	next         time.Time // the first turn that live traffic has not reserved, nor a 429 forbidden
	spent        time.Time // the quota up to this time is used, so it is not spare
}

// AwaitRetryAfter waits until the engine's last 429 has run out. Call it before counting a prompt's tokens, which takes no turn.
func (c *Client) AwaitRetryAfter(ctx context.Context, p Priority) error {
	return c.conn.limiter.awaitRetryAfter(ctx, p)
}

// AwaitTurn waits until the rate limit allows one request that the caller makes itself.
func (c *Client) AwaitTurn(ctx context.Context, p Priority) error {
	return c.conn.limiter.await(ctx, 1, p)
}

// NoteRetryAfter takes the header of a 429 that such a request met.
func (c *Client) NoteRetryAfter(header http.Header) { c.conn.limiter.block(header) }

// await waits for the turn of so many requests. Live traffic is refused rather than kept long.
func (p *rateLimiter) await(ctx context.Context, requests int, priority Priority) error {
	if p.interval == 0 {
		return p.awaitRetryAfter(ctx, priority)
	}
	cost := time.Duration(requests) * p.interval
	if priority == Live {
		return p.reserve(ctx, cost)
	}
	for {
		wait := p.takeSpare(backgroundCost * cost)
		if wait <= 0 {
			return nil
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (p *rateLimiter) awaitRetryAfter(ctx context.Context, priority Priority) error {
	p.mu.Lock()
	wait := time.Until(p.blockedUntil)
	p.mu.Unlock()
	if priority == Live && wait > maxLiveWait {
		return rateLimited(wait)
	}
	return retry.Sleep(ctx, wait)
}

// reserve takes the next turn for a live request, and waits for it.
func (p *rateLimiter) reserve(ctx context.Context, cost time.Duration) error {
	p.mu.Lock()
	wait := max(0, time.Until(p.next))
	if wait <= maxLiveWait {
		p.next, p.spent = time.Now().Add(wait+cost), p.spent.Add(cost)
	}
	p.mu.Unlock()
	if wait > maxLiveWait {
		return rateLimited(wait)
	}
	return retry.Sleep(ctx, wait)
}

// takeSpare lets a background request use only spare quota, so that it delays no live one.
// If there is too little, it takes nothing and returns when to ask again.
func (p *rateLimiter) takeSpare(cost time.Duration) (wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if oldest := now.Add(-cost); p.spent.Before(oldest) { // spare quota is kept for one request, not for a burst
		p.spent = oldest
	}
	if wait = max(p.next.Sub(now), p.spent.Add(cost).Sub(now)); wait <= 0 {
		p.spent = now
	}
	return wait
}

func rateLimited(wait time.Duration) error {
	return fault.New(fault.Busy, codeBusy, "the engine's rate limit allows no request for %s", wait.Round(time.Second)).WithHint("try again then")
}

// block holds back all requests for as long as a 429 asks.
func (p *rateLimiter) block(header http.Header) {
	wait, asked := retry.After(header, time.Now())
	if !asked {
		wait = defaultRetryAfter
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(min(wait, maxRetryAfter)); until.After(p.blockedUntil) {
		p.blockedUntil = until
	}
	if p.blockedUntil.After(p.next) {
		p.next = p.blockedUntil
	}
}
