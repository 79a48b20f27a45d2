package simulation

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gauntlet/internal/evaluation/pairing"
	"gauntlet/internal/evaluation/trial"
)

// fate is what became of one challenger in one run.
type fate struct {
	verdict  trial.Verdict
	wrong    bool
	votes    int64 // in all of its battles, counted or not
	decisive int64 // those that were not ties
	waited   int64 // votes in the whole arena until its verdict
}

type contestant struct {
	fate
	id         int
	strength   float64
	onTrial    bool
	score, app trial.Score
}

// arena is the state of one run.
type arena struct {
	Scenario
	rand  *rand.Rand
	judge *trial.Judge

	champion    *contestant
	challengers []*contestant
	deployed    []*contestant
	field       []pairing.Contestant // deployed, as pairing sees it
	open        int                  // trials
	voters      []voter
	votes       int64
}

func newArena(s Scenario, winRates []float64, r *rand.Rand) *arena {
	a := &arena{Scenario: s, rand: r, judge: s.Rule.Judge(), open: len(winRates), voters: make([]voter, s.InFlight)}
	for id := range 1 + s.Idle + len(winRates) {
		a.deployed = append(a.deployed, &contestant{id: id})
	}
	a.champion, a.challengers = a.deployed[0], slices.Clone(a.deployed[1+s.Idle:])
	for i, c := range a.challengers {
		c.strength, c.onTrial = strengthFor(winRates[i]), true
	}
	a.refreshField()
	for i := range a.voters {
		v := &a.voters[i]
		v.tastes, v.counted = make([]float64, len(a.deployed)), make([]trial.Voter, len(a.deployed))
		v.arrive(r, s.Taste)
		a.draw(v)
	}
	return a
}

// refreshEvery is how many votes pass between looks at the context and at the counts of battles.
const refreshEvery = 1024

// play lets the voters take turns until every trial has its verdict and every battle its vote.
func (a *arena) play(ctx context.Context) ([]fate, error) {
	for turn, inFlight := 0, len(a.voters); inFlight > 0; turn++ {
		if turn == len(a.voters) {
			turn = 0
		}
		if a.votes%refreshEvery == 0 {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			a.refreshField()
		}
		v := &a.voters[turn]
		a.vote(v)
		if a.open == 0 {
			inFlight--
			continue
		}
		if v.cast == a.VotesPerVoter {
			v.arrive(a.rand, a.Taste)
		}
		a.draw(v)
	}
	fates := make([]fate, len(a.challengers))
	for i, c := range a.challengers {
		fates[i] = c.fate
	}
	return fates, nil
}

func (a *arena) refreshField() {
	a.field = a.field[:0]
	for _, c := range a.deployed {
		a.field = append(a.field, pairing.Contestant{Champion: c == a.champion, OnTrial: c.onTrial, Battles: c.votes})
	}
}

func (a *arena) draw(v *voter) {
	left, right := pairing.Draw(a.rand, a.field)
	v.left, v.right, v.champion = a.deployed[left], a.deployed[right], a.champion
}

// vote has v settle its battle. The vote counts if the trial it was drawn for is still open.
func (a *arena) vote(v *voter) {
	c, opponent := v.left, v.right
	if c == v.champion {
		c, opponent = opponent, c
	}
	outcome := v.vote(a.rand, &a.Scenario, c, opponent)
	a.votes++
	c.spend(outcome)
	if opponent != v.champion {
		opponent.spend(outcome)
		return
	}
	if c.onTrial && opponent == a.champion {
		// All voters are of one app.
		tally, _ := a.Rule.Add(trial.Tally{Trial: c.score, App: c.app, Voter: v.counted[c.id]}, trial.Vote{Outcome: outcome, Left: (outcome == trial.Win) == (c == v.left)})
		c.score, c.app, v.counted[c.id] = tally.Trial, tally.App, tally.Voter
		if verdict := a.judge.Verdict(c.score); verdict != trial.Open {
			a.close(c, verdict)
		}
	}
}

func (c *contestant) spend(outcome trial.Outcome) {
	c.votes++
	if outcome != trial.Tie {
		c.decisive++
	}
}

// close ends a trial and retires its loser, which is the champion if the verdict is better.
func (a *arena) close(c *contestant, verdict trial.Verdict) {
	edge := winRateOf(c.strength-a.champion.strength) - 0.5
	loser := c
	if verdict == trial.Better {
		loser = a.champion
		a.promote(c)
	}
	c.verdict, c.waited, c.onTrial = verdict, a.votes, false
	c.wrong = isWrong(a.Rule, verdict, edge)
	a.open--
	a.deployed = slices.DeleteFunc(a.deployed, func(d *contestant) bool { return d == loser })
	a.refreshField()
}

// isWrong judges a verdict on a challenger whose true win rate is so far above 0.5.
func isWrong(rule trial.Rule, verdict trial.Verdict, edge float64) bool {
	const rounding = 1e-9
	switch {
	case verdict == trial.Better:
		return edge <= rounding
	case verdict == trial.NoWorse:
		return edge <= -rule.Margin+rounding
	case verdict == trial.Worse, rule.Goal == trial.NoWorse:
		return edge >= -rounding
	}
	return math.Abs(edge) >= rule.Margin-rounding
}

// promote makes c the champion, and restarts the open trials.
func (a *arena) promote(c *contestant) {
	a.champion = c
	for _, other := range a.challengers {
		other.score, other.app = trial.Score{}, trial.Score{}
	}
	for _, v := range a.voters {
		clear(v.counted)
	}
}
