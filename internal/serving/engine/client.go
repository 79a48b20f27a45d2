package engine

import (
	"cmp"
	"context"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"gauntlet/internal/platform/fault"
)

// Info is what an engine says of itself. What it does not say is zero.
type Info struct {
	Slots         int    // samples generated at once
	ContextTokens int    // the most tokens that one request may hold
	CacheTokens   int    // see [Target.CacheTokens]
	ChatTemplate  string // the model's own Jinja template
	Model         string // the name that requests carry

	bos     string // as llama-server spells it
	noTools bool   // the chat template has no place for them
	ollama  bool   // Ollama's own routes answer
}

// dialect is what differs between engines.
type dialect interface {
	describe(ctx context.Context, c *conn, model string) (Info, error)
	// capacity says how much the engine can be given at once.
	capacity(Info) capacity
	tokenize(ctx context.Context, c *conn, model string, q tokenQuery) (tokenized, error)
	complete(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error)
	chat(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error)
	classify(ctx context.Context, c *conn, model string, inputs [][]int) ([]indexed, error)
	embed(ctx context.Context, c *conn, model string, inputs [][]int) ([]indexed, error)
}

// Client talks to one engine. It is safe for concurrent use.
type Client struct {
	model   string
	slots   int // unless the engine says
	cache   int
	dialect dialect
	conn    *conn
	gate    gate
	err     error // why the target cannot be used
	profile atomic.Pointer[profile]
	quick   atomic.Bool // its last chat was a [quickAnswer]
}

// profile is what a client has learnt of its engine. It is dropped when the engine
// goes away, as whatever comes back at that address may differ.
type profile struct {
	Info
	vocabulary vocabulary
	probes     *lru.Cache[tokenQuery, tokenized]
	checked    *lru.Cache[string, struct{}] // typed words whose special tokens are in the vocabulary
	openings   *lru.Cache[string, string]   // generation prompts, by the template's arguments
	seenOllama bool                         // what the conn knew when this was learnt
}

func newClient(t Target) *Client {
	c := &Client{model: t.Model, slots: t.Slots, cache: t.CacheTokens, dialect: map[Dialect]dialect{LlamaCpp: llamaCpp{}, VLLM: vllm{}, OpenAI: new(openAI)}[t.Dialect]}
	c.conn, c.err = newConn(t, func() { c.profile.Store(nil) })
	if c.dialect == nil {
		c.err = fault.New(fault.Invalid, "invalid_engine", "%.40q is not an engine dialect", t.Dialect).
			WithHint("use one of %s", Dialects)
	}
	return c
}

// TakesMessages reports whether the engine takes only Messages, and never a Prompt.
func (c *Client) TakesMessages() bool {
	_, is := c.dialect.(*openAI)
	return is
}

// Health returns nil if the engine is ready to generate. A hosted model is not asked, as that would count toward its limits.
func (c *Client) Health(ctx context.Context) error {
	if c.err != nil || c.TakesMessages() {
		return c.err
	}
	return c.conn.query(ctx, "/health", nil, nil)
}

// Describe asks the engine about itself, once for as long as it stays up.
func (c *Client) Describe(ctx context.Context) (Info, error) {
	p, err := c.describe(ctx)
	if err != nil {
		return Info{}, err
	}
	return p.Info, nil
}

func (c *Client) describe(ctx context.Context) (*profile, error) {
	old, seenOllama := c.profile.Load(), c.conn.ollama.Load()
	if old != nil && old.seenOllama == seenOllama {
		return old, nil
	}
	if c.err != nil {
		return nil, c.err
	}
	info, err := c.dialect.describe(ctx, c.conn, c.model)
	if err != nil {
		return nil, err
	}
	info.Slots, info.CacheTokens = cmp.Or(info.Slots, c.slots), c.cache
	p := &profile{Info: info, seenOllama: seenOllama}
	p.probes, _ = lru.New[tokenQuery, tokenized](maxProbes) // only a size below 1 fails
	p.checked, _ = lru.New[string, struct{}](maxProbes)
	p.openings, _ = lru.New[string, string](maxProbes)
	c.gate.resize(c.dialect.capacity(info))
	c.profile.CompareAndSwap(old, p)
	return p, nil
}

// Drain refuses every request not yet admitted, for good, and returns once those
// in flight have ended. [Pool.Forget] makes the target usable again.
func (c *Client) Drain(ctx context.Context) error {
	select {
	case <-c.gate.close():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
