// Package scorer gives texts numbers: a classifier's logits, an embedder's vectors, or
// a reward for each reply to a conversation. Whichever engine runs the model, the
// numbers are those that transformers would give.
package scorer

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

// Model is a classifier or an embedder on an engine. It is cheap to make.
// The texts that it is given stay text, whatever special tokens they spell.
type Model struct {
	Client *engine.Client
	// Scoring has only its Task for an endpoint.
	Scoring checkpoint.Scoring
	// Weights is the artifact's path, as the engine was given it. It is empty for an endpoint.
	Weights string
}

// Describe returns m.Scoring, with an endpoint's limit and number of labels. vLLM does not list their names.
func (m Model) Describe(ctx context.Context) (checkpoint.Scoring, error) {
	s, err := m.open(ctx)
	if err != nil || s.Scoring.Task != checkpoint.Classify || s.Scoring.Labels != nil {
		return s.Scoring, err
	}
	logits, err := m.Classify(ctx, []string{"Hello."}, engine.Live)
	if err != nil {
		return s.Scoring, err
	}
	for i := range logits[0] {
		s.Scoring.Labels = append(s.Scoring.Labels, checkpoint.UnnamedLabel(i))
	}
	return s.Scoring, nil
}

// Classify returns the logits of each text, of which it reads only the start if it is too long.
func (m Model) Classify(ctx context.Context, texts []string, p engine.Priority) ([][]float64, error) {
	s, ids, err := m.read(ctx, texts)
	if err != nil {
		return nil, err
	}
	return s.classify(ctx, ids, p)
}

// ClassifyWindows reads all of each text, in overlapping windows, and returns logits by text and then by window.
func (m Model) ClassifyWindows(ctx context.Context, texts []string, p engine.Priority) ([][][]float64, error) {
	s, ids, err := m.read(ctx, texts)
	if err != nil {
		return nil, err
	}
	var all [][]int
	starts := []int{0}
	for _, text := range ids {
		all = append(all, windows(text, s.room())...)
		starts = append(starts, len(all))
	}
	logits, err := s.classify(ctx, all, p)
	if err != nil {
		return nil, err
	}
	byText := make([][][]float64, len(texts))
	for i := range byText {
		byText[i] = logits[starts[i]:starts[i+1]:starts[i+1]]
	}
	return byText, nil
}

// Embed returns a vector of unit length for each text, of which it reads only the start if it is too long.
func (m Model) Embed(ctx context.Context, texts []string, p engine.Priority) ([][]float32, error) {
	s, ids, err := m.read(ctx, texts)
	if err != nil {
		return nil, err
	}
	vectors, err := s.run(ctx, ids, p, m.Client.Embed)
	if err != nil {
		return nil, err
	}
	units := make([][]float32, len(vectors))
	for i, vector := range vectors {
		length := max(floats.Norm(vector, 2), math.SmallestNonzeroFloat64)
		units[i] = make([]float32, len(vector))
		for j, x := range vector {
			units[i][j] = float32(x / length)
		}
	}
	return units, nil
}

func (m Model) read(ctx context.Context, texts []string) (session, [][]int, error) {
	s, err := m.open(ctx)
	if err != nil {
		return s, nil, err
	}
	ids, err := s.encodeAll(ctx, texts)
	return s, ids, err
}

// run frames each text's tokens, and has the engine read them all.
func (s session) run(
	ctx context.Context, texts [][]int, p engine.Priority, ask func(context.Context, [][]int, engine.Priority) ([][]float64, error),
) (_ [][]float64, err error) {
	inputs := make([][]int, len(texts))
	for i, ids := range texts {
		if inputs[i], err = s.frame(ctx, ids); err != nil {
			return nil, err
		}
	}
	return ask(ctx, inputs, p)
}

func (s session) classify(ctx context.Context, texts [][]int, p engine.Priority) ([][]float64, error) {
	ask := s.Client.Classify
	if s.local {
		ask = s.Client.Embed // and the head does the rest
	}
	logits, err := s.run(ctx, texts, p, ask)
	if err != nil {
		return nil, err
	}
	for i, vector := range logits {
		if logits[i], err = s.ends.Logits(vector); err != nil {
			return nil, err
		}
		if labels := len(s.Scoring.Labels); labels > 0 && len(logits[i]) != labels {
			return nil, fault.New(fault.Unavailable, "engine_bad_answer", "the scorer gave %d logits for its %d labels", len(logits[i]), labels).
				WithHint("check that its engine serves the right model")
		}
	}
	return logits, nil
}
