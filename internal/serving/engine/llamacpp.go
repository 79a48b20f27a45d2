package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
)

// llamaCpp speaks to llama-server.
type llamaCpp struct{}

const (
	// utf8Grammar allows any text. llama-server fails a whole request if one sample is not UTF-8.
	utf8Grammar = `root ::= [\x01-\uD7FF\uE000-\U0010FFFF]*`
	llamaTries  = 3
)

// transientFailures are the 500s that a second try escapes: the grammar lets a few
// malformed bytes through, and an overfull cache is emptied by the failure itself.
var transientFailures = []string{"Failed to parse input", "produced output that does not match the expected", "Invalid input batch", "Context size has been exceeded"}

func (llamaCpp) describe(ctx context.Context, c *conn, model string) (Info, error) {
	var props struct {
		Slots        int    `json:"total_slots"`
		Alias        string `json:"model_alias"`
		ChatTemplate string `json:"chat_template"`
		BOS          string `json:"bos_token"`
		Can          struct {
			Tools     *bool `json:"supports_tools"`
			ToolCalls bool  `json:"supports_tool_calls"`
		} `json:"chat_template_caps"`
		Settings struct {
			ContextTokens int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	path := "/props"
	if model != "" {
		path += "?model=" + url.QueryEscape(model) // for a server that routes to several
	}
	if err := c.query(ctx, path, nil, &props); err != nil {
		return Info{}, err
	}
	return Info{
		Slots:         max(0, props.Slots),
		ContextTokens: max(0, props.Settings.ContextTokens),
		ChatTemplate:  props.ChatTemplate,
		Model:         cmp.Or(model, props.Alias),
		bos:           props.BOS,
		noTools:       props.Can.Tools != nil && !*props.Can.Tools && !props.Can.ToolCalls,
	}, nil
}

// capacity takes the context to be shared by all slots. The server does not say
// whether it is, and the mistake that way round only costs some concurrency.
func (llamaCpp) capacity(info Info) capacity {
	if info.Slots == 0 {
		return unstatedCapacity
	}
	return capacity{slots: info.Slots, tokens: max(info.ContextTokens, info.CacheTokens)}
}

func (llamaCpp) tokenize(ctx context.Context, c *conn, model string, q tokenQuery) (tokenized, error) {
	request := struct {
		Model        string `json:"model,omitempty"`
		Content      string `json:"content"`
		AddSpecial   bool   `json:"add_special"`
		ParseSpecial bool   `json:"parse_special"`
		WithPieces   bool   `json:"with_pieces"`
	}{model, q.text, q.addSpecial, !q.plain, q.withPieces}
	if !q.withPieces {
		var response struct{ Tokens []int }
		err := c.query(ctx, "/tokenize", request, &response)
		return tokenized{ids: response.Tokens}, err
	}
	var response struct{ Tokens []llamaToken }
	err := c.query(ctx, "/tokenize", request, &response)
	var t tokenized
	for _, token := range response.Tokens {
		if t.ids = append(t.ids, token.ID); token.Piece != nil {
			piece, _ := token.Piece.(string) // one that is not UTF-8 is a list of bytes, and no special token
			t.pieces = append(t.pieces, piece)
		}
	}
	return t, err
}

// llamaToken is an id with its spelling, or a bare id from a server that cannot spell tokens.
type llamaToken struct {
	ID    int
	Piece any
}

func (t *llamaToken) UnmarshalJSON(data []byte) error {
	type object llamaToken
	if data[0] == '{' {
		return json.Unmarshal(data, (*object)(t))
	}
	return json.Unmarshal(data, &t.ID)
}

type llamaRequest struct {
	sampling
	streaming
	Model           string   `json:"model,omitempty"`
	N               int      `json:"n"`
	MaxTokens       int      `json:"max_tokens"`
	Stop            []string `json:"stop,omitempty"`
	PreservedTokens []string `json:"preserved_tokens,omitempty"`
	Logprobs        int      `json:"n_probs"`
	Grammar         string   `json:"grammar"`
	CachePrompt     bool     `json:"cache_prompt"`
	Prompt          []int    `json:"prompt"`
}

func (llamaCpp) complete(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error) {
	request := llamaRequest{
		sampling: r.sampling(LlamaCpp), streaming: r.streaming(), Model: model, Prompt: r.Prompt, N: r.N, MaxTokens: r.MaxTokens,
		Stop: essential(slices.Concat(s.sent(unlimited), s.markers)), PreservedTokens: s.markers,
		Grammar: utf8Grammar, CachePrompt: true,
	}
	if r.Logprobs {
		request.Logprobs = 1
	}
	return c.llamaSamples(ctx, "/v1/completions", request, r, s)
}

// llamaSamples tries again after a transient failure, unless some of the answer has been passed on.
func (c *conn) llamaSamples(ctx context.Context, path string, request any, r Request, s stops) ([]Sample, error) {
	var a *answer
	unseen := func(err error) bool { return isTransient(err) && (a == nil || a.passed.Text+a.passed.Thinking == "") }
	err := retry.Do(ctx, retry.Policy{Tries: llamaTries, Retryable: unseen}, func() (err error) {
		a, err = c.generate(ctx, path, request, r, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	return a.samples(), nil
}

func isTransient(err error) bool {
	return fault.Is(err, codeFailed) &&
		slices.ContainsFunc(transientFailures, func(said string) bool { return strings.Contains(fault.From(err).Quote, said) })
}

func (llamaCpp) classify(context.Context, *conn, string, [][]int) ([]indexed, error) {
	return nil, fault.New(fault.Invalid, "engine_mismatch", "llama-server has no /classify").
		WithHint("name the classifier's repo, or an endpoint that speaks vLLM's dialect")
}

func (llamaCpp) embed(ctx context.Context, c *conn, model string, inputs [][]int) ([]indexed, error) {
	const unscaled = -1
	request := struct {
		Model  string  `json:"model,omitempty"`
		Inputs [][]int `json:"content"`
		Norm   int     `json:"embd_normalize"`
	}{model, inputs, unscaled}
	var response []struct {
		Index   int        `json:"index"`
		Vectors [1]numbers `json:"embedding"`
	}
	err := c.call(ctx, "/embedding", request, &response)
	answers := make([]indexed, len(response))
	for i, r := range response {
		answers[i] = indexed{r.Index, r.Vectors[0]}
	}
	return answers, err
}
