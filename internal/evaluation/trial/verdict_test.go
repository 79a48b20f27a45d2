package trial_test

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/evaluation/trial"
)

// odds are the exact chances of each verdict, and the mean length of a trial in decisive votes.
type odds struct{ better, worse, even, noWorse, votes float64 }

// exactly follows every sequence of independent, decisive votes to its verdict.
func exactly(rule trial.Rule, winRate float64) odds {
	judge := rule.Judge()
	return follow(winRate, func(wins, losses int64) trial.Verdict { return judge.Verdict(independent(wins, losses, 0)) })
}

func follow(winRate float64, judge func(wins, losses int64) trial.Verdict) (o odds) {
	ends := map[trial.Verdict]*float64{trial.Better: &o.better, trial.Worse: &o.worse, trial.Even: &o.even, trial.NoWorse: &o.noWorse}
	const negligible = 1e-18
	fewestWins, open := int64(0), []float64{1} // the chance of each count of wins, from fewestWins up
	for n := int64(1); len(open) > 0; n++ {
		open = append(open, 0)
		for i := len(open) - 1; i > 0; i-- {
			open[i] = open[i]*(1-winRate) + open[i-1]*winRate
		}
		open[0] *= 1 - winRate
		for i, chance := range open {
			if wins := fewestWins + int64(i); chance < negligible {
				open[i] = 0
			} else if verdict := judge(wins, n-wins); verdict != trial.Open {
				*ends[verdict] += chance
				o.votes += chance * float64(n)
				open[i] = 0
			}
		}
		for len(open) > 0 && open[len(open)-1] == 0 {
			open = open[:len(open)-1]
		}
		for len(open) > 0 && open[0] == 0 {
			open, fewestWins = open[1:], fewestWins+1
		}
	}
	return o
}

// withTies is exactly for a short rule, when a share of the votes are ties.
func withTies(rule trial.Rule, winRate, ties float64) (o odds) {
	ends := map[trial.Verdict]*float64{trial.Better: &o.better, trial.Worse: &o.worse, trial.Even: &o.even, trial.NoWorse: &o.noWorse}
	var open, next [302][302]float64 // by wins and losses
	open[0][0] = 1
	for n, judge := int64(0), rule.Judge(); n <= 300; n++ {
		for wins := range n + 1 {
			for losses := range n + 1 - wins {
				chance := open[wins][losses]
				if chance == 0 {
					continue
				}
				if verdict := judge.Verdict(independent(wins, losses, n-wins-losses)); verdict != trial.Open {
					*ends[verdict] += chance
					o.votes += chance * float64(wins+losses)
					continue
				}
				next[wins][losses] += chance * ties
				next[wins+1][losses] += chance * (1 - ties) * winRate
				next[wins][losses+1] += chance * (1 - ties) * (1 - winRate)
			}
		}
		open, next = next, [302][302]float64{}
	}
	return o
}

func meanVotes(rule trial.Rule, winRates ...float64) (mean float64) {
	for _, rate := range winRates {
		mean += exactly(rule, rate).votes / float64(len(winRates))
	}
	return mean
}

// wantErrorsWithin checks an equal, and a challenger at the margin.
func wantErrorsWithin(t rapid.TB, limit float64, equal, ahead odds) {
	t.Helper()
	t.Logf("an equal is better %.3f%% and worse %.3f%% of the time, in %.0f votes; the margin is missed %.3f%%, in %.0f",
		100*equal.better, 100*equal.worse, equal.votes, 100*(1-ahead.better), ahead.votes)
	if equal.better > limit || equal.worse > limit || 1-ahead.better > limit {
		t.Errorf("want each at most %v%%", 100*limit)
	}
}

func TestDefaultRuleKeepsItsErrorRatesInFewVotes(t *testing.T) {
	t.Parallel()
	rule := preset(t, "default").For(1)
	equal := exactly(rule, 0.5)
	wantErrorsWithin(t, 0.023, equal, exactly(rule, 0.52))
	obvious, records := meanVotes(rule, 0.3, 0.35, 0.4, 0.6, 0.65, 0.7), meanVotes(rule, 0.406, 0.473, 0.516, 0.524, 0.548)
	t.Logf("%.1f votes for a clear case, and %.0f on the records", obvious, records)
	if obvious > 160 || records > 3000 || equal.votes > 7500 {
		t.Error("want at most 160 and 3,000, and 7,500 for an equal")
	}
}

