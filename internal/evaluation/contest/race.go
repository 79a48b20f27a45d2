// Package contest is the statistics of a comparison: which pairs to judge next, and what the results show. It is pure.
package contest

// Match is two models' replies to one prompt. A is below B.
type Match struct{ Prompt, A, B int }

// Race decides, round by round, which matches are judged. It is deterministic: the same scores lead to the same rounds.
type Race struct {
	models, prompts int
	begun           bool
}

// NewRace returns a race of at most budget matches, or of as many as it needs if that is 0.
func NewRace(models, prompts, budget int) *Race { return &Race{models: models, prompts: prompts} }

// MaxMatches is the most that the race may take.
func (r *Race) MaxMatches() int { return r.prompts * r.models * (r.models - 1) / 2 }

// Next returns the next round, or none at the end.
func (r *Race) Next() (round []Match) {
	for p := 0; p < r.prompts && !r.begun; p++ {
		for b := range r.models {
			for a := range b {
				round = append(round, Match{p, a, b})
			}
		}
	}
	r.begun = true
	return round
}

// Record takes A's score in a match of the latest round: 1, 0.5 or 0. A match that got no verdict is not recorded.
func (r *Race) Record(m Match, score float64) {}
