package engine

import (
	"context"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/platform/fault"
)

// openAI speaks to a hosted model, or to Ollama: chat messages in, with no tokens and no templates.
// It keeps to what all such servers take, and so asks for each sample apart.
type openAI struct {
	refused sync.Map    // the names of parameters that the server has refused, and that a request can do without
	opens   atomic.Bool // the model's template seems to open a thinking tag
}

const openAIMaxStops = 4

// openAIBase keeps an address's own path, since not every provider's is /v1.
func openAIBase(address string) string {
	if u, err := url.Parse(address); err == nil && u.Scheme != "unix" && strings.Trim(u.Path, "/") == "" {
		return strings.TrimRight(address, "/") + "/v1"
	}
	return strings.TrimRight(address, "/")
}

var errOnlyChat = fault.New(fault.Invalid, "engine_mismatch", "an endpoint with the dialect openai takes only chat messages").
	WithHint("use chat completions, or an endpoint of another dialect")

// describe asks a hosted model nothing: every request counts toward a provider's limits.
func (*openAI) describe(ctx context.Context, c *conn, model string) (Info, error) {
	if model == "" {
		return Info{}, fault.New(fault.Invalid, "engine_mismatch", "an endpoint with the dialect openai must name its model").WithHint("set the endpoint's model")
	}
	info := Info{Model: model}
	if c.ollama.Load() {
		var err error
		info.ContextTokens, err = ollamaContext(ctx, c, model)
		if err != nil && (ctx.Err() != nil || fault.From(err).Kind == fault.Unavailable) {
			return Info{}, err
		}
		info.ollama = err == nil // a proxy may pass on only /v1
	}
	return info, nil
}

func (*openAI) capacity(Info) capacity { return unstatedCapacity }

func (*openAI) tokenize(context.Context, *conn, string, tokenQuery) (tokenized, error) {
	return tokenized{}, errOnlyChat
}

func (*openAI) classify(context.Context, *conn, string, [][]int) ([]indexed, error) {
	return nil, errOnlyChat
}

func (*openAI) embed(context.Context, *conn, string, [][]int) ([]indexed, error) {
	return nil, errOnlyChat
}

func (*openAI) complete(context.Context, *conn, string, Request, stops) ([]Sample, error) {
	return nil, errOnlyChat
}

func (o *openAI) chat(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error) {
	if s.thinking == Tagged && (r.OpensThinking || o.opens.Load()) && r.Sampling.ReasoningEffort != "none" {
		s.thinking = suspected
	}
	if r.N == 1 {
		return o.sample(ctx, c, model, r, s)
	}
	samples := make([]Sample, r.N)
	r.N = 1
	requests, ctx := errgroup.WithContext(ctx)
	for i := range samples {
		requests.Go(func() error {
			sample, err := o.sample(ctx, c, model, r, s)
			copy(samples[i:], sample)
			return err
		})
	}
	return samples, requests.Wait()
}

// dispensable are the parameters that a request can do without, each with the words of its refusal.
// A sampler is among them only while it has the value that changes nothing.
var dispensable = []struct {
	name    string
	refusal *regexp.Regexp
	sent    func(chatRequest) bool
	remove  func(*chatRequest)
}{
	{
		"max_tokens", regexp.MustCompile(`max_completion_tokens'? instead|(?i:support|use).*max_completion_tokens`),
		func(q chatRequest) bool { return q.MaxTokens > 0 }, func(q *chatRequest) { q.MaxTokens, q.NewMaxTokens = 0, q.MaxTokens },
	},
	{"stop", regexp.MustCompile(`(?i)support.*\bstop|\bstop\b.*(support|whitespace)`), // answers are cut here anyway
		func(q chatRequest) bool { return len(q.Stop) > 0 }, func(q *chatRequest) { q.Stop = nil }},
	{
		"logprobs", regexp.MustCompile(`(?i)log.?prob`),
		func(q chatRequest) bool { return q.Logprobs }, func(q *chatRequest) { q.Logprobs = false },
	},
	{
		"top_p", regexp.MustCompile(`(?i)top.?p\b`),
		func(q chatRequest) bool { return q.Fields["top_p"] == 1.0 }, func(q *chatRequest) { delete(q.Fields, "top_p") },
	},
	{
		"temperature", regexp.MustCompile(`(?i)temperature`),
		func(q chatRequest) bool { return q.Fields["temperature"] == 1.0 }, func(q *chatRequest) { delete(q.Fields, "temperature") },
	},
	{
		"stream_options", regexp.MustCompile(`stream_options`),
		func(q chatRequest) bool { return q.Options != nil }, func(q *chatRequest) { q.Options = nil },
	},
	{
		"stream", regexp.MustCompile(`(?i)\bstream`),
		func(q chatRequest) bool { return q.Stream }, func(q *chatRequest) { q.streaming = streaming{} },
	},
}

// sample asks for one sample. A server refuses one parameter at a time.
func (o *openAI) sample(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error) {
	for {
		request := o.request(model, r, s)
		samples, err := c.samples(ctx, "/chat/completions", request, r, s)
		if err == nil {
			o.opens.Store(samples[0].Unopened)
			return samples, nil
		}
		if !fault.Is(err, codeRejected) || !o.learn(request, fault.From(err).Quote) {
			return nil, err
		}
	}
}

func (o *openAI) request(model string, r Request, s stops) chatRequest {
	request := r.chatRequest(OpenAI, model)
	request.chatBody = chatBody{ChatOptions: r.ChatOptions, Model: model, Messages: r.Messages}
	request.Stop = s.sent(openAIMaxStops)
	for _, p := range dispensable {
		if _, refused := o.refused.Load(p.name); refused && p.sent(request) {
			p.remove(&request)
		}
	}
	return request
}

// learn reports whether a server's words refuse a parameter that later requests will do without.
func (o *openAI) learn(request chatRequest, said string) bool {
	for _, p := range dispensable {
		if p.sent(request) && p.refusal.MatchString(said) {
			o.refused.Store(p.name, true)
			return true
		}
	}
	return false
}