func TestErrorRatesHoldAtAnyMarginAndInAnySweep(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		rule := preset(t, rapid.SampledFrom([]string{"default", "personal"}).Draw(rt, "preset"))
		rule.Margin = rapid.Float64Range(0.1, 0.25).Draw(rt, "margin")
		rule.ErrorRate = rapid.Float64Range(0.0001, 0.25).Draw(rt, "error rate")
		members := rapid.SampledFrom([]int{1, 1, 2, 16, 64}).Draw(rt, "members")
		rule = rule.For(members)
		wantErrorsWithin(rt, rule.ErrorRate/float64(members), exactly(rule, 0.5), exactly(rule, 0.5+rule.Margin))
	})
}

func TestPersonalRuleKeepsItsErrorRatesWithTies(t *testing.T) {
	t.Parallel()
	rule := preset(t, "personal").For(1)
	if !strings.Contains(rule.String(), "a margin of 0.2,") {
		t.Errorf("%q does not state the margin", rule)
	}
	wantErrorsWithin(t, 0.023, exactly(rule, 0.5), exactly(rule, 0.7))
	wantErrorsWithin(t, 0.023, withTies(rule, 0.5, 0.4), withTies(rule, 0.7, 0.4))
	// With more ties, the margin is one of the win rate that counts a tie as half a win.
	wantErrorsWithin(t, 0.023, withTies(rule, 0.5, 0.55), withTies(rule, 0.5+0.2/0.45, 0.55))
}

func TestPersonalRuleDecidesWithin300VotesAloneOrInASweep(t *testing.T) {
	if s := cast(preset(t, "personal"), trial.Score{}, 100, 100, 100); s.Total() != 300 {
		t.Fatalf("only %d of 300 votes count", s.Total())
	}
	for _, members := range []int{1, 4, 64} {
		judge := preset(t, "personal").For(members).Judge()
		for wins := range int64(301) {
			for losses := range 301 - wins {
				votes, lead := trial.Votes{Wins: wins, Losses: losses, Ties: 300 - wins - losses}, wins-losses
				if s := (trial.Score{Votes: votes, Voters: 1, LeadSquares: lead * lead}); judge.Verdict(s) == trial.Open {
					t.Fatalf("no verdict on %+v among %d", s, members)
				}
			}
		}
	}
}

func TestFixedRuleCallsNoEqualBetterAndStatesTheMarginThatItsBudgetBuys(t *testing.T) {
	t.Parallel()
	for budget, margin := range map[int64]float64{30: 0.365, 100: 0.2, 1000: 0.064, 10_000: 0.02} {
		rule := preset(t, "fixed")
		rule.Budget = budget
		rule = rule.For(1)
		equal, ahead := exactly(rule, 0.5), exactly(rule, 0.5+rule.Margin)
		t.Logf("%d votes: an equal is better %.3f%% of the time; the margin is missed %.3f%%", budget, 100*equal.better, 100*(1-ahead.better))
		if rule.Margin != margin || equal.better > 0.023 || equal.worse > 0.023 || 1-ahead.better > 0.025 {
			t.Errorf("got a margin of %v, want %v and about 2.3%%", rule.Margin, margin)
		}
	}
}

func TestTheIntervalHoldsHoweverOftenOneLooks(t *testing.T) {
	t.Parallel()
	rule := preset(t, "personal")
	const looks = 120
	var intervals [looks + 1][looks + 1][2]float64
	for wins := range int64(looks + 1) {
		for losses := range looks + 1 - wins {
			s := independent(wins, losses, 0)
			lower, upper := rule.Interval(s)
			intervals[wins][losses] = [2]float64{lower, upper}
			if verdict := rule.Verdict(s); (lower > 0.5) != (verdict == trial.Better) || (upper < 0.5) != (verdict == trial.Worse) {
				t.Fatalf("the verdict %q disagrees with %s", verdict, rule.Explain(s))
			}
		}
	}
	for _, rate := range []float64{0.1, 0.3, 0.5, 0.62, 0.85} {
		left := follow(rate, func(wins, losses int64) trial.Verdict {
			switch interval := intervals[wins][losses]; {
			case interval[0] > rate:
				return trial.Better
			case interval[1] < rate:
				return trial.Worse
			case wins+losses == looks:
				return trial.Even
			}
			return trial.Open
		})
		if worst := max(left.better, left.worse); worst > 0.023 || worst < 0.01 {
			t.Errorf("%v is ever below it with a chance of %v, and above with %v; want just under 0.023", rate, left.better, left.worse)
		}
	}
}

