package trial

import "math"

// An alternative is one way in which a win rate may exceed the rate under test.
type alternative struct {
	weight float64
	shift  float64 // in log odds
}

// mixture weighs the likelihood ratios of a few alternatives. While the rate under test is true, its
// mean stays at 1, so by Ville's inequality it ever reaches 1/a with a chance of at most a.
type mixture [4]alternative

// mixtureFor puts most weight at the margin, and the rest on larger gaps, which then end a trial early.
// The constants are tuned for the default rule's mean votes, which the tests compute. Any weights that sum to 1 are valid.
func mixtureFor(margin float64) mixture {
	shift := 2 * math.Atanh(2*margin)
	return mixture{{0.66, shift}, {0.16, 2.8 * shift}, {0.14, shift + 0.42}, {0.04, shift + 0.85}}
}

// cost is what each decisive vote takes from the log likelihood ratio against a rate. A win also adds the shift.
func (a alternative) cost(rate float64) float64 { return math.Log1p(rate * math.Expm1(a.shift)) }

// A test is a mixture against one win rate.
type test struct {
	mixture
	costs [len(mixture{})]float64
}

func (m mixture) against(rate float64) test {
	t := test{mixture: m}
	for i, a := range m {
		t.costs[i] = a.cost(rate)
	}
	return t
}

// evidence is how strongly so many wins in so many decisive votes speak for a higher rate.
func (t *test) evidence(wins, decisive float64) (sum float64) {
	for i, a := range t.mixture {
		sum += a.weight * math.Exp(a.shift*wins-t.costs[i]*decisive)
	}
	return sum
}

// Interval returns the win rates that the votes have not ruled out. It is a confidence sequence: the
// true rate ever lies below it, or ever above it, at most at the error rate, however often one looks.
func (r Rule) Interval(s Score) (lower, upper float64) {
	m, d := mixtureFor(r.Margin), r.designEffect(s)
	lowest := func(wins int64) float64 {
		return bisect(0, 1, func(rate float64) bool {
			t := m.against(rate)
			return t.evidence(float64(wins)/d, float64(s.decisive())/d) >= 1/r.ownErrorRate()
		})
	}
	return lowest(s.Wins), 1 - lowest(s.Losses)
}

// designEffect is how many of these votes it takes to be worth one independent vote.
func (r Rule) designEffect(s Score) float64 {
	if r.VotesPerVoter == 0 || s.LeadSquares <= s.decisive() {
		return 1
	}
	return float64(s.LeadSquares) / float64(s.decisive())
}

// bisect returns the highest point that passes, or low if none does. All points below one that passes must pass.
func bisect(low, high float64, passes func(float64) bool) float64 {
	for range 40 {
		if middle := (low + high) / 2; passes(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// sigmas is how many standard deviations above its mean a normal variable lies with this chance.
func sigmas(chance float64) float64 { return math.Sqrt2 * math.Erfcinv(2*chance) }
