package engine

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"gauntlet/internal/model/prompt"
)

// zeroWidthSpace breaks up a special token where the separator cannot be taken out again.
const zeroWidthSpace = "\u200b"

// maxWordBytes bounds the words that are remembered as checked.
const maxWordBytes = 256

// mapTexts returns the request with each text that a template may show changed. change is told which are the assistant's.
func (r Request) mapTexts(change func(text string, assistant bool) string) Request {
	r.Messages = slices.Clone(r.Messages)
	for i := range r.Messages {
		m := &r.Messages[i]
		m.Content = prompt.Content(change(string(m.Content), m.Role == prompt.Assistant))
		m.Name, m.ToolCallID, m.ToolCalls = change(m.Name, false), change(m.ToolCallID, false), slices.Clone(m.ToolCalls)
		for j := range m.ToolCalls {
			call := &m.ToolCalls[j]
			call.ID, call.Function.Name = change(call.ID, false), change(call.Function.Name, false)
			call.Function.Arguments = change(unescaped([]byte(call.Function.Arguments)), false)
		}
	}
	if r.Tools != nil {
		r.Tools = []byte(change(unescaped([]byte(r.Tools)), false))
	}
	return r
}

// unescaped spells the strings of a JSON value as an engine will read them.
func unescaped(value jsontext.Value) string {
	if bytes.Contains(value, []byte(`\u`)) || bytes.Contains(value, []byte(`\/`)) {
		value = value.Clone()
		_ = value.Format(jsontext.AllowDuplicateNames(true)) // what is not JSON stays as it is
	}
	return string(value)
}

// withSeparators returns the request with a separator in each special token that its texts spell.
// The assistant's own thinking tags are left, as templates look for them.
func (r Request) withSeparators(markers map[string]bool, with string) (_ Request, changed bool) {
	others := maps.Clone(markers)
	maps.DeleteFunc(others, func(marker string, _ bool) bool { return isThinkingTag(marker) })
	r = r.mapTexts(func(text string, assistant bool) string {
		d, among := draft{text, []span{{0, len(text)}}}, markers
		if assistant {
			among = others
		}
		separated := d.separated(among)
		if len(separated) == len(text) {
			return text
		}
		changed = true
		return strings.ReplaceAll(separated, separator, with)
	})
	return r, changed
}

// typedMarkers returns special tokens that include all that the chat spells, or nil if it spells none.
// The engine is asked only about words that look like one and that it has not been asked about.
func (c *Client) typedMarkers(ctx context.Context, p *profile, r Request) (map[string]bool, error) {
	words := r.suspectWords()
	if len(words) == 0 {
		return nil, nil
	}
	for range maxRounds {
		markers, err := c.checkWords(ctx, p, words)
		if err != nil {
			return nil, err
		}
		separated, changed := r.withSeparators(markers, separator)
		if !changed {
			return nil, nil
		}
		// Breaking up one token may lay bare another.
		rest := separated.suspectWords()
		if slices.Equal(rest, words) {
			return markers, nil
		}
		words = rest
	}
	return nil, errKeepsFinding
}

func (c *Client) checkWords(ctx context.Context, p *profile, words []string) (map[string]bool, error) {
	words = slices.DeleteFunc(slices.Clone(words), p.checked.Contains)
	if len(words) == 0 {
		return p.vocabulary.learn(nil), nil
	}
	text := strings.Join(words, "\n")
	t, err := c.tokenize(ctx, p, tokenQuery{text: text, withPieces: true})
	if err != nil {
		return nil, err
	}
	if len(t.pieces) != len(t.ids) { // the engine cannot say, so nothing is remembered
		return bracketed(strings.ReplaceAll(text, separator, "")), nil
	}
	for i, piece := range t.pieces {
		t.pieces[i] = strings.TrimSpace(piece)
	}
	markers := p.vocabulary.learn(markersAmong(t.pieces, text))
	for _, word := range words {
		if len(word) <= maxWordBytes {
			p.checked.Add(strings.Clone(word), struct{}{})
		}
	}
	return markers, nil
}

// suspectWords returns the stretches of the chat's words that have the shape of a special token.
func (r Request) suspectWords() (words []string) {
	r.mapTexts(func(text string, _ bool) string {
		for rest := text; ; {
			start := strings.IndexFunc(rest, opensMarker)
			if start < 0 {
				return text
			}
			word := rest[start:]
			if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
				word = word[:end]
			}
			rest = rest[start+len(word):]
			if word = strings.TrimRightFunc(word, func(r rune) bool { return !opensMarker(r) }); isMarker(word) {
				words = append(words, word)
			}
		}
	})
	return words
}
