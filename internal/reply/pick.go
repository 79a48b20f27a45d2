package reply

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

// beats puts any text before none, then any reward before none, then the higher reward first.
func (c Candidate) beats(other Candidate) bool {
	switch {
	case c.Text == "" || other.Text == "":
		return c.Text != ""
	case c.Reward == nil || other.Reward == nil:
		return c.Reward != nil
	default:
		return *c.Reward > *other.Reward
	}
}
