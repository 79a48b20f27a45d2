package trial_test

import (
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/evaluation/trial"
)

func noWorse(t *testing.T, name string) trial.Rule {
	rule := preset(t, name)
	rule.Goal = trial.NoWorse
	return rule
}

// wantNoWorseErrorsWithin checks a challenger that is behind by the margin, and an equal. An equal has two ways to fail: worse, and even.
func wantNoWorseErrorsWithin(t rapid.TB, limit float64, behind, equal odds) {
	t.Helper()
	t.Logf("behind by the margin, it passes %.3f%% of the time; an equal fails %.3f%% and is better %.3f%%, in %.0f votes",
		100*(behind.noWorse+behind.better), 100*(equal.worse+equal.even), 100*equal.better, equal.votes)
	if behind.noWorse+behind.better > limit || equal.better > limit || equal.worse+equal.even > 2*limit {
		t.Errorf("want at most %v%%, twice that, and that", 100*limit)
	}
}

func TestNoWorseKeepsItsErrorRatesUnderEachRule(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"default", "personal", "fixed"} {
		rule := noWorse(t, name).For(1)
		wantNoWorseErrorsWithin(t, 0.023, exactly(rule, 0.5-rule.Margin), exactly(rule, 0.5))
	}
	rule := noWorse(t, "personal").For(1)
	wantNoWorseErrorsWithin(t, 0.023, withTies(rule, 0.3, 0.4), withTies(rule, 0.5, 0.4))
	// With many more ties, the margin is one of the win rate that counts a tie as half a win.
	wantNoWorseErrorsWithin(t, 0.023, withTies(rule, 0.5-0.2/0.45, 0.55), withTies(rule, 0.5, 0.9))
}

func TestNoWorseKeepsItsErrorRatesAtAnyMarginAndInAnySweep(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		rule := noWorse(t, "default")
		rule.Margin = rapid.Float64Range(0.1, 0.25).Draw(rt, "margin")
		rule.ErrorRate = rapid.Float64Range(0.0001, 0.25).Draw(rt, "error rate")
		members := rapid.SampledFrom([]int{1, 2, 16}).Draw(rt, "members")
		rule = rule.For(members)
		wantNoWorseErrorsWithin(rt, rule.ErrorRate/float64(members), exactly(rule, 0.5-rule.Margin), exactly(rule, 0.5))
	})
}

func TestVotersWhoCannotTellTwoModelsApartShowOneNoWorse(t *testing.T) {
	for name, ties := range map[string]int64{"default": 100_000, "personal": 300, "fixed": 10_000} {
		if rule := noWorse(t, name).For(1); rule.Verdict(independent(0, 0, ties)) != trial.NoWorse || rule.Verdict(independent(0, 0, 20)) != trial.Open {
			t.Errorf("%s: %d ties do not show it, or 20 do", name, ties)
		}
	}
}
