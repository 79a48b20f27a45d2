package engine

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"gauntlet/internal/platform/fault"
)

// vllm speaks to vLLM's OpenAI-compatible server.
type vllm struct{}

// vllmMaxStops is how many stop strings vLLM takes by default. The rest are applied to its answer.
const vllmMaxStops = 4

// unstatedCapacity is for an engine that does not say what it holds, and queues what
// it cannot. The bound only keeps the queue here, where priorities apply.
var unstatedCapacity = capacity{slots: 256}

func (vllm) describe(ctx context.Context, c *conn, model string) (Info, error) {
	var models struct {
		Data []struct {
			ID            string `json:"id"`
			ContextTokens int    `json:"max_model_len"`
		} `json:"data"`
	}
	if err := c.query(ctx, "/v1/models", nil, &models); err != nil {
		return Info{}, err
	}
	var served []string
	for _, m := range models.Data {
		if m.ID == model || (model == "" && len(models.Data) == 1) {
			return Info{Model: m.ID, ContextTokens: max(0, m.ContextTokens)}, nil
		}
		served = append(served, m.ID)
	}
	if len(served) == 0 {
		return Info{}, badAnswer("to /v1/models lists no model")
	}
	problem := "serves several models"
	if model != "" {
		problem = "does not serve the endpoint's model"
	}
	return Info{}, fault.New(fault.Invalid, "engine_mismatch", "the engine %s", problem).
		WithQuote("it has " + c.quote(strings.Join(served, ", "))).WithHint("set the endpoint's model to one that it has")
}

// capacity counts no tokens: when its cache is full, vLLM makes requests wait rather than fail.
func (vllm) capacity(info Info) capacity {
	if info.Slots > 0 {
		return capacity{slots: info.Slots}
	}
	return unstatedCapacity
}

func (vllm) tokenize(ctx context.Context, c *conn, model string, q tokenQuery) (tokenized, error) {
	request := struct {
		Model      string `json:"model"`
		Prompt     string `json:"prompt"`
		AddSpecial bool   `json:"add_special_tokens"`
		WithPieces bool   `json:"return_token_strs,omitempty"`
	}{model, q.text, q.addSpecial, q.withPieces}
	var response struct {
		IDs    []int    `json:"tokens"`
		Pieces []string `json:"token_strs"`
	}
	err := c.query(ctx, "/tokenize", request, &response)
	// A token with no spelling is null. Leaving it out shows the caller that the list is not whole.
	return tokenized{response.IDs, slices.DeleteFunc(response.Pieces, func(piece string) bool { return piece == "" })}, err
}

type vllmRequest struct {
	sampling
	streaming
	Model        string   `json:"model"`
	N            int      `json:"n"`
	MaxTokens    int      `json:"max_tokens"`
	Stop         []string `json:"stop,omitempty"`
	StopTokenIDs []int    `json:"stop_token_ids,omitempty"`
	Logprobs     *int     `json:"logprobs,omitempty"` // how many alternatives beside the sampled token
	AddSpecial   bool     `json:"add_special_tokens"`
	Prompt       []int    `json:"prompt"`
}

type vllmResponse struct {
	Choices []struct {
		Text         string `json:"text"`
		FinishReason string `json:"finish_reason"`
		Logprobs     struct {
			Values []float64 `json:"token_logprobs"`
			Starts []int     `json:"text_offset"` // in characters
		} `json:"logprobs"`
	} `json:"choices"`
	Usage usage `json:"usage"`
}

func (vllm) complete(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error) {
	request := vllmRequest{
		sampling: r.sampling(VLLM), streaming: r.streaming(), Model: model, Prompt: r.Prompt, N: r.N, MaxTokens: r.MaxTokens,
		Stop: s.sent(vllmMaxStops), StopTokenIDs: s.ids,
	}
	if r.Logprobs {
		request.Logprobs = new(0)
	}
	if r.stream {
		return c.samples(ctx, "/v1/completions", request, r, s)
	}
	var response vllmResponse
	if err := c.call(ctx, "/v1/completions", request, &response); err != nil {
		return nil, err
	}
	samples := make([]Sample, len(response.Choices))
	for i, choice := range response.Choices {
		samples[i] = s.sample(choice.Text, choice.FinishReason)
		// What follows a stop word must not count towards the sample's likelihood.
		end, starts := utf8.RuneCountInString(samples[i].Text), choice.Logprobs.Starts
		for j, logprob := range choice.Logprobs.Values {
			if samples[i].Thinking == "" && len(samples[i].Text) < len(choice.Text) && j < len(starts) && starts[j] >= end {
				break
			}
			samples[i].Logprobs = append(samples[i].Logprobs, logprob)
		}
	}
	return response.Usage.ofOne(samples), nil
}

func (vllm) classify(ctx context.Context, c *conn, model string, inputs [][]int) ([]indexed, error) {
	return vllmPool(ctx, c, "/classify", model, inputs)
}

func (vllm) embed(ctx context.Context, c *conn, model string, inputs [][]int) ([]indexed, error) {
	return vllmPool(ctx, c, "/v1/embeddings", model, inputs)
}

// vllmPool asks for numbers as the model gives them: before any softmax, sigmoid or scaling.
func vllmPool(ctx context.Context, c *conn, path, model string, inputs [][]int) ([]indexed, error) {
	request := struct {
		Model      string  `json:"model"`
		Inputs     [][]int `json:"input"`
		AddSpecial bool    `json:"add_special_tokens"`
		Activate   bool    `json:"use_activation"`
	}{Model: model, Inputs: inputs}
	var response struct {
		Data []struct {
			Index     int     `json:"index"`
			Logits    numbers `json:"probs"`
			Embedding numbers `json:"embedding"`
		} `json:"data"`
	}
	err := c.call(ctx, path, request, &response)
	answers := make([]indexed, len(response.Data))
	for i, d := range response.Data {
		answers[i] = indexed{d.Index, append(d.Logits, d.Embedding...)}
	}
	return answers, err
}
