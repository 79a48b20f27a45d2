package contest

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var scale = flag.Int("scale", 1, "how many times as many simulated comparisons to run")

// A crowd votes on two models. Its effects are uniform and add to the first model's chance, so that its true win rate is known.
type crowd struct {
	rate, ties               float64
	prompts, voters, votes   int
	promptEffect, voterTaste float64
}

func draw(r *rand.Rand, rate, ties float64) float64 {
	switch u := r.Float64(); {
	case u < ties:
		return 0.5
	case u < rate+ties/2:
		return 1
	}
	return 0
}

func (c crowd) vote(r *rand.Rand) (votes []Vote) {
	effects := func(n int, size float64) (all []float64) {
		for range n {
			all = append(all, size*(2*r.Float64()-1))
		}
		return all
	}
	prompts, voters := effects(c.prompts, c.promptEffect), effects(max(1, c.voters), c.voterTaste)
	for i := range max(c.votes, c.prompts) {
		voter := r.IntN(len(voters))
		score := draw(r, c.rate+prompts[i%c.prompts]+voters[voter], c.ties)
		votes = append(votes, Vote{Match: Match{i % c.prompts, 0, 1}, Voter: string(rune('a' + voter)), Score: score})
	}
	return votes
}

// wantShare allows three standard errors of the simulation itself beyond the bounds.
func wantShare(t *testing.T, name string, runs int, low, high float64, happens func(*rand.Rand) bool) {
	t.Helper()
	r, share := rand.New(rand.NewPCG(1, 2)), 0.0
	runs *= *scale
	for range runs {
		share += oneIf(happens(r)) / float64(runs)
	}
	t.Logf("%s: %.1f%% of %d", name, 100*share, runs)
	if noise := func(p float64) float64 { return 3*math.Sqrt(p*(1-p)/float64(runs)) + 1e-9 }; share < low-noise(low) || share > high+noise(high) {
		t.Errorf("%s: got %.3f, want %v to %v", name, share, low, high)
	}
}

func TestIntervalsCoverTheTrueRate(t *testing.T) {
	t.Parallel()
	for _, c := range []crowd{
		{rate: 0.6, ties: 0.2, prompts: 20},
		{rate: 0.5, ties: 0.6, prompts: 50},
		{rate: 0.9, ties: 0.1, prompts: 100},
		{rate: 0.55, ties: 0.3, prompts: 500},
		{rate: 0.55, ties: 0.2, prompts: 30, voters: 20, votes: 300, promptEffect: 0.3},
		{rate: 0.55, ties: 0.2, prompts: 300, voters: 20, votes: 300, voterTaste: 0.3},
		{rate: 0.5, ties: 0.2, prompts: 50, voters: 15, votes: 300, promptEffect: 0.2, voterTaste: 0.2},
		{rate: 0.5, ties: 0.2, prompts: 100, voters: 5, votes: 200, promptEffect: 0.2, voterTaste: 0.2},
	} {
		wantShare(t, fmt.Sprintf("%+v", c), 600, 0.94, 0.96, c.covered)
	}
	// An interval is never narrower than for independent votes, so it errs wide for a few voters who are all alike.
	wantShare(t, "10 voters with one taste", 600, 0.95, 0.98, crowd{rate: 0.6, ties: 0.2, prompts: 100, voters: 10, votes: 100}.covered)
}

func (c crowd) covered(r *rand.Rand) bool {
	got := tallyOf(Field{}.observe(c.vote(r))).rate()
	return got.Lower <= c.rate && c.rate <= got.Upper
}

func TestControlledIntervalsCoverTheRateAtEqualLength(t *testing.T) {
	t.Parallel()
	wantShare(t, "a lean toward a longer model", 600, 0.94, 0.96, func(r *rand.Rand) bool {
		var votes []Vote
		for p := range 200 {
			a, b := 150+r.IntN(600), 100+r.IntN(400)
			votes = append(votes, Vote{Match: Match{p, 0, 1}, Score: draw(r, sigmoid(2*longer(a, b)), 0.15), LengthA: a, LengthB: b})
		}
		got := Field{Models: 2, Votes: votes}.Standings().Pairs[0].Controlled
		return got.Lower <= 0.5 && 0.5 <= got.Upper
	})
}

// race has a judge with no ties choose between models of these strengths, in logits.
func race(r *rand.Rand, strength []float64, prompts, budget int) Field {
	f, rounds := Field{Models: len(strength), Prompts: prompts}, NewRace(len(strength), prompts, budget)
	for round := rounds.Next(); len(round) > 0; round = rounds.Next() {
		for _, m := range round {
			rounds.Record(m, draw(r, sigmoid(strength[m.A]-strength[m.B]), 0))
		}
	}
	f.Votes, f.Dropped = rounds.votes, NewRace(len(strength), prompts, budget).Dropped(rounds.votes)
	return f
}

func TestEqualModelsSeldomGetAWinner(t *testing.T) {
	t.Parallel()
	twoBest := slices.Concat(slices.Repeat([]float64{-2}, 6), []float64{0, 0})
	for name, c := range map[string]struct {
		strength     []float64
		budget, runs int
	}{
		"2 equal": {make([]float64, 2), 0, 600}, "3 equal": {make([]float64, 3), 0, 200},
		"8 equal in a race": {make([]float64, 8), 600, 100}, "2 equal ahead of 6 in a race": {twoBest, 600, 100},
	} {
		wantShare(t, name+", a winner", c.runs, 0, 0.05, func(r *rand.Rand) bool {
			_, named := race(r, c.strength, 200, c.budget).Standings().Winner()
			return named
		})
	}
	wantShare(t, "8 equal in a race, any better", 100, 0, 0.05, func(r *rand.Rand) bool {
		return slices.Contains(race(r, make([]float64, 8), 200, 600).Standings().Verdicts, Better)
	})
}

func TestPeopleSeldomNameAnEqualHoweverOftenOneLooks(t *testing.T) {
	t.Parallel()
	for _, c := range []crowd{{rate: 0.5, prompts: 300}, {rate: 0.5, ties: 0.2, prompts: 100, voters: 5, votes: 300, promptEffect: 0.2, voterTaste: 0.2}} {
		wantShare(t, fmt.Sprintf("%+v", c), 100, 0, 0.05, func(r *rand.Rand) bool {
			f := Field{Prompts: c.prompts, People: true}
			for all, n := f.observe(c.vote(r)), 5; n <= len(all); n += 5 + n/10 {
				if got := tallyOf(all[:n]); f.test(2).beats(got) || f.test(2).beats(got.mirror()) {
					return true
				}
			}
			return false
		})
	}
}

func TestARacePicksWellFromSixteenInFewVotes(t *testing.T) {
	t.Parallel()
	wantShare(t, "within 0.02 of the best", 150, 0.9, 1, func(r *rand.Rand) bool {
		strength := make([]float64, 16)
		for m := range strength {
			strength[m] = 0.25 * r.NormFloat64()
		}
		f := race(r, strength, 1000, 0)
		if len(f.Votes) > 2500 {
			t.Fatalf("it took %d votes", len(f.Votes))
		}
		return sigmoid(slices.Max(strength)-strength[f.Standings().Running[0]]) <= 0.52
	})
	wantShare(t, "a model that wins 70% is named", 30, 0.9, 1, func(r *rand.Rand) bool {
		strength := make([]float64, 16)
		strength[9] = 0.85
		s := race(r, strength, 1000, 0).Standings()
		return slices.Equal(s.Running, []int{9}) && s.Verdicts[9] == Better
	})
}
