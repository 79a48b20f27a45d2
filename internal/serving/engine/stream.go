package engine

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tmaxmax/go-sse"
)

const (
	// An answer of up to this many tokens is short enough to be timed by its total.
	shortAnswer = 256
	// An engine that answers within this time would spend most of it on a stream's events.
	quickAnswer = 500 * time.Millisecond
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
	if !r.stream {
		return streaming{}
	}
	return streaming{true, &streamOptions{true}}
}

// long reports whether the answer should be timed by silence, which takes a stream.
func (r Request) long() bool {
	if r.Messages == nil {
		return r.MaxTokens > shortAnswer && !r.Logprobs
	}
	return !r.Logprobs || r.Tools == nil // llama-server streams one or the other
}

// generate posts a request for r's samples, and reads them from a stream or from one document, whichever comes.
func (c *conn) generate(ctx context.Context, path string, request any, r Request, s stops) (*answer, error) {
	resp, err := c.send(ctx, path, request)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	a := &answer{conn: c, request: r, stops: s, drafts: make([]sampleDraft, r.N)}
	limited := &io.LimitedReader{R: resp.Body, N: maxResponseBytes}
	body := bufio.NewReaderSize(limited, 1)
	if first, _ := body.Peek(1); r.stream && string(first) != "{" { // some servers cannot stream
		err = a.readStream(ctx, body)
	} else {
		err = a.readWhole(ctx, resp, body)
	}
	if limited.N == 0 {
		err = errTooLarge
	}
	return a, err
}

func (a *answer) readWhole(ctx context.Context, resp *http.Response, body io.Reader) error {
	document := bytes.NewBuffer(make([]byte, 0, min(max(0, resp.ContentLength), maxErrorBytes)+bytes.MinRead))
	if _, err := document.ReadFrom(body); err != nil {
		return a.conn.broken(ctx, err)
	}
	var e event
	if err := json.Unmarshal(document.Bytes(), &e, wire); err != nil {
		return notJSON(resp.Request.URL.Path, err)
	}
	if len(e.Choices) != len(a.drafts) && !e.failed() {
		return badAnswer("has %d samples, not the %d asked for", len(e.Choices), len(a.drafts))
	}
	for i := range e.Choices {
		e.Choices[i].Index = i
	}
	return a.add(e, document.Bytes())
}

func (a *answer) readStream(ctx context.Context, body io.Reader) error {
	for message, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxResponseBytes}) {
		if err != nil && !a.ended() {
			return a.conn.broken(ctx, err)
		}
		data := []byte(strings.TrimSpace(message.Data))
		if len(data) == 0 || string(data) == "[DONE]" {
			continue
		}
		var e event
		if err := json.Unmarshal(data, &e, wire); err != nil {
			return badAnswer("has an event that is not the JSON of its dialect").WithCause(err)
		}
		if err := a.add(e, data); err != nil {
			return err
		}
		if a.request.OnText != nil {
			a.pass(a.settled())
		}
	}
	if !a.ended() {
		return badAnswer("ends before the sample does")
	}
	return nil
}

// settled returns what is sure to be in the first sample, whatever follows.
func (a *answer) settled() Sample {
	d, s := &a.drafts[0], a.stops
	text := plainText(string(d.text))
	if strings.HasPrefix(s.echo, text) {
		text = ""
	}
	thinking, text, _ := a.thinkingIn(d).split(strings.TrimPrefix(text, s.echo), false, false)
	text, _ = s.cut(text, true)
	end := len(text)
	for _, word := range s.words {
		end = min(end, unclaimed(text, word))
	}
	return Sample{Text: text[:end], Thinking: d.thought() + thinking}
}

// unclaimed returns how much of a text cannot turn out to be part of a word that starts at its end.
func unclaimed(text, word string) int {
	start := max(0, len(text)-len(word))
	for !strings.HasPrefix(word, text[start:]) {
		start++
	}
	return start
}

// pass hands on what a sample has beyond what was passed before.
func (a *answer) pass(s Sample) {
	more := func(passed *string, text string, on func(string)) {
		if rest, follows := strings.CutPrefix(text, *passed); follows && rest != "" && on != nil {
			*passed = text
			on(rest)
		}
	}
	more(&a.passed.Thinking, s.Thinking, a.request.OnThinking)
	more(&a.passed.Text, s.Text, a.request.OnText)
}
