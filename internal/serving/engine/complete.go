package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
)

const (
	// maxTokenBytes is far above the mean of any real sample's tokens.
	maxTokenBytes = 512

	sweepTokens  = 2 // what a sweep itself leaves in the cache
	sweepTimeout = 5 * time.Second
)

// Request asks for N samples that continue one prompt.
type Request struct {
	Prompt    []int                // from [Client.Tokenize]
	Messages  []prompt.ChatMessage // in its place, if [Client.TakesMessages]
	N         int
	MaxTokens int // of each sample
	Sampling  Sampling
	StopWords []string
	Logprobs  bool
	Priority  Priority
	Timeout   time.Duration // counted from admission, which a Live request awaits for as long again; zero means none
	// OnText, which needs N to be 1, gets the sample's text in parts as it is made.
	OnText func(string)
}

// Sample is one continuation, up to its first stop word.
type Sample struct {
	Text     string    // valid UTF-8 without NUL
	Logprobs []float64 // of its tokens, if they were asked for
	CutOff   bool      // it reached MaxTokens
	Tokens   int       // that were generated for it; 0 if the engine does not say
}

// Completion is the answer to a Request.
type Completion struct {
	Samples []Sample
	Latency time.Duration // counted from admission, and set on failure too
}

// limitedTries is how often a request is made of an engine that answers 429.
const limitedTries = 3

// Complete waits for the engine's rate limit, and for room in it, then samples.
func (c *Client) Complete(ctx context.Context, r Request) (completion Completion, _ error) {
	requests := 1
	if c.TakesMessages() {
		requests = r.N
	}
	var limited bool // by the engine; a refusal by the limiter or the gate has the same code, but is final
	err := retry.Do(ctx, retry.Policy{Tries: limitedTries, Retryable: func(error) bool { return limited }}, func() (err error) {
		completion, limited = Completion{}, false
		if err := c.conn.limiter.await(ctx, requests, r.Priority); err != nil {
			return err
		}
		completion, err = c.complete(ctx, r)
		limited = fault.Is(err, codeBusy) && !errors.Is(err, errBusy)
		return err
	})
	return completion, err
}

func (c *Client) complete(ctx context.Context, r Request) (Completion, error) {
	p, err := c.describe(ctx)
	if err != nil {
		return Completion{}, err
	}
	if err := r.check(p.Info, c.dialect.capacity(p.Info)); err != nil {
		return Completion{}, err
	}
	stop, err := c.stops(ctx, p, r.StopWords)
	if err != nil {
		return Completion{}, err
	}
	copies := 1
	if r.Sampling.Greedy() {
		copies, r.N = r.N, 1
	}
	t, err := c.gate.enter(ctx, r.load(), r.Priority, r.maxQueueWait())
	if err != nil {
		return Completion{}, err
	}
	admitted := time.Now()
	ctx, cancel := r.withTimeout(ctx)
	defer cancel()
	if t.sweep {
		c.gate.swept(c.sweep(ctx, p, r.Prompt[0]))
	}
	samples, err := c.dialect.complete(ctx, c.conn, p.Model, r, stop)
	c.gate.leave(t, err == nil)
	if err == nil {
		err = r.checkAnswer(samples)
	}
	if err != nil {
		samples = nil
	}
	return Completion{Samples: slices.Repeat(samples, copies), Latency: time.Since(admitted)}, err
}

// maxQueueWait is how long the request may wait for room. A job waits for as long as it takes.
func (r Request) maxQueueWait() time.Duration {
	if r.Priority == Live {
		return r.Timeout
	}
	return 0
}

var errRunsOn = badAnswer("goes on far past max_tokens")

func (r Request) maxBytes() int { return r.MaxTokens * maxTokenBytes }

func (r Request) checkAnswer(samples []Sample) error {
	switch {
	case len(samples) != r.N:
		return badAnswer("has %d samples, not the %d asked for", len(samples), r.N)
	case slices.ContainsFunc(samples, func(s Sample) bool { return len(s.Text) > r.maxBytes() }):
		return errRunsOn
	}
	return nil
}

func (r Request) load() load {
	return load{slots: r.N, tokens: len(r.Prompt) + r.N*r.MaxTokens, stays: len(r.Prompt) + r.MaxTokens}
}

// check refuses a request that would not fit even an idle engine.
func (r Request) check(info Info, room capacity) error {
	tooLarge := func(hint, format string, args ...any) error {
		return fault.New(fault.Invalid, "engine_too_small", format, args...).WithHint("%s", hint)
	}
	switch l := r.load(); {
	case len(r.Prompt)+len(r.Messages) == 0:
		return fault.New(fault.Invalid, "empty_prompt", "the formatter made nothing of this conversation").
			WithHint("give it a response_template")
	case r.N < 1 || r.MaxTokens < 1:
		return fault.New(fault.Invalid, "invalid_sampling", "the request asks for no text").
			WithHint("set best_of and max_output_tokens to at least 1")
	case l.slots > room.slots:
		return tooLarge("lower best_of, or give the engine more slots",
			"best_of is %d, and the engine generates at most %d samples at once", r.N, room.slots)
	case info.ContextTokens > 0 && l.stays > info.ContextTokens:
		return tooLarge("lower max_input_tokens or max_output_tokens",
			"%d prompt tokens and %d to generate exceed the engine's context of %d",
			len(r.Prompt), r.MaxTokens, info.ContextTokens)
	case room.tokens > 0 && l.tokens > room.tokens:
		return tooLarge("lower max_input_tokens, best_of or max_output_tokens",
			"%d prompt tokens and %d samples of %d exceed the engine's context of %d",
			len(r.Prompt), r.N, r.MaxTokens, room.tokens)
	}
	return nil
}

func (r Request) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, r.Timeout,
		fault.New(fault.Unavailable, codeTimeout, "the engine did not finish within %s", r.Timeout).
			WithHint("lower best_of, max_input_tokens or max_output_tokens, or use a faster engine"))
}

// sweep empties a shared cache by putting a prompt of one token into every slot.
// It gives up soon, as others may be keeping an endpoint's slots busy.
func (c *Client) sweep(ctx context.Context, p *profile, token int) (emptied bool) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	everySlot := Request{Prompt: []int{token}, N: p.Slots, MaxTokens: 1, Sampling: recipe.Greedy()}
	_, err := c.dialect.complete(ctx, c.conn, p.Model, everySlot, stops{})
	return err == nil
}
