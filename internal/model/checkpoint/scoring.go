package checkpoint

import (
	"strconv"

	"gauntlet/internal/platform/fault"
)

// Task is what an engine does with a model.
type Task string

// The tasks. A model that classifies or embeds is a scorer.
const (
	Generate Task = ""
	Classify Task = "classify"
	Embed    Task = "embed"
)

// Pooling is how the states of a text's tokens become one vector. Its values are llama-server's.
type Pooling string

// The poolings.
const (
	FirstToken Pooling = "cls"
	LastToken  Pooling = "last"
	MeanToken  Pooling = "mean"
)

// Scoring is what the runtime and the client must know of a scorer.
type Scoring struct {
	Task Task `json:"task"`
	// Labels name a classifier's logits.
	Labels []string `json:"labels,omitempty"`
	// MultiLabel says that each logit stands alone, for a sigmoid, and not among the others, for a softmax.
	MultiLabel bool `json:"multi_label,omitempty"`
	// MaxTokens is the most that the scorer reads of a text, its special tokens included.
	MaxTokens int     `json:"max_tokens,omitempty"`
	Pooling   Pooling `json:"pooling,omitempty"`
	// Padding is the token that [LastToken] passes over at the end of a text, if the model has one.
	Padding *int `json:"padding,omitempty"`
	// TokenTypes says that the model marks the second text of a pair, which no engine is told to do.
	TokenTypes bool `json:"token_types,omitempty"`
}

// UnnamedLabel returns what transformers calls a logit that has no name.
func UnnamedLabel(index int) string { return "LABEL_" + strconv.Itoa(index) }

// CheckReward returns a fault unless the scorer gives a text one number: its only logit, or the second less the first.
func (s Scoring) CheckReward() error {
	const hint = "name a sequence-classification model with one label or two"
	switch {
	case s.Task != Classify:
		return fault.New(fault.Invalid, "not_a_reward_model", "the reward model is not a classifier").WithHint(hint)
	case len(s.Labels) > 2:
		return fault.New(fault.Invalid, "not_a_reward_model", "the reward model has %d labels, and so no one score", len(s.Labels)).WithHint(hint)
	}
	return nil
}
