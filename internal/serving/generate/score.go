package generate

import (
	"cmp"
	"context"

	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/scorer"
)

// Scorer returns a scorer's engine, with the formatter that suits its chat template.
// An endpoint does not show its template, and gets Pygmalion.
func (g Generator) Scorer(ctx context.Context, s model.Scorer) (scorer.Model, prompt.Formatter, error) {
	if s.Endpoint != nil {
		client, err := g.Fleet.Endpoint(*s.Endpoint)
		return scorer.Model{Client: client, Scoring: checkpoint.Scoring{Task: checkpoint.Classify}}, prompt.Presets()[0].Formatter, err
	}
	l, err := lease.OfScorer(ctx, g.DB.Queries, s)
	if err != nil {
		return scorer.Model{}, prompt.Formatter{}, err
	}
	client, err := l.Engine(ctx, g.Fleet)
	running := scorer.Model{Client: client, Scoring: *l.Weights.Scoring}
	if err == nil && l.Dialect == engine.LlamaCpp { // which leaves the head to us
		running.Weights, err = g.Fleet.Weights(ctx, l.Artifact)
	}
	return running, *l.Recipe.Formatter, err
}

// Score gives each reply to a conversation its reward, in one batch. formatter may be nil.
func (g Generator) Score(ctx context.Context, s model.Scorer, formatter *prompt.Formatter, c prompt.Conversation, replies []string, p engine.Priority) ([]float64, error) {
	running, suited, err := g.Scorer(ctx, s)
	if err != nil {
		return nil, err
	}
	if s.Learned == 0 {
		return running.Reward(ctx, c, *cmp.Or(formatter, &suited), replies, p)
	}
	learned, err := scorer.GetLearned(ctx, g.DB.Queries, s.Learned)
	if err != nil {
		return nil, err
	}
	return learned.Score(ctx, running, c, replies, p)
}