func TestVerdicts(t *testing.T) {
	keen := trial.Score{Votes: trial.Votes{Wins: 5150, Losses: 4850}, Voters: 1000, LeadSquares: 50_000}
	for _, c := range []struct {
		name, preset string
		score        trial.Score
		want         trial.Verdict
	}{
		{"no votes", "default", trial.Score{}, trial.Open},
		{"ahead by what chance gives", "default", independent(5048, 4952, 0), trial.Even},
		{"ahead, but not yet clearly", "default", independent(1048, 952, 0), trial.Open},
		{"clearly ahead", "default", independent(80, 30, 0), trial.Better},
		{"behind, whatever the ties", "default", independent(30, 80, 9000), trial.Worse},
		{"ties do not hasten even", "default", independent(1000, 1000, 40_000), trial.Open},
		{"nothing but ties", "default", independent(0, 0, 100_000), trial.Even},
		{"budget not spent", "fixed", independent(9999, 0, 0), trial.Open},
		{"budget spent just ahead", "fixed", independent(4001, 4000, 1999), trial.Even},
		{"budget spent ahead", "fixed", independent(5150, 4850, 0), trial.Better},
		{"as far ahead by voters with tastes", "fixed", keen, trial.Even},
		{"budget spent behind", "fixed", independent(4850, 5150, 0), trial.Worse},
	} {
		if got := preset(t, c.preset).Verdict(c.score); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestTheBoundIsTheLeadThatDecides(t *testing.T) {
	rule := preset(t, "default")
	for _, n := range []int64{40, 1000, 10_000} {
		wins := int64(math.Ceil((float64(n) + rule.Bound(independent(n/2, n/2, 0))) / 2))
		if rule.Verdict(independent(wins, n-wins, 0)) != trial.Better || rule.Verdict(independent(wins-1, n-wins+1, 0)) != trial.Open {
			t.Errorf("%d wins of %d are not the fewest that decide", wins, n)
		}
	}
}

func TestTenVotersCannotDecideADefaultTrialEvenInConcert(t *testing.T) {
	rule := preset(t, "default")
	for wins := range 11 {
		for losses := range 11 - wins {
			for partisans := range 11 {
				var s trial.Score
				for range partisans {
					s = cast(rule, s, 12, 0, 0)
				}
				for range 10 - partisans {
					s = cast(rule, s, wins, losses, 0)
				}
				if rule.Verdict(s) != trial.Open {
					t.Fatalf("decided: %s", rule.Explain(s))
				}
			}
		}
	}
}

func TestExplainGivesTheNumbers(t *testing.T) {
	rule := preset(t, "default")
	for score, want := range map[trial.Score]string{
		independent(30, 80, 7):             "30 won, 80 lost and 7 tied by 117 voters, a win rate of 0.273 (0.144 to 0.429)",
		cast(rule, trial.Score{}, 9, 0, 0): "9 won, 0 lost and 0 tied by 1 voter, a win rate of 1.000 (0.000 to 1.000); voters repeat themselves, so 9.0 votes count as one",
		{SetAside: 25}:                     "0 won, 0 lost and 0 tied by 0 voters; 25 one-sided votes are set aside",
	} {
		if got := rule.Explain(score); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestFirstOutlookIsTheMeanOverAPlausibleField(t *testing.T) {
	t.Parallel()
	rule := preset(t, "default")
	rule.Margin = 0.05
	var votes, weights float64
	for z := -3.0; z <= 3; z += 0.25 {
		weight := math.Exp(-z * z / 2)
		votes += weight * exactly(rule, 0.5+0.05*z).votes
		weights += weight
	}
	// A hundred runs leave a standard error of about 7%, and their strides add a few more.
	if got, want := float64(rule.Outlook(trial.Score{}).VotesLeft), votes/weights; math.Abs(got/want-1) > 0.15 {
		t.Errorf("forecast %v votes; trials take %v", got, want)
	}
}
