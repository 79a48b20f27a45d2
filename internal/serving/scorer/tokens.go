package scorer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/text/unicode/norm"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/ends"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
)

// unstatedTokens is the limit for an endpoint that states none: that of BERT, the shortest in common use.
const unstatedTokens = 512

// session is a Model with all that is needed to make its inputs.
type session struct {
	Model
	// local says that Gauntlet computes the ends. Otherwise they hold only the special tokens, and the engine does the rest.
	local bool
	ends  *ends.Ends
}

func (m Model) open(ctx context.Context) (s session, err error) {
	s = session{Model: m, local: strings.HasSuffix(m.Weights, ".gguf"), ends: &ends.Ends{}}
	if s.local {
		s.ends, err = loadEnds(m.Weights)
		return s, err
	}
	info, err := m.Client.Describe(ctx)
	if err != nil {
		return s, err
	}
	served := cmp.Or(info.ContextTokens, m.Scoring.MaxTokens, unstatedTokens)
	s.Scoring.MaxTokens = min(served, cmp.Or(m.Scoring.MaxTokens, checkpoint.MaxScoredTokens))
	if s.ends.Before, s.ends.After, err = m.Client.Frame(ctx); err == nil && s.room() < 1 {
		err = fault.New(fault.Invalid, "engine_too_small", "the scorer reads only %d tokens", s.Scoring.MaxTokens).
			WithHint("give its engine a longer context")
	}
	return s, err
}

// loaded holds ends, each of a few megabytes, by the path of their weights, which never change.
var loaded, _ = lru.New[string, *ends.Ends](16)

func loadEnds(weights string) (e *ends.Ends, err error) {
	e, ok := loaded.Get(weights)
	if !ok {
		if e, err = ends.Beside(weights); err == nil {
			loaded.Add(weights, e)
		}
	}
	return e, err
}

// room is how many tokens fit between the special ones.
func (s session) room() int { return s.Scoring.MaxTokens - len(s.ends.Before) - len(s.ends.After) }

// encode returns the tokens of a text, without those that frame adds, even if a template has spelt them.
func (s session) encode(ctx context.Context, segments prompt.Segments) (ids []int, err error) {
	if s.ends.Composed {
		segments = slices.Clone(segments)
		for i := range segments {
			segments[i].Text = norm.NFC.String(segments[i].Text)
		}
	}
	if s.ends.WordPiece != nil {
		ids = s.ends.WordPiece.Encode(segments)
	} else if ids, err = s.Client.Encode(ctx, segments); err != nil {
		return nil, err
	}
	if before := s.ends.Before; len(ids) >= len(before) && slices.Equal(ids[:len(before)], before) {
		ids = ids[len(before):]
	}
	return ids, nil
}

// encodeAll returns the tokens of untrusted texts.
func (s session) encodeAll(ctx context.Context, texts []string) (all [][]int, err error) {
	all = make([][]int, len(texts))
	for i, text := range texts {
		if all[i], err = s.encode(ctx, prompt.Segments{{Text: strings.ToValidUTF8(text, "\uFFFD"), User: true}}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// frame makes the model's input of as many of the first tokens as fit.
func (s session) frame(ctx context.Context, ids []int) ([]int, error) {
	input := slices.Concat(s.ends.Before, ids[:min(len(ids), s.room())], s.ends.After)
	// Transformers scores the last token that is not padding, and no token sees those after it.
	for pad := s.Scoring.Padding; pad != nil && len(input) > 1 && input[len(input)-1] == *pad; {
		input = input[:len(input)-1]
	}
	if len(input) == 0 { // which has no last token to score
		return s.encode(ctx, prompt.Segments{{Text: " "}})
	}
	return input, nil
}

// windows cuts ids into as few runs of at most size as overlap by a quarter or more, so that each phrase is whole in one.
func windows(ids []int, size int) [][]int {
	spare, stride := len(ids)-size, size-size/4
	if spare <= 0 {
		return [][]int{ids}
	}
	steps := (spare + stride - 1) / stride
	runs := make([][]int, steps+1)
	for i := range runs {
		runs[i] = ids[i*spare/steps:][:size]
	}
	return runs
}
