package reply

import (
	"context"
	"math"
	"slices"

	"gauntlet/internal/platform/fault"
)

// score gives the candidates their rewards, all or none. Each text is scored once, however often it was sampled.
func (r Request) score(ctx context.Context, candidates []Candidate) error {
	var texts []string
	for _, c := range candidates {
		if c.Text != "" && !slices.Contains(texts, c.Text) {
			texts = append(texts, c.Text)
		}
	}
	if texts == nil {
		return nil
	}
	if r.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.Timeout/2, fault.New(fault.Unavailable, "scorer_timeout", "it did not answer within %s", r.Timeout/2))
		defer cancel()
	}
	rewards, err := r.Reward(ctx, texts)
	if err != nil {
		return err
	}
	if len(rewards) != len(texts) || slices.ContainsFunc(rewards, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }) {
		return fault.New(fault.Unavailable, "scorer_bad_answer", "it did not give each reply a number")
	}
	for i, c := range candidates {
		if at := slices.Index(texts, c.Text); at >= 0 {
			candidates[i].Reward = &rewards[at]
		}
	}
	return nil
}

// likelihood is the built-in scorer: the mean log-probability of a sample's tokens, or nil if it has none.
func likelihood(logprobs []float64) *float64 {
	if len(logprobs) == 0 {
		return nil
	}
	mean := 0.0
	for _, logprob := range logprobs {
		mean += logprob / float64(len(logprobs))
	}
	return &mean
}

// pick returns the index of the best candidate, the first among equals.
func pick(candidates []Candidate) int {
	best := 0
	for i, c := range candidates {
		if c.beats(candidates[best]) {
			best = i
		}
	}
	return best
}

func (c Candidate) blank() bool { return c.Text == "" && !c.calls }

// beats puts any answer before none, then any reward before none, then the higher reward first. A reward
// cannot weigh a tool call against a text, so the first answer decides which of them the reply is.
func (c Candidate) beats(other Candidate) bool {
	switch {
	case c.blank() || other.blank():
		return !c.blank()
	case c.calls != other.calls:
		return false
	case c.Reward == nil || other.Reward == nil:
		return c.Reward != nil
	default:
		return *c.Reward > *other.Reward
	}
}
