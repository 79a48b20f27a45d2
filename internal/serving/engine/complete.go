package engine

import (
	"cmp"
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
	Prompt   []int                // from [Client.Tokenize]
	Messages []prompt.ChatMessage // in its place, from [Client.FitChat]
	ChatOptions
	N         int
	MaxTokens int // of each sample; a chat may leave it to the engine
	Sampling  Sampling
	StopWords []string
	Logprobs  bool
	Priority  Priority
	Timeout   time.Duration // for a short answer, or for silence in a long one; a Live request awaits admission for as long again; zero means none
	// OnText, which needs N to be 1, gets the sample's text in parts as it is made.
	OnText     func(string)
	OnThinking func(string) // likewise, beside OnText
	OnProgress func()       // is called whenever a long answer grows, whatever N is
	// OnFirstToken is called when a sample begins, if the engine is asked for a stream, as it is beside OnText or OnProgress.
	OnFirstToken func()
	Thinking     Thinking
	// OpensThinking says that a hosted model is known to begin inside a thinking tag, which its template has opened.
	OpensThinking bool

	promptTokens, answerTokens int  // the most that a fitted chat has, and the room for its answer
	unchecked                  bool // it was fitted to no known context
	stream                     bool
	heard                      func() // restarts the timeout
}

// Sample is one continuation, up to its first stop word.
type Sample struct {
	Text         string    // valid UTF-8 without NUL
	Logprobs     []float64 // of its tokens, if they were asked for
	CutOff       bool      // it reached MaxTokens
	Tokens       int       // that were generated for it; 0 if the engine does not say
	PromptTokens int       // likewise
	Thinking     string
	ToolCalls    []prompt.ToolCall
	Unopened     bool // its thinking had no opening tag

	thought bool // it began with a thinking tag
}

// stoppedThinking reports whether the sample ended of itself before any reply had begun.
func (s Sample) stoppedThinking() bool {
	return (s.thought || s.Thinking != "") && s.Text == "" && s.ToolCalls == nil && !s.CutOff
}

// Completion is the answer to a Request.
type Completion struct {
	Samples []Sample
	Usage   Usage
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
	stop.thinking = r.Thinking
	copies := 1
	if r.Sampling.Greedy() {
		copies, r.N = r.N, 1
	}
	t, err := c.gate.enter(ctx, r.load(c.dialect.capacity(p.Info)), r.Priority, r.maxQueueWait())
	if err != nil {
		return Completion{}, err
	}
	admitted := time.Now()
	if t.sweep {
		c.gate.swept(c.sweep(ctx, p))
	}
	samples, err := c.sample(ctx, p, r, stop)
	if err == nil && len(stop.sent(1)) > 0 && slices.ContainsFunc(samples, Sample.stoppedThinking) {
		stop.withheld = true
		samples, err = c.sample(ctx, p, r, stop)
	}
	c.gate.leave(t, err == nil)
	if err == nil {
		err = r.checkAnswer(samples)
	}
	if err != nil {
		samples = nil
	}
	took := time.Since(admitted)
	return Completion{Samples: slices.Repeat(samples, copies), Usage: c.usageOf(r, samples, took), Latency: took}, r.explain(err)
}

// sample makes the call. A long answer is streamed, so that it can be timed by silence,
// except from a quick engine, which has half of the timeout to give it in one piece.
func (c *Client) sample(ctx context.Context, p *profile, r Request, s stops) ([]Sample, error) {
	call, start := c.dialect.complete, time.Now()
	if r.Messages != nil {
		call = c.dialect.chat
		defer func() { c.quick.Store(time.Since(start) < quickAnswer) }()
	}
	try := func(r Request) ([]Sample, error) {
		ctx, heard, cancel := r.withTimeout(ctx)
		defer cancel()
		if r.heard = heard; r.OnProgress != nil {
			r.heard = func() { heard(); r.OnProgress() }
		}
		if !r.stream && r.OnProgress != nil && r.OnFirstToken != nil { // streamed only to see it begin, and still timed by its total
			r.stream, r.heard = true, nil
		}
		return call(ctx, c.conn, p.Model, r, s)
	}
	if r.OnText == nil && r.OnProgress == nil && r.Messages != nil && r.long() && c.quick.Load() {
		whole := r
		whole.Timeout -= r.Timeout / 2 // never down to 0, which is no timeout
		if samples, err := try(whole); !fault.Is(err, codeTimeout) {
			return samples, err
		}
	}
	r.stream = r.OnText != nil || r.long()
	return try(r)
}

