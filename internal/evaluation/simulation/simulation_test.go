package simulation_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"testing"

	"gauntlet/internal/evaluation/simulation"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/fault"
)

func scenario(t *testing.T, preset string) simulation.Scenario {
	t.Helper()
	rule, err := trial.Preset(preset)
	if err != nil {
		t.Fatal(err)
	}
	return simulation.Default(rule)
}

// atTheMargin tries the default rule where it errs most. Its margin is widened,
// which makes trials short enough to run thousands of.
func atTheMargin(t *testing.T) simulation.Scenario {
	s := scenario(t, "default")
	s.Rule.Margin, s.WinRates, s.Runs = 0.08, []float64{0.42, 0.5, 0.58}, 1000
	return s
}

func run(t *testing.T, s simulation.Scenario) simulation.Report {
	t.Helper()
	report, err := simulation.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// tolerated is the promised error rate plus two standard errors of its estimate.
func tolerated(s simulation.Scenario) float64 {
	return s.Rule.ErrorRate + 2*math.Sqrt(s.Rule.ErrorRate/float64(s.Runs))
}

// The trial package computes 2,925 exactly.
func TestTheTypicalFieldTakesTheVotesThatAreComputed(t *testing.T) {
	s := scenario(t, "default")
	s.InFlight, s.Idle, s.Runs = 32, 3, 100
	if got := run(t, s).Overall; got.Votes < 2700 || got.Votes > 3300 || got.Wrong > 0.01 {
		t.Errorf("took %.0f votes, wrong %.4f", got.Votes, got.Wrong)
	}
}

// errorOf is the share that the rule's error rate bounds. An equal can be wrong both ways, each at that rate.
func errorOf(row simulation.Row) float64 {
	if row.WinRate == 0.5 {
		return max(row.Better, row.Worse)
	}
	return row.Wrong
}

func TestASweepOfEqualsSeldomHasABetterMember(t *testing.T) {
	s := scenario(t, "default")
	s.Rule.Margin, s.WinRates, s.Runs = 0.2, []float64{0.5}, 8000
	const members = 8
	anyBetter := func() float64 { return 1 - math.Pow(1-run(t, s).Overall.Better, members) }
	apart := anyBetter()
	s.Sweep = members
	if shared := anyBetter(); shared > 0.023 || apart < 0.1 {
		t.Errorf("one of eight is better in %.3f of sweeps, and in %.3f if they share nothing", shared, apart)
	}
}

func TestErrorRateHolds(t *testing.T) {
	for name, vary := range map[string]func(*simulation.Scenario){
		"with independent voters": func(*simulation.Scenario) {},
		"with ties":               func(s *simulation.Scenario) { s.Ties = 0.3 },
		"with tastes":             func(s *simulation.Scenario) { s.VotesPerVoter, s.Taste, s.InFlight = 12, 0.23, 8 },
	} {
		t.Run(name, func(t *testing.T) {
			s := atTheMargin(t)
			vary(&s)
			for _, row := range run(t, s).Rows {
				if wrong := errorOf(row); wrong == 0 || wrong > tolerated(s) {
					t.Errorf("wrong %.4f at %v", wrong, row.WinRate)
				}
			}
		})
	}
}

func TestTastesMisleadARuleThatIgnoresThem(t *testing.T) {
	s := atTheMargin(t)
	s.Rule.VotesPerVoter, s.VotesPerVoter, s.Taste, s.Runs = 0, 12, 0.23, 300
	if got := run(t, s).Overall; got.Wrong < 0.1 {
		t.Errorf("wrong only %.4f", got.Wrong)
	}
}

func TestErrorRateHoldsAcrossAChangeOfChampion(t *testing.T) {
	s := atTheMargin(t)
	s.WinRates, s.Together, s.InFlight = []float64{0.7, 0.7}, true, 8
	// Whichever is promoted first, the other is then its equal.
	if replaced := 2*run(t, s).Overall.Better - 1; replaced <= 0 || replaced > tolerated(s) {
		t.Errorf("the new champion's equal was better in %.4f of runs", replaced)
	}
}

func TestALoneVoterGetsAPersonalVerdict(t *testing.T) {
	s := scenario(t, "personal").Hardest()
	s.VotesPerVoter, s.Ties, s.Runs = 1000, 0.3, 2000
	for _, row := range run(t, s).Rows {
		if row.VotesP90 > 300 || errorOf(row) > tolerated(s) {
			t.Errorf("%+v", row)
		}
	}
}

func TestEveryVoteIsChargedAndTimed(t *testing.T) {
	s := scenario(t, "fixed")
	s.Rule.Budget, s.InFlight, s.Ties, s.VotesPerDay, s.Runs = 100, 26, 1, 50, 3
	want := simulation.Summary{Even: 1, Votes: 125, VotesP90: 125, Days: 2, Saving: 80}
	if got := run(t, s).Overall; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTheSeedFixesTheReport(t *testing.T) {
	s := scenario(t, "personal")
	s.Runs = 50
	first, second := run(t, s), run(t, s)
	s.Seed++
	if !reflect.DeepEqual(first, second) || reflect.DeepEqual(first, run(t, s)) {
		t.Error("the report does not follow the seed")
	}
}

func TestBadScenariosAreRefused(t *testing.T) {
	s := scenario(t, "default")
	s.WinRates, s.Runs, s.Ties = []float64{52}, 0, math.NaN()
	if _, err := simulation.Run(t.Context(), s); !fault.Is(err, "invalid_simulation") || len(fault.From(err).Problems) != 3 {
		t.Errorf("got %v", err)
	}
}

func TestCancellingStopsARun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := simulation.Run(ctx, scenario(t, "default")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNoWorseKeepsItsErrorRateWithTiesAndTastes(t *testing.T) {
	s := atTheMargin(t)
	s.Rule.Goal, s.WinRates = trial.NoWorse, s.WinRates[:2]
	s.Ties, s.Taste, s.VotesPerVoter, s.InFlight = 0.3, 0.23, 10, 8
	rows := run(t, s).Rows
	if behind, equal := rows[0], rows[1]; behind.NoWorse > tolerated(s) || behind.Wrong != behind.NoWorse || equal.NoWorse < 1-2*s.Rule.ErrorRate {
		t.Errorf("got %+v and %+v", behind, equal)
	}
}
