package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"gauntlet/internal/model/prompt"
)

const (
	maxProbes = 4096 // remembered at once; recipes bring new stop words for ever
	maxRounds = 4    // of calls for one prompt
)

var (
	errNoTokens     = badAnswer("to /tokenize has no tokens")
	errKeepsFinding = badAnswer("to /tokenize keeps finding special tokens in plain text")
)

// tokenQuery is a call to /tokenize.
type tokenQuery struct {
	text       string
	addSpecial bool // add what the model wants around a prompt, such as BOS
	withPieces bool
	plain      bool // recognise no special token in the text, which only llama-server can do
}

type tokenized struct {
	ids    []int
	pieces []string // each token's spelling, if it was asked for and the engine can say
}

// vocabulary is what /tokenize has shown of a model's tokens.
type vocabulary struct {
	mu      sync.Mutex
	markers map[string]bool // replaced and never changed, so readers need no lock
}

// Tokenize returns the ids of a prompt, which start with exactly one BOS if the model
// uses one. They are the engine's own ids for the whole text, except that a special
// token that user text spells, or helps to spell, is encoded as plain characters.
// That takes one call, and one more the first time that a special token is typed.
func (c *Client) Tokenize(ctx context.Context, segments prompt.Segments) ([]int, error) {
	p, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	bos, _, err := c.Frame(ctx)
	if err != nil {
		return nil, err
	}
	d := newDraft(segments)
	ids, err := c.encode(ctx, p, d)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 && strings.TrimSpace(d.text) != "" {
		return nil, errNoTokens
	}
	for len(bos) > 0 && len(ids) >= len(bos) && slices.Equal(ids[:len(bos)], bos) {
		ids = ids[len(bos):]
	}
	return slices.Concat(bos, ids), nil
}

// Encode is [Client.Tokenize] with nothing put before the text.
func (c *Client) Encode(ctx context.Context, segments prompt.Segments) ([]int, error) {
	p, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	d := newDraft(segments)
	if _, can := c.dialect.(llamaCpp); can && !d.templateMayHoldMarker() {
		t, err := c.tokenize(ctx, p, tokenQuery{text: d.text, plain: true})
		return t.ids, err
	}
	return c.encode(ctx, p, d)
}

// tokenize makes one call, and checks its answer.
func (c *Client) tokenize(ctx context.Context, p *profile, q tokenQuery) (tokenized, error) {
	t, err := c.dialect.tokenize(ctx, c.conn, p.Model, q)
	if err == nil && (t.ids == nil || slices.ContainsFunc(t.ids, func(id int) bool { return id < 0 })) {
		return tokenized{}, errNoTokens
	}
	return t, err
}

// encode tokenizes d with a separator in each special token that its user text touches,
// then takes the separators' tokens out. vLLM cannot be told to ignore special tokens,
// and tokenizing segments apart would change the tokens at their edges.
func (c *Client) encode(ctx context.Context, p *profile, d draft) ([]int, error) {
	if !d.mayHoldMarker() {
		t, err := c.tokenize(ctx, p, tokenQuery{text: d.text})
		return t.ids, err
	}
	markers := p.vocabulary.learn(nil)
	text := d.separated(markers)
	for range maxRounds {
		t, err := c.tokenize(ctx, p, tokenQuery{text: text, withPieces: true})
		if err != nil {
			return nil, err
		}
		if len(t.pieces) == len(t.ids) {
			markers = p.vocabulary.learn(markersAmong(t.pieces, d.text))
		} else {
			markers = bracketed(d.text)
		}
		if next := d.separated(markers); next != text {
			text = next
			continue
		}
		if text == d.text {
			return t.ids, nil
		}
		return c.withoutSeparators(ctx, p, t.ids)
	}
	return nil, errKeepsFinding
}

func (c *Client) withoutSeparators(ctx context.Context, p *profile, ids []int) ([]int, error) {
	plain, err := c.probe(ctx, p, tokenQuery{text: "a"})
	if err != nil {
		return nil, err
	}
	separated, err := c.probe(ctx, p, tokenQuery{text: "a" + separator})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ids, func(id int) bool { return slices.Contains(separated.ids, id) && !slices.Contains(plain.ids, id) }), nil
}

// Frame returns what the tokenizer puts around a text, which must not be changed. A model may name a BOS and not use it.
func (c *Client) Frame(ctx context.Context) (before, after []int, err error) {
	p, err := c.describe(ctx)
	if err != nil {
		return nil, nil, err
	}
	plain, err := c.probe(ctx, p, tokenQuery{text: "a"})
	if err != nil {
		return nil, nil, err
	}
	framed, err := c.probe(ctx, p, tokenQuery{text: "a", addSpecial: true})
	if err != nil {
		return nil, nil, err
	}
	start := max(0, slices.Index(framed.ids, plain.ids[0]))
	return framed.ids[:start], framed.ids[min(start+len(plain.ids), len(framed.ids)):], nil
}

// probe tokenizes a short text that does not come from a conversation, and remembers the answer.
func (c *Client) probe(ctx context.Context, p *profile, q tokenQuery) (tokenized, error) {
	if t, ok := p.probes.Get(q); ok {
		return t, nil
	}
	t, err := c.tokenize(ctx, p, q)
	if err != nil || len(t.ids) == 0 {
		return tokenized{}, cmp.Or[error](err, errNoTokens)
	}
	p.probes.Add(q, t)
	return t, nil
}

// learn returns the markers seen so far together with found.
func (v *vocabulary) learn(found map[string]bool) map[string]bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for marker := range found {
		if !v.markers[marker] {
			all := maps.Clone(found)
			maps.Copy(all, v.markers)
			v.markers = all
			break
		}
	}
	return v.markers
}
