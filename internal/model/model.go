// Package model is what a rating belongs to: a resolved recipe, with the weights and the reward
// model that it was pinned to. The packages below it read recipes, render prompts and build weights.
package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
)

// Model is all that shapes a reply. The pipeline fills in what the recipe leaves open, once; after that it never changes.
type Model struct {
	Recipe   recipe.Recipe `json:"recipe"` // with its defaults and, once they are known, its commit and formatter
	Artifact artifact.Key  `json:"artifact"`
	Reward   Scorer        `json:"reward"` // that picks the best of several samples
}

// Weights is what the Uploader learned of a model's files.
type Weights struct {
	checkpoint.Facts
	checkpoint.Sizes
	// Origin is where the weights are built from: the recipe's repo, or a quantized copy of it.
	Origin checkpoint.Origin `json:"origin"`
	// Scoring is how a scorer's output is read.
	Scoring *checkpoint.Scoring `json:"scoring,omitempty"`
	Parsers Parsers             `json:"parsers,omitzero"`
}

// Parsers name what vLLM reads a model's tool calls and thinking with. Either may be empty.
type Parsers struct {
	Tools     string `json:"tools,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
}

// Scorer is a reward model, a judge or an embedder, as whoever uses it remembers it.
type Scorer struct {
	recipe.Scorer
	// Runner is nil unless Gauntlet runs a model for it, and until that has been pinned.
	Runner *Runner `json:"runner,omitempty"`
}

// Runner is a scorer's pinned model, and the id of its lease. All who want the same model at one site share it.
type Runner struct {
	ID     string          `json:"id"`
	Task   checkpoint.Task `json:"task"`
	Repo   string          `json:"repo"`
	Commit string          `json:"commit"`
	Site   string          `json:"site"`
}

// NeedsScorer reports whether s is more than the built-in likelihood.
func (s Scorer) NeedsScorer() bool { return s.Scorer != recipe.Scorer{} }

// Fingerprint covers the weights or endpoint, format, sampling and reward of one model, or of a blend's
// members and their shares. Names and owners are left out, so it is the same for a copy, on any server.
func Fingerprint(shares []float64, models ...Model) string {
	parts := []any{shares}
	for _, m := range models {
		r := m.Recipe
		params := r.GenerationParams
		params.StoppingWords = slices.Sorted(slices.Values(params.StoppingWords))
		var weights any = m.Artifact
		if r.Endpoint != nil {
			weights = r.Endpoint.Pin
		}
		parts = append(parts, weights, params, r.Formatter, m.Reward.Scorer, r.RewardFormatter)
	}
	encoded, _ := json.Marshal(parts) // it holds only strings and checked numbers
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}
