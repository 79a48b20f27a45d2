package engine

import (
	"cmp"
	"time"
)

// Usage is the work that a request took, over all of its samples.
type Usage struct {
	PromptTokens, Tokens int           // both 0 unless the engine counted them all
	SlotTime             time.Duration // the slots that it held, times how long it held them
}

func (c *Client) usageOf(r Request, samples []Sample, took time.Duration) Usage {
	u := Usage{SlotTime: took * time.Duration(r.N)}
	for i, s := range samples {
		prompt, tokens := cmp.Or(s.PromptTokens, len(r.Prompt)), cmp.Or(max(0, s.Tokens), len(s.Logprobs))
		if prompt <= 0 || tokens == 0 && s.Text != "" {
			return Usage{SlotTime: u.SlotTime}
		}
		if u.Tokens += tokens; i == 0 || c.TakesMessages() { // a hosted model is sent the prompt once for each sample
			u.PromptTokens += prompt
		}
	}
	return u
}
