package contest

import (
	"cmp"
	"hash/fnv"
	"math"
	"slices"
)

// Ballot is what the choice of a voter's next match depends on.
type Ballot struct {
	Models, Prompts int
	Votes           []Vote // everyone's so far; their lengths are not needed
	Judged          []Vote // the judge's, if any: they say which models to start with
	// Skip reports a match that is not to be shown, such as a forfeit. It may be nil.
	Skip func(Match) bool
}

// Next returns the match on which this voter's vote matters most, and false once they have voted on all. The models are a close pair
// with a leader in it. The prompt is one with the fewest votes on that pair, whatever its result, so the choice biases no win rate.
func (b Ballot) Next(voter string) (Match, bool) {
	votes, voted, seen := map[Match]int{}, map[Match]bool{}, map[int]bool{}
	for _, v := range b.Votes {
		votes[v.Match]++
		if v.Voter == voter {
			voted[v.Match], seen[v.Prompt] = true, true
		}
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(voter)) // it cannot fail
	order := shuffled(b.Prompts, hash.Sum64())
	for _, p := range b.pairsByNeed() {
		cost := func(prompt int) int {
			if seen[prompt] {
				return 2*votes[Match{prompt, p.a, p.b}] + 1
			}
			return 2 * votes[Match{prompt, p.a, p.b}]
		}
		prompts := slices.Clone(order)
		slices.SortStableFunc(prompts, func(x, y int) int { return cost(x) - cost(y) })
		for _, prompt := range prompts {
			if m := (Match{prompt, p.a, p.b}); !voted[m] && (b.Skip == nil || !b.Skip(m)) {
				return m, true
			}
		}
	}
	return Match{}, false
}

// pairsByNeed keeps some votes for every pair, since an early lead may be luck and the judge may be wrong.
func (b Ballot) pairsByNeed() []pair {
	strength, guess := strengths(b.Models, b.Votes), strengths(b.Models, b.Judged)
	trust := float64(len(b.Votes)) / float64(len(b.Votes)+10*b.Models)
	for m := range strength {
		strength[m] = trust*strength[m] + (1-trust)*guess[m]
	}
	best := slices.Max(strength)
	count, lead := map[pair]float64{}, map[pair]float64{}
	for _, v := range b.Votes {
		count[pair{v.A, v.B}]++
		lead[pair{v.A, v.B}] += 2*v.Score - 1
	}
	pairs, need := pairsOf(b.Models), map[pair]float64{}
	for _, p := range pairs {
		contends := math.Exp(-20 * (best - max(strength[p.a], strength[p.b])))
		open := 1 / (1 + math.Pow(lead[p]*lead[p]/(count[p]+1)/16, 4)) // it falls quickly past four standard errors
		need[p] = (0.02 + contends*open) / (count[p] + 1)
	}
	slices.SortStableFunc(pairs, func(x, y pair) int { return cmp.Compare(need[y], need[x]) })
	return pairs
}
