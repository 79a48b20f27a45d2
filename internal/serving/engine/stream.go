package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/tmaxmax/go-sse"

	"gauntlet/internal/platform/fault"
)

// streaming is the part of a request that asks for text as it is made.
type streaming struct {
	Stream  bool           `json:"stream,omitempty"`
	Options *streamOptions `json:"stream_options,omitempty"`
}

type streamOptions struct {
	Usage bool `json:"include_usage"`
}

func (r Request) streaming() streaming {
	if r.OnText == nil {
		return streaming{}
	}
	return streaming{true, &streamOptions{true}}
}

type usage struct {
	Tokens int `json:"completion_tokens"`
}

// ofOne gives a lone sample its count. Engines do not agree on what the count of several means.
func (u usage) ofOne(samples []Sample) []Sample {
	if len(samples) == 1 {
		samples[0].Tokens = u.Tokens
	}
	return samples
}

// event is one of a stream's, in any dialect.
type event struct {
	Choices []struct {
		Text         string
		Delta        struct{ Content string }
		FinishReason string `json:"finish_reason"`
	}
	Usage usage
	Error json.RawMessage
}

// stream posts a request for one sample, and passes on each part of its text that no stop word can claim.
func (c *conn) stream(ctx context.Context, path string, request any, r Request, s stops) ([]Sample, error) {
	resp, err := c.send(ctx, path, request)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var text, finishReason string
	var sent, tokens int
	pass := func(safe string) {
		if len(safe) > sent {
			r.OnText(safe[sent:])
			sent = len(safe)
		}
	}
	for message, err := range sse.Read(io.LimitReader(resp.Body, maxResponseBytes), &sse.ReadConfig{MaxEventSize: maxResponseBytes}) {
		if err != nil && finishReason == "" {
			return nil, c.broken(ctx, err)
		}
		data := []byte(strings.TrimSpace(message.Data))
		if len(data) == 0 || string(data) == "[DONE]" {
			continue
		}
		var e event
		if err := json.Unmarshal(data, &e); err != nil {
			return nil, badAnswer("has an event that is not the JSON of its dialect").WithCause(err)
		}
		if len(e.Error) > len("null") {
			return nil, fault.New(fault.Unavailable, codeFailed, "the engine failed").WithQuote(c.quote(errorMessage(data))).WithHint("try again")
		}
		for _, choice := range e.Choices {
			text, finishReason = text+choice.Text+choice.Delta.Content, cmp.Or(finishReason, choice.FinishReason)
		}
		if len(text) > r.maxBytes() {
			return nil, errRunsOn
		}
		tokens = max(tokens, e.Usage.Tokens)
		pass(s.settled(text))
	}
	if finishReason == "" {
		return nil, badAnswer("ends before the sample does")
	}
	sample := s.sample(text, finishReason)
	sample.Tokens = tokens
	pass(sample.Text)
	return []Sample{sample}, nil
}

// settled returns the start of a text that is sure to be in its sample, whatever follows.
func (s stops) settled(text string) string {
	text = s.sample(text, "length").Text
	end := len(text)
	for _, word := range s.words {
		for start := max(0, len(text)-len(word)); start < end; start++ {
			if strings.HasPrefix(word, text[start:]) {
				end = start
			}
		}
	}
	return text[:end]
}
