package recipe

import (
	"cmp"
	"encoding/json"
)

// Sampling says how each token is drawn. A field that is nil or empty is not set, and so is not sent.
// The fields that Chaiverse lacks are left out of the JSON unless they are set, since fingerprints are made from it.
type Sampling struct {
	Temperature      *float64 `json:"temperature" doc:"This and the next five are null if they are left to an endpoint, or are yet to be read from the model."`
	TopP             *float64 `json:"top_p"`
	MinP             *float64 `json:"min_p"`
	TopK             *int     `json:"top_k" doc:"0 is off."`
	PresencePenalty  *float64 `json:"presence_penalty"`
	FrequencyPenalty *float64 `json:"frequency_penalty"`

	RepetitionPenalty   *float64 `json:"repetition_penalty,omitempty"`
	Seed                *int     `json:"seed,omitempty"`
	DRYMultiplier       *float64 `json:"dry_multiplier,omitempty"`
	DRYBase             *float64 `json:"dry_base,omitempty"`
	DRYAllowedLength    *int     `json:"dry_allowed_length,omitempty"`
	DRYPenaltyLastN     *int     `json:"dry_penalty_last_n,omitempty"`
	DRYSequenceBreakers []string `json:"dry_sequence_breakers,omitempty"`
	XTCProbability      *float64 `json:"xtc_probability,omitempty"`
	XTCThreshold        *float64 `json:"xtc_threshold,omitempty"`
	ReasoningEffort     string   `json:"reasoning_effort,omitempty"`
	// Extra has fields that go to the engine as they are.
	Extra map[string]json.RawMessage `json:"extra,omitempty"`
}

// DefaultTopK is Chaiverse's.
const DefaultTopK = 40

// neutral leaves the model's probabilities as they are.
func neutral() Sampling {
	return Sampling{Temperature: new(1.0), TopP: new(1.0), MinP: new(0.0), TopK: new(0), PresencePenalty: new(0.0), FrequencyPenalty: new(0.0)}
}

// Or returns s with the values of defaults for those of Chaiverse's six, and the repetition penalty, that it does not set.
func (s Sampling) Or(defaults Sampling) Sampling {
	s.Temperature, s.TopP = cmp.Or(s.Temperature, defaults.Temperature), cmp.Or(s.TopP, defaults.TopP)
	s.MinP, s.TopK = cmp.Or(s.MinP, defaults.MinP), cmp.Or(s.TopK, defaults.TopK)
	s.PresencePenalty, s.FrequencyPenalty = cmp.Or(s.PresencePenalty, defaults.PresencePenalty), cmp.Or(s.FrequencyPenalty, defaults.FrequencyPenalty)
	s.RepetitionPenalty = cmp.Or(s.RepetitionPenalty, defaults.RepetitionPenalty)
	return s
}

// Complete reports whether s sets all of Chaiverse's six, and so leaves nothing to the engine's defaults.
func (s Sampling) Complete() bool {
	return s.Temperature != nil && s.TopP != nil && s.MinP != nil && s.TopK != nil && s.PresencePenalty != nil && s.FrequencyPenalty != nil
}

// Below this temperature every sample is the same, and vLLM refuses to draw more than one.
const greedyTemperature = 1e-5

// Greedy reports whether the temperature makes every sample the same.
func (s Sampling) Greedy() bool { return s.Temperature != nil && *s.Temperature < greedyTemperature }

// Greedy is the sampling that always takes the likeliest token.
func Greedy() Sampling { return Sampling{Temperature: new(0.0), TopK: new(1)}.Or(neutral()) }
