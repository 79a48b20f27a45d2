// Package contest is the statistics of a comparison: which pairs to judge next, and what the results show. It is pure.
package contest

import (
	"cmp"
	"math/bits"
	"slices"
)

// Match is two models' replies to one prompt. A is below B.
type Match struct{ Prompt, A, B int }

// Without a budget, every match of up to fewModels is judged. More models get matchesPerModel each, and at least leastBudget in all.
const (
	fewModels       = 4
	matchesPerModel = 150
	leastBudget     = 2400
)

// Race decides, round by round, which matches are judged. It is deterministic: the same scores lead to the same rounds.
// If the budget is too small for every match, it is successive halving; and last, the leader meets the baseline, which is model 0.
type Race struct {
	models, budget int
	order          []int // of the prompts, since a file is often sorted by subject
	alive          []int
	rounds         int // that are left
	spent          int
	played         map[pair]int
	votes          []Vote
}

// NewRace returns a race of at most budget matches. If that is 0, it depends on the number of models.
func NewRace(models, prompts, budget int) *Race {
	r := &Race{models: models, budget: prompts * models * (models - 1) / 2, order: shuffled(prompts, 0), rounds: 1, played: map[pair]int{}}
	for m := range models {
		r.alive = append(r.alive, m)
	}
	if budget == 0 && models > fewModels {
		budget = max(leastBudget, matchesPerModel*models)
	}
	if budget > 0 && budget < r.budget {
		r.budget, r.rounds = budget, max(1, min(bits.Len(uint(models-1)), budget/(2*models)))
	}
	return r
}

// MaxMatches is the most that the race may take.
func (r *Race) MaxMatches() int { return r.budget }

// Next returns the next round, or none at the end.
func (r *Race) Next() []Match {
	for r.rounds > 0 {
		if r.spent > 0 {
			r.alive = r.ranked()[:(len(r.alive)+1)/2]
		}
		round := r.play(r.alive, r.share())
		if r.rounds--; len(round) > 0 {
			return round
		}
	}
	if leader := r.ranked()[0]; !slices.Contains(r.alive, 0) {
		return r.play([]int{0, leader}, r.budget-r.spent)
	}
	return nil
}

// Record takes A's score in a match of the latest round: 1, 0.5 or 0. A match that got no verdict is not recorded.
func (r *Race) Record(m Match, score float64) {
	r.votes = append(r.votes, Vote{Match: m, Score: score})
}

// Dropped runs the race on the votes that it led to, and returns the models that it dropped.
func (r *Race) Dropped(votes []Vote) map[int]bool {
	scores, dropped := make(map[Match]float64, len(votes)), map[int]bool{}
	for _, v := range votes {
		scores[v.Match] = v.Score
	}
	for r.rounds > 1 {
		for _, m := range r.Next() {
			if score, judged := scores[m]; judged {
				r.Record(m, score)
			}
		}
		if r.rounds > 0 {
			for _, m := range r.ranked()[(len(r.alive)+1)/2:] {
				dropped[m] = true
			}
		}
	}
	return dropped
}

func (r *Race) ranked() []int {
	strength, ranked := strengths(r.models, r.votes), slices.Clone(r.alive)
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(cmp.Compare(strength[b], strength[a]), a-b) })
	return ranked
}

// share splits the budget evenly over the rounds, and gives this one what the later ones have too few prompts for.
func (r *Race) share() int {
	left := r.budget - r.spent
	if r.rounds > 1 || !slices.Contains(r.alive, 0) {
		left -= min(r.budget/16, len(r.order))
	}
	for later := r.rounds - 1; later > 0; later-- {
		models := (len(r.alive)-1)>>later + 1
		left -= min(left/(later+1), len(r.order)*models*(models-1)/2)
	}
	return left
}

// play spreads matches evenly over the models' pairs. Each pair starts at a prompt of its own, so that all the prompts are used.
func (r *Race) play(models []int, matches int) (round []Match) {
	var pairs []pair
	for step := 1; 2*step <= len(models); step++ { // neighbours in a ring come first, so that a few matches join all the models
		for i, a := range models {
			if b := models[(i+step)%len(models)]; 2*step < len(models) || i < step {
				pairs = append(pairs, pair{min(a, b), max(a, b)})
			}
		}
	}
	for pass := 0; pass < len(r.order) && len(round) < matches; pass++ {
		for _, p := range pairs {
			if len(round) < matches && r.played[p] < len(r.order) {
				start := 7919 * (p.b*(p.b-1)/2 + p.a)
				round = append(round, Match{r.order[(start+r.played[p])%len(r.order)], p.a, p.b})
				r.played[p]++
			}
		}
	}
	r.spent += len(round)
	return round
}
