package engine

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
)

// The codes of faults that a chat may meet.
const (
	CodeTooLong     fault.Code = "context_length_exceeded"
	CodeUnsupported fault.Code = "unsupported"
)

// ChatOptions are what a chat asks for beside its messages, in OpenAI's JSON.
type ChatOptions struct {
	Tools             json.RawMessage  `json:"tools,omitempty"`
	ToolChoice        json.RawMessage  `json:"tool_choice,omitempty"`
	ParallelToolCalls json.RawMessage  `json:"parallel_tool_calls,omitempty"`
	ResponseFormat    json.RawMessage  `json:"response_format,omitempty"`
	Needs             prompt.Abilities `json:"-"`
}

// OptionsOf returns a conversation's options, less those that ask for nothing, which some servers refuse.
func OptionsOf(c prompt.Conversation) ChatOptions {
	o := ChatOptions{Needs: c.Needs()}
	unlessNull := func(value json.RawMessage) json.RawMessage {
		if string(value) == "null" {
			return nil
		}
		return value
	}
	if gjson.GetBytes(c.Tools, "0").Exists() {
		o.Tools, o.ToolChoice, o.ParallelToolCalls = c.Tools, unlessNull(c.ToolChoice), unlessNull(c.ParallelToolCalls)
	}
	if o.Needs.JSON {
		o.ResponseFormat = c.ResponseFormat
	}
	return o
}

// chatBody is what the routes that apply a chat template have in common.
type chatBody struct {
	ChatOptions
	Model            string               `json:"model,omitempty"`
	Messages         []prompt.ChatMessage `json:"messages"`
	Continue         bool                 `json:"continue_final_message,omitempty"`
	GenerationPrompt *bool                `json:"add_generation_prompt,omitzero"`
}

// chatBody is for llama-server and vLLM, which continue a last message of the assistant's when they are told to.
func (r Request) chatBody(model string) chatBody {
	body := chatBody{ChatOptions: r.ChatOptions, Model: model, Messages: r.Messages}
	if prompt.Unfinished(r.Messages) != "" {
		body.Continue, body.GenerationPrompt = true, new(false)
	} else if last := r.Messages[len(r.Messages)-1]; last.Role == prompt.Assistant && last.ToolCalls == nil && len(r.Messages) > 1 {
		body.Messages = r.Messages[:len(r.Messages)-1] // an empty one is the start of a reply
	}
	return body
}

type chatRequest struct {
	sampling
	streaming
	chatBody
	N               int      `json:"n,omitzero"`
	MaxTokens       int      `json:"max_tokens,omitzero"`
	NewMaxTokens    int      `json:"max_completion_tokens,omitzero"`
	Stop            []string `json:"stop,omitempty"`
	Logprobs        bool     `json:"logprobs,omitzero"`
	TopLogprobs     int      `json:"top_logprobs,omitzero"`
	StopTokenIDs    []int    `json:"stop_token_ids,omitempty"`   // vLLM's
	PreservedTokens []string `json:"preserved_tokens,omitempty"` // llama-server's, as are the rest
	Grammar         string   `json:"grammar,omitempty"`
	Progress        bool     `json:"return_progress,omitzero"`
}

func (r Request) chatRequest(d Dialect, model string) chatRequest {
	request := chatRequest{sampling: r.sampling(d), streaming: r.streaming(), chatBody: r.chatBody(model), MaxTokens: r.MaxTokens, Logprobs: r.Logprobs}
	if r.N > 1 {
		request.N = r.N
	}
	return request
}

const chatPath = "/v1/chat/completions"

func (vllm) chat(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error) {
	request := r.chatRequest(VLLM, model)
	request.Stop, request.StopTokenIDs = s.sent(vllmMaxStops), s.ids
	return c.samples(ctx, chatPath, request, r, s)
}

func (llamaCpp) chat(ctx context.Context, c *conn, model string, r Request, s stops) ([]Sample, error) {
	request := r.chatRequest(LlamaCpp, model)
	request.ChatOptions, request.Progress = r.forLlama(), r.stream
	request.Stop, request.PreservedTokens = essential(slices.Concat(s.sent(unlimited), s.markers)), s.markers
	if r.Tools == nil && !r.Needs.JSON {
		request.Grammar = utf8Grammar
	}
	if r.Logprobs {
		request.TopLogprobs = 1
	}
	_, s.echo, _ = Tagged.splitStart(prompt.Unfinished(r.Messages), true, false) // it repeats what it continues
	return c.llamaSamples(ctx, chatPath, request, r, s)
}

// forLlama says in other words what llama-server would ignore: a choice of tools by name, and JSON without a schema.
func (o ChatOptions) forLlama() ChatOptions {
	if choice := gjson.ParseBytes(o.ToolChoice); choice.IsObject() {
		var tools []string
		for _, tool := range gjson.ParseBytes(o.Tools).Array() {
			if tool.Get("function.name").Str == choice.Get("function.name").Str {
				tools = append(tools, tool.Raw)
			}
		}
		o.Tools, o.ToolChoice = []byte("["+strings.Join(tools, ",")+"]"), []byte(`"required"`)
	}
	if format := gjson.ParseBytes(o.ResponseFormat); o.Needs.JSON && !format.Get("schema").Exists() && !format.Get("json_schema.schema").Exists() {
		o.ResponseFormat = []byte(`{"type":"json_schema","json_schema":{"name":"object","schema":{"type":"object"}}}`)
	}
	return o
}

// samples is [conn.generate] with the answer finished.
func (c *conn) samples(ctx context.Context, path string, request any, r Request, s stops) ([]Sample, error) {
	a, err := c.generate(ctx, path, request, r, s)
	if err != nil {
		return nil, err
	}
	return a.samples(), nil
}

var (
	saysTooLong = regexp.MustCompile(`(?i)context[ _](length|size|window|limit)|(prompt|input) is too long|maximum (prompt|model) length|input token count`)
	saysCannot  = regexp.MustCompile(`(?i)support.*(tool|function|response.format|json)|(tool|function|response.format|json).*(support|requires --|unavailable)`)
	// A template refuses a chat by raising an exception, which llama-server reports as a failure of its own.
	saysTemplate = regexp.MustCompile(`(?i)jinja exception|raise_exception`)
)

// explain names what a chat was refused for, in the same way for every engine.
func (r Request) explain(err error) error {
	if err == nil || r.Messages == nil {
		return err
	}
	switch said := fault.From(err).Quote; {
	case fault.Is(err, codeRejected) && saysTooLong.MatchString(said):
		return fault.New(fault.Invalid, CodeTooLong, "the chat does not fit the model's context").WithQuote(said).
			WithHint("shorten the system prompt or the newest message, or ask for fewer tokens")
	case r.Needs != prompt.Abilities{} && saysCannot.MatchString(said):
		return Unsupported("the model cannot do what the request needs").WithQuote(said)
	case fault.Is(err, codeFailed) && saysTemplate.MatchString(said):
		return fault.New(fault.Invalid, codeRejected, "the model's chat template refuses these messages").WithQuote(said).
			WithHint("change the roles or their order as it asks")
	}
	return err
}

// Unsupported is the fault of a model that cannot call tools or write JSON.
func Unsupported(why string) *fault.Error {
	return fault.New(fault.Invalid, CodeUnsupported, "%s", why).WithHint("leave out tools and response_format, or ask another model")
}
