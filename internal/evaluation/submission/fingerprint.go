package submission

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// Fingerprint covers all that shapes the submission's replies: its weights or endpoint, format, sampling
// and reward model. Names and owners are left out, so it is the same for a copy, on any server.
// It is final once the submission is past its Templater. An imported name has none.
func (s Submission) Fingerprint() string {
	if s.Kind == Imported {
		return ""
	}
	parts := []any{s.Recipe.Weights}
	for _, m := range s.Speakers() {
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
