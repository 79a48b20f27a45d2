package engine

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
)

type usage struct {
	Tokens int `json:"completion_tokens"`
	Prompt int `json:"prompt_tokens"`
}

// ofOne gives a lone sample its count. Engines do not agree on what the count of several means.
func (u usage) ofOne(samples []Sample) []Sample {
	if len(samples) == 1 {
		samples[0].Tokens = u.Tokens
	}
	return samples
}

// event is a whole answer or a part of a stream, in any dialect.
type event struct {
	Choices []struct {
		Index        int    `json:"index"`
		Text         string `json:"text"`
		Delta        part   `json:"delta"`
		Message      part   `json:"message"`
		FinishReason string `json:"finish_reason"`
		Logprobs     struct{ Content []struct{ Logprob float64 } }
	} `json:"choices"`
	Usage       usage           `json:"usage"`
	Error       json.RawMessage `json:"error"`
	Progress    json.RawMessage `json:"prompt_progress"` // llama-server is still reading the prompt
	Fingerprint string          `json:"system_fingerprint"`
}

func (e event) failed() bool { return len(e.Error) > len("null") }

// part is a message, or what an event adds to one.
type part struct {
	Content          content `json:"content"`
	Refusal          string  `json:"refusal"`
	Reasoning        content `json:"reasoning"`
	ReasoningContent content `json:"reasoning_content"`
	ToolCalls        []struct {
		Index int `json:"index"`
		prompt.ToolCall
	} `json:"tool_calls"`
}

// content is a text, or a list of blocks of text and of thinking, as Mistral sends.
type content struct{ text, thinking string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		text, _ := jsontext.AppendUnquote(nil, data) // it can only have met invalid UTF-8, which it replaces
		c.text = string(text)
		return nil
	}
	for _, block := range gjson.ParseBytes(data).Array() {
		c.text += block.Get("text").Str
		for _, thought := range block.Get("thinking").Array() {
			c.thinking += thought.Str + thought.Get("text").Str
		}
	}
	return nil
}

// answer collects the events of one request.
type answer struct {
	conn    *conn
	request Request
	stops   stops
	drafts  []sampleDraft
	usage   usage
	passed  Sample // to the request's OnText and OnThinking
}

// sampleDraft is a sample as far as it has come.
type sampleDraft struct {
	text, thinking []byte
	calls          []prompt.ToolCall
	callIndexes    []int
	callBytes      int
	logprobs       []float64
	finishReason   string
}

func (d *sampleDraft) size() int { return len(d.text) + len(d.thinking) + d.callBytes }

func (d *sampleDraft) thought() string { return strings.TrimSpace(plainText(string(d.thinking))) }

// thinkingIn allows for an engine that has already taken the thinking out of the text, and for JSON, whose strings may hold any tag.
func (a *answer) thinkingIn(d *sampleDraft) Thinking {
	switch {
	case a.request.Needs.JSON && bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("{")):
		return Untouched
	case len(d.thinking) > 0:
		return min(a.stops.thinking, Tagged)
	}
	return a.stops.thinking
}

// toolCalls returns the calls, with a custom tool's name and input back in their own field.
func (d *sampleDraft) toolCalls() []prompt.ToolCall {
	for i := range d.calls {
		if call := &d.calls[i]; call.Type == "custom" {
			call.Custom, _ = json.Marshal(map[string]string{"name": call.Function.Name, "input": call.Function.Arguments}) // text cannot fail
			call.Function = prompt.Function{}
		}
	}
	return d.calls
}

func (d *sampleDraft) add(p part) {
	d.text = append(append(d.text, p.Content.text...), p.Refusal...)
	d.thinking = append(d.thinking, cmp.Or(p.ReasoningContent.text, p.Reasoning.text, p.Content.thinking)...)
	for _, more := range p.ToolCalls {
		if custom := gjson.ParseBytes(more.Custom); custom.IsObject() { // it comes in parts, as a function does
			more.Type, more.Function = "custom", prompt.Function{Name: custom.Get("name").Str, Arguments: custom.Get("input").Str}
		}
		d.callBytes += 1 + len(more.Function.Arguments)
		// Some providers give every call the index 0, and some no id.
		i := slices.Index(d.callIndexes, more.Index)
		if i >= 0 && (more.Function.Name == "" || more.ID != "" && more.ID == d.calls[i].ID) {
			d.calls[i].Function.Arguments += more.Function.Arguments
			continue
		}
		if i >= 0 {
			d.callIndexes[i] = -1
		}
		more.ID, more.Type = cmp.Or(more.ID, rand.Text()[:9]), cmp.Or(more.Type, "function") // Mistral's templates demand 9 characters
		d.calls, d.callIndexes = append(d.calls, more.ToolCall), append(d.callIndexes, more.Index)
	}
}

func (a *answer) add(e event, data []byte) error {
	if e.failed() {
		return fault.New(fault.Unavailable, codeFailed, "the engine failed").WithQuote(a.conn.quote(errorMessage(data))).WithHint("try again")
	}
	if e.Fingerprint == ollamaFingerprint {
		if a.conn.ollama.Store(true); a.request.unchecked {
			return ErrRefit
		}
	}
	grew := e.Progress != nil
	for _, choice := range e.Choices {
		if choice.Index < 0 || choice.Index >= len(a.drafts) {
			return badAnswer("has more samples than the %d asked for", len(a.drafts))
		}
		d := &a.drafts[choice.Index]
		before := d.size()
		d.text, d.finishReason = append(d.text, choice.Text...), cmp.Or(d.finishReason, choice.FinishReason)
		d.add(choice.Delta)
		d.add(choice.Message)
		for _, token := range choice.Logprobs.Content {
			d.logprobs = append(d.logprobs, token.Logprob)
		}
		if before == 0 && d.size() > 0 && a.request.stream && a.request.OnFirstToken != nil {
			a.request.OnFirstToken()
		}
		if grew = grew || d.size() > before; d.size() > a.request.maxBytes() {
			return errRunsOn
		}
	}
	a.usage = usage{max(a.usage.Tokens, e.Usage.Tokens), max(a.usage.Prompt, e.Usage.Prompt)}
	if grew && a.request.heard != nil {
		a.request.heard()
	}
	return nil
}

func (a *answer) ended() bool {
	return !slices.ContainsFunc(a.drafts, func(d sampleDraft) bool { return d.finishReason == "" })
}

// samples returns the finished answer, and passes on the last of it.
func (a *answer) samples() []Sample {
	samples := make([]Sample, len(a.drafts))
	for i := range a.drafts {
		d, s := &a.drafts[i], a.stops
		s.thinking = a.thinkingIn(d)
		samples[i] = s.sample(strings.TrimPrefix(string(d.text), s.echo), d.finishReason)
		samples[i].Thinking = d.thought() + samples[i].Thinking
		samples[i].ToolCalls, samples[i].Logprobs, samples[i].PromptTokens = d.toolCalls(), d.logprobs, a.usage.Prompt
	}
	a.pass(samples[0])
	return a.usage.ofOne(samples)
}
