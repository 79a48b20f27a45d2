// Package simulation runs the arena's own pairing and verdict code on a made-up
// field with made-up voters, to show what a trial rule costs and how often it is
// wrong. The same [Scenario] always gives the same [Report].
package simulation

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/fault"
)

// Scenario is a rule, a field and its voters.
type Scenario struct {
	Rule trial.Rule `json:"rule"`
	// WinRates has each challenger's true share of decisive votes against the first champion.
	WinRates []float64 `json:"win_rates"`
	// Together puts all challengers on trial at once: a better one is promoted and
	// the other trials restart. Otherwise each has the first champion to itself.
	Together bool `json:"together"`
	// Sweep is how many trials share the rule's error rate.
	Sweep int `json:"sweep"`
	// Idle is the number of further contestants, who have no trial.
	Idle int `json:"idle"`

	Ties          float64 `json:"ties"`            // the share of votes that are ties
	VotesPerVoter int     `json:"votes_per_voter"` // how many votes a voter casts before leaving
	// Taste is how much of a vote comes from the voter's lasting preference, from 0 to 1.
	// 0.23 is about a standard deviation of one logit between voters.
	Taste       float64 `json:"taste"`
	InFlight    int     `json:"in_flight"` // voters at a time, each with a battle drawn and not yet voted
	VotesPerDay int     `json:"votes_per_day"`

	Runs int    `json:"runs"`
	Seed uint64 `json:"seed"`
}

// Default returns a scenario of independent voters and the win rates of five real
// Chaiverse submissions.
func Default(rule trial.Rule) Scenario {
	return Scenario{
		Rule:          rule,
		WinRates:      []float64{0.406, 0.473, 0.516, 0.524, 0.548},
		Sweep:         1,
		VotesPerVoter: 1,
		InFlight:      1,
		VotesPerDay:   1000,
		Runs:          500,
		Seed:          1,
	}
}

// TrialRule is the rule that each of its trials gets.
func (s Scenario) TrialRule() trial.Rule { return s.Rule.For(s.Sweep) }

// Hardest returns s with the challengers that its rule finds hardest, one at a
// time: one at each end of the margin, and the champion's equal.
func (s Scenario) Hardest() Scenario {
	margin := s.TrialRule().Margin
	s.WinRates = []float64{0.5 - margin, 0.5, 0.5 + margin}
	s.Together = false
	return s
}

func (s Scenario) check() error {
	if err := s.Rule.Check(); err != nil {
		return err
	}
	var problems []fault.Problem
	within := func(field string, value, low, high float64) {
		if math.IsNaN(value) || value < low || value > high {
			message := fmt.Sprintf("must be from %.10g to %.10g, not %.10g", low, high, value)
			problems = append(problems, fault.Problem{Field: field, Message: message})
		}
	}
	within("number of win_rates", float64(len(s.WinRates)), 1, 50)
	for _, rate := range s.WinRates {
		within("win_rates", rate, 0.001, 0.999)
	}
	within("sweep", float64(s.Sweep), 1, 1000)
	within("idle", float64(s.Idle), 0, 50)
	within("ties", s.Ties, 0, 1)
	within("votes_per_voter", float64(s.VotesPerVoter), 1, 1000)
	within("taste", s.Taste, 0, 1)
	within("in_flight", float64(s.InFlight), 1, 1000)
	within("votes_per_day", float64(s.VotesPerDay), 1, 1e9)
	within("runs", float64(s.Runs), 1, 100_000)
	if problems != nil {
		return fault.New(fault.Invalid, "invalid_simulation", "the simulation is not valid").WithProblems(problems...)
	}
	return nil
}

// Run plays the scenario s.Runs times, on all cores.
func Run(ctx context.Context, s Scenario) (Report, error) {
	if err := s.check(); err != nil {
		return Report{}, err
	}
	s.Rule = s.TrialRule()
	runs := make([][]fate, s.Runs)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range runs {
		group.Go(func() (err error) {
			runs[i], err = s.play(ctx, rand.New(rand.NewPCG(s.Seed, uint64(i))))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Report{}, err
	}
	return s.report(runs), nil
}

// play is one run. It returns the fate of each challenger in s.WinRates.
func (s Scenario) play(ctx context.Context, r *rand.Rand) ([]fate, error) {
	if s.Together {
		return newArena(s, s.WinRates, r).play(ctx)
	}
	var fates []fate
	for i := range s.WinRates {
		alone, err := newArena(s, s.WinRates[i:i+1], r).play(ctx)
		if err != nil {
			return nil, err
		}
		fates = append(fates, alone...)
	}
	return fates, nil
}
