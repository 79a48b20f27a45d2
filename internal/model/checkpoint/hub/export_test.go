package hub

import (
	"net/http"
	"time"
)

var RetryAfter = retryAfter

// WithShortBackoff returns c with pauses too short to notice, and ranges small enough that a small file needs several.
func (c *Client) WithShortBackoff() *Client {
	c.backoff, c.rangeSize = time.Microsecond, 40_000
	return c
}

// WithShortTimeout returns c with little time for the Hub's first answer.
func (c *Client) WithShortTimeout() *Client {
	c.firstAnswer = 50 * time.Millisecond
	return c
}

// WithTransport returns c, which now sends its requests through transport.
func (c *Client) WithTransport(transport http.RoundTripper) *Client {
	c.transport = transport
	return c
}
