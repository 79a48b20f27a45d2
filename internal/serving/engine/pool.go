// Package engine is the client for whatever generates or scores text. A [Client]
// counts a prompt's tokens with the engine that will read it, admits requests by
// free slots and tokens, and speaks that engine's dialect. Clients come from a
// [Pool], so that everything bound for one engine passes one gate.
package engine

import "sync"

// Dialect names the protocol that an engine speaks.
type Dialect string

// The dialects.
const (
	LlamaCpp Dialect = "llama.cpp"
	VLLM     Dialect = "vllm"
	OpenAI   Dialect = "openai"
)

// Dialects are all of them.
var Dialects = []Dialect{VLLM, LlamaCpp, OpenAI}

// Target says where an engine is and how to speak to it.
type Target struct {
	URL     string // http(s)://host, with or without /v1, or unix:///path/to.sock
	Model   string // empty means the only model that the engine serves
	Dialect Dialect
	APIKey  string
	// Slots is how many samples the engine generates at once, for a vLLM, which does not
	// say. With 0, up to 256 are sent, and those that it queues lose their priority.
	Slots int
	// CacheTokens is the size of a llama-server's shared cache, if that exceeds the model's
	// context, which is the most that the server ever states. Otherwise it is 0.
	CacheTokens int
	// RequestsPerMinute limits the requests that generate or score, and not those that count tokens. 0 means no limit.
	RequestsPerMinute int
}

// Root is the address in one spelling, however it was written.
func (t Target) Root() string {
	if t.Dialect == OpenAI {
		return openAIBase(t.URL)
	}
	return rootURL(t.URL)
}

// Pool holds one client for each target. It is safe for concurrent use.
type Pool struct {
	mu      sync.Mutex
	clients map[Target]*Client
}

// NewPool returns an empty pool.
func NewPool() *Pool {
	return &Pool{clients: map[Target]*Client{}}
}

// Client returns the client for t. If t is malformed, its every call says so.
func (p *Pool) Client(t Target) *Client {
	t.URL = t.Root()
	p.mu.Lock()
	defer p.mu.Unlock()
	c, ok := p.clients[t]
	if !ok {
		c = newClient(t)
		p.clients[t] = c
	}
	return c
}

// Forget drops the client for t, drained or not, so that the next one starts
// afresh. Requests in flight are left to end.
func (p *Pool) Forget(t Target) {
	t.URL = t.Root()
	p.mu.Lock()
	c := p.clients[t]
	delete(p.clients, t)
	p.mu.Unlock()
	if c != nil {
		c.conn.http.CloseIdleConnections()
	}
}
