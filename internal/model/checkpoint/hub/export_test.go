package hub

import "time"

var AskedPause = askedPause

// Hurried returns c with pauses too short to notice, and ranges small enough that a small file needs several.
func (c *Client) Hurried() *Client {
	c.backoff, c.rangeSize = time.Microsecond, 40_000
	return c
}

// Impatient returns c with little time for the Hub's first answer.
func (c *Client) Impatient() *Client {
	c.firstAnswer = 50 * time.Millisecond
	return c
}
