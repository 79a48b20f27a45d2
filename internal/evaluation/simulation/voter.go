package simulation

import (
	"math"
	"math/rand/v2"

	"gauntlet/internal/evaluation/trial"
)

// voter is a made-up person who has a battle in front of them. Voters follow
// Thurstone's model: they pick the side whose strength, plus their lasting taste
// for it, plus a passing whim, is greater. Taste and whim together are a standard
// normal, so a taste changes who votes for whom and leaves win rates as they are.
type voter struct {
	left, right *contestant
	champion    *contestant // when the battle was drawn

	cast    int
	tastes  []float64     // by contestant id
	counted []trial.Voter // by contestant id, in its current trial
}

// strengthFor is the lead in strength that gives a win rate, and winRateOf is its inverse.
func strengthFor(winRate float64) float64 { return math.Sqrt2 * math.Erfinv(2*winRate-1) }
func winRateOf(strength float64) float64  { return (1 + math.Erf(strength/math.Sqrt2)) / 2 }

// arrive makes v a new person.
func (v *voter) arrive(r *rand.Rand, taste float64) {
	v.cast = 0
	clear(v.counted)
	if taste > 0 {
		for i := range v.tastes {
			v.tastes[i] = math.Sqrt(taste/2) * r.NormFloat64()
		}
	}
}

// vote returns how a fares against b.
func (v *voter) vote(r *rand.Rand, s *Scenario, a, b *contestant) trial.Outcome {
	v.cast++
	if s.Ties > 0 && r.Float64() < s.Ties {
		return trial.Tie
	}
	whim := math.Sqrt(1-s.Taste) * r.NormFloat64()
	if a.strength+v.tastes[a.id]+whim > b.strength+v.tastes[b.id] {
		return trial.Win
	}
	return trial.Loss
}
