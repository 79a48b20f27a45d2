package enginetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// completion is what both dialects' completion requests have in common.
type completion struct {
	Prompt    []int    `json:"prompt"`
	N         int      `json:"n"`
	MaxTokens int      `json:"max_tokens"`
	Stop      []string `json:"stop"`
	Stream    bool     `json:"stream"`

	stopIDs   []int    // end a sample, as EOS does
	preserved []string // the special tokens that show in the text; others are skipped
}

// sample is a generated text, with the character at which each of its tokens starts.
type sample struct {
	text         string
	finishReason string
	starts       []int
	logprob      float64
}

// generate asks the test for its answer and plays that out. For a failure or a stream it answers w and returns nil.
func (s *Server) generate(w http.ResponseWriter, r *http.Request, c completion, body []byte) []sample {
	c.N = max(c.N, 1)
	switch {
	case slices.ContainsFunc(c.Prompt, func(id int) bool { return id < 0 }):
		fail(w, http.StatusBadRequest, "the prompt has invalid tokens")
		return nil
	case len(c.Prompt)+c.MaxTokens > ContextTokens:
		fail(w, http.StatusBadRequest, "the request exceeds the context")
		return nil
	}
	var answer Answer
	if sweep := len(c.Prompt) == 1 && c.MaxTokens == 1; !sweep { // the client's housekeeping is no reply
		text := strings.TrimPrefix(decode(c.Prompt), specials[bos])
		answer = (*s.reply.Load())(Call{Context: r.Context(), Prompt: text, Tokens: c.Prompt, N: c.N, Body: body})
	}
	if answer.failed(w) {
		return nil
	}
	samples := make([]sample, c.N)
	for i := range samples {
		samples[i] = c.play(cycle(answer.Texts, i, DefaultText))
		samples[i].logprob = cycle(answer.Logprobs, i, -1)
	}
	if c.Stream {
		stream(w, samples, answer.Between)
		return nil
	}
	return samples
}

// failed answers w with a's failure, if it is one.
func (a Answer) failed(w http.ResponseWriter) bool {
	if a.Status == 0 || a.Status == http.StatusOK {
		return false
	}
	fail(w, a.Status, cmp.Or(a.Message, http.StatusText(a.Status)))
	return true
}

func send(w http.ResponseWriter, event object) {
	encoded, _ := json.Marshal(event)
	fmt.Fprintf(w, "data: %s\n\n", encoded)
	_ = http.NewResponseController(w).Flush() // the client may have gone
}

// stream sends the samples a character at a time.
func stream(w http.ResponseWriter, samples []sample, between func()) {
	for i, s := range samples {
		for _, character := range s.text {
			if send(w, object{"choices": []object{{"index": i, "text": string(character)}}}); between != nil {
				between()
			}
		}
		send(w, object{"choices": []object{{"index": i, "text": "", "finish_reason": s.finishReason}}})
	}
	send(w, object{"choices": []object{}, "usage": object{"completion_tokens": len(samples[0].starts)}})
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func cycle[T any](values []T, i int, otherwise T) T {
	if len(values) == 0 {
		return otherwise
	}
	return values[i%len(values)]
}

// play emits text token by token until something stops it.
func (c completion) play(text string) sample {
	s := sample{finishReason: "stop"}
	for i, id := range encode(text, false) {
		if i == c.MaxTokens {
			s.finishReason = "length"
			break
		}
		if id == eos || slices.Contains(c.stopIDs, id) {
			break
		}
		s.starts = append(s.starts, utf8.RuneCountInString(s.text))
		if !isSpecial(id) || slices.Contains(c.preserved, piece(id)) {
			s.text += piece(id)
		}
		for _, word := range c.Stop {
			if before, _, found := strings.Cut(s.text, word); found {
				s.text = before
				return s
			}
		}
	}
	return s
}
