package engine

import (
	"context"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
)

// openAI speaks to a hosted model, or to Ollama: chat messages in, with no tokens and no templates.
// It keeps to what all such servers take, and so asks for each sample apart.
type openAI struct {
	newLimit atomic.Bool // the server has refused max_tokens for its successor
	noStops  atomic.Bool // it has refused stop, as reasoning models do; its answers are cut here anyway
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

// describe asks nothing: every request counts toward a provider's limits.
func (*openAI) describe(_ context.Context, _ *conn, model string) (Info, error) {
	if model == "" {
		return Info{}, fault.New(fault.Invalid, "engine_mismatch", "an endpoint with the dialect openai must name its model").WithHint("set the endpoint's model")
	}
	return Info{Model: model}, nil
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

type openAIRequest struct {
	sampling
	streaming
	Model        string               `json:"model"`
	Messages     []prompt.ChatMessage `json:"messages"`
	MaxTokens    int                  `json:"max_tokens,omitempty"`
	NewMaxTokens int                  `json:"max_completion_tokens,omitempty"`
	Stop         []string             `json:"stop,omitempty"`
	Logprobs     bool                 `json:"logprobs,omitempty"`
}

func (o *openAI) complete(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error) {
	samples := make([]Sample, r.N)
	requests, ctx := errgroup.WithContext(ctx)
	for i := range samples {
		requests.Go(func() error {
			// A server refuses one parameter at a time, and there are two to learn.
			return retry.Do(ctx, retry.Policy{Tries: 3, Retryable: o.learn}, func() error {
				sample, err := o.sample(ctx, c, model, r, s)
				copy(samples[i:], sample)
				return err
			})
		})
	}
	return samples, requests.Wait()
}

// learn reports whether err refuses a parameter that later requests will do without.
func (o *openAI) learn(err error) bool {
	switch {
	case !fault.Is(err, "engine_rejected"):
		return false
	case strings.Contains(fault.From(err).Quote, "max_completion_tokens"):
		o.newLimit.Store(true)
	case refusedStops.MatchString(fault.From(err).Quote):
		o.noStops.Store(true)
	default:
		return false
	}
	return true
}

var refusedStops = regexp.MustCompile(`(?i)support.*\bstop|\bstop\b.*support`)

func (o *openAI) sample(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error) {
	const path = "/chat/completions"
	request := openAIRequest{
		streaming: r.streaming(), Model: model, Messages: r.Messages, sampling: r.sampling(OpenAI),
		MaxTokens: r.MaxTokens, Stop: s.words[:min(len(s.words), openAIMaxStops)], Logprobs: r.Logprobs,
	}
	if o.newLimit.Load() {
		request.MaxTokens, request.NewMaxTokens = 0, r.MaxTokens
	}
	if o.noStops.Load() {
		request.Stop = nil
	}
	if r.OnText != nil {
		return c.stream(ctx, path, request, r, s)
	}
	var response struct {
		Choices []struct {
			Message      struct{ Content string }
			FinishReason string `json:"finish_reason"`
			Logprobs     struct{ Content []struct{ Logprob float64 } }
		}
		Usage usage
	}
	if err := c.call(ctx, path, request, &response); err != nil {
		return nil, err
	}
	if len(response.Choices) != 1 {
		return nil, badAnswer("has %d choices, not the one asked for", len(response.Choices))
	}
	choice := response.Choices[0]
	sample := s.sample(choice.Message.Content, choice.FinishReason)
	sample.Tokens = response.Usage.Tokens
	for _, token := range choice.Logprobs.Content {
		sample.Logprobs = append(sample.Logprobs, token.Logprob)
	}
	return []Sample{sample}, nil
}