// maxQueueWait is how long the request may wait for room. A job waits for as long as it takes.
func (r Request) maxQueueWait() time.Duration {
	if r.Priority == Live {
		return r.Timeout
	}
	return 0
}

var errRunsOn = badAnswer("goes on far past max_tokens")

func (r Request) maxBytes() int { return cmp.Or(r.MaxTokens*maxTokenBytes, maxResponseBytes) }

func (r Request) checkAnswer(samples []Sample) error {
	switch {
	case len(samples) != r.N:
		return badAnswer("has %d samples, not the %d asked for", len(samples), r.N)
	case slices.ContainsFunc(samples, func(s Sample) bool { return len(s.Text) > r.maxBytes() }):
		return errRunsOn
	}
	return nil
}

// load is what the request takes. A fitted chat's sizes are bounds, so if they exceed the engine it runs alone.
func (r Request) load(room capacity) load {
	if r.promptTokens > 0 {
		return load{slots: r.N, tokens: min(r.promptTokens+r.N*r.answerTokens, room.tokens), stays: min(r.promptTokens+r.answerTokens, room.tokens)}
	}
	return load{slots: r.N, tokens: len(r.Prompt) + r.N*r.MaxTokens, stays: len(r.Prompt) + r.MaxTokens}
}

// check refuses a request that would not fit even an idle engine.
func (r Request) check(info Info, room capacity) error {
	tooLarge := func(hint, format string, args ...any) error {
		return fault.New(fault.Invalid, "engine_too_small", format, args...).WithHint("%s", hint)
	}
	switch l := r.load(room); {
	case len(r.Prompt)+len(r.Messages) == 0:
		return fault.New(fault.Invalid, "empty_prompt", "the formatter made nothing of this conversation").
			WithHint("give it a response_template")
	case r.N < 1 || r.MaxTokens < 1 && r.Messages == nil:
		return fault.New(fault.Invalid, "invalid_sampling", "the request asks for no text").
			WithHint("set best_of and max_output_tokens to at least 1")
	case l.slots > room.slots:
		return tooLarge("lower best_of, or give the engine more slots",
			"best_of is %d, and the engine generates at most %d samples at once", r.N, room.slots)
	case r.promptTokens == 0 && info.ContextTokens > 0 && l.stays > info.ContextTokens:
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

// withTimeout ends ctx when the request's timeout runs out. heard starts that afresh.
func (r Request) withTimeout(ctx context.Context) (_ context.Context, heard, stop func()) {
	if r.Timeout <= 0 {
		return ctx, nil, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timeout, what := r.Timeout, "did not finish within"
	if r.stream {
		what = "wrote nothing for"
	}
	timer := time.AfterFunc(timeout, func() {
		cancel(fault.New(fault.Unavailable, codeTimeout, "the engine %s %s", what, timeout).
			WithHint("lower best_of, max_input_tokens or max_output_tokens, or use a faster engine"))
	})
	return ctx, func() { timer.Reset(timeout) }, func() { timer.Stop(); cancel(nil) }
}

// sweep empties a shared cache by putting a prompt of one token into every slot.
// It gives up soon, as others may be keeping an endpoint's slots busy.
func (c *Client) sweep(ctx context.Context, p *profile) (emptied bool) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	everySlot := Request{Prompt: []int{0}, N: p.Slots, MaxTokens: 1, Sampling: recipe.Greedy()}
	_, err := c.dialect.complete(ctx, c.conn, p.Model, everySlot, stops{})
	return err == nil
}
