package trial_test

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/trial"
)

// odds are the exact chances of each verdict, and the mean length of a trial.
type odds struct{ better, worse, even, votes float64 }

// exactly follows every sequence of independent, decisive votes to its verdict.
func exactly(rule trial.Rule, winRate float64) odds {
	var o odds
	judge := rule.Judge()
	fewestWins, open := int64(0), []float64{1} // the chance of each count of wins, from fewestWins up
	for n := int64(1); len(open) > 0; n++ {
		open = append(open, 0)
		for i := len(open) - 1; i > 0; i-- {
			open[i] = open[i]*(1-winRate) + open[i-1]*winRate
		}
		open[0] *= 1 - winRate
		// Verdicts strike at the ends, so closing from both ends finds them all.
		closes := func(i int) bool {
			wins := fewestWins + int64(i)
			switch judge.Verdict(independent(wins, n-wins, 0)) {
			case trial.Open:
				return false
			case trial.Better:
				o.better += open[i]
			case trial.Worse:
				o.worse += open[i]
			case trial.Even:
				o.even += open[i]
			}
			o.votes += open[i] * float64(n)
			return true
		}
		for len(open) > 0 && closes(len(open)-1) {
			open = open[:len(open)-1]
		}
		for len(open) > 0 && closes(0) {
			open, fewestWins = open[1:], fewestWins+1
		}
	}
	return o
}

func TestDefaultRuleSavesSixTimesAtChaiversesErrorRate(t *testing.T) {
	rule := preset(t, "default")
	var votes float64
	for _, rate := range []float64{0.406, 0.473, 0.516, 0.524, 0.548} {
		votes += exactly(rule, rate).votes / 5
	}
	promoted, retired := exactly(rule, 0.49).better, 1-exactly(rule, 0.51).better
	t.Logf("%.1f votes, %.2fx; better at 0.49: %.3f%%; retired at 0.51: %.3f%%", votes, 10_000/votes, 100*promoted, 100*retired)
	if votes > 10_000/6.0 || promoted > 0.023 || retired > 0.023 {
		t.Error("want at least 6x, and at most 2.3% each way")
	}
}

func TestErrorRateHoldsAtAnyMargin(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		rule := preset(t, "default")
		rule.Margin = rapid.Float64Range(0.03, 0.25).Draw(rt, "margin")
		rule.ErrorRate = rapid.Float64Range(0.0001, 0.25).Draw(rt, "error rate")
		promoted, retired := exactly(rule, 0.5-rule.Margin).better, 1-exactly(rule, 0.5+rule.Margin).better
		if promoted > rule.ErrorRate || retired > rule.ErrorRate {
			rt.Errorf("wrongly promoted %v and wrongly retired %v", promoted, retired)
		}
	})
}

func TestPersonalRuleKeepsItsWiderMargin(t *testing.T) {
	rule := preset(t, "personal")
	promoted, retired := exactly(rule, 0.4).better, 1-exactly(rule, 0.6).better
	t.Logf("better at 0.4: %.3f%%; retired at 0.6: %.3f%%", 100*promoted, 100*retired)
	if promoted > 0.023 || retired > 0.023 || !strings.Contains(rule.String(), "0.4 and 0.6") {
		t.Errorf("want at most 2.3%% each way, and that margin stated in %q", rule)
	}
}

func TestPersonalRuleDecidesWithin300VotesWhateverALoneVoterDoes(t *testing.T) {
	rule := preset(t, "personal")
	if s := cast(rule, trial.Score{}, 100, 100, 100); s.Total() != 300 {
		t.Fatalf("only %d of 300 votes count", s.Total())
	}
	for wins := range int64(301) {
		for losses := range 301 - wins {
			votes, lead := trial.Votes{Wins: wins, Losses: losses, Ties: 300 - wins - losses}, wins-losses
			s := trial.Score{Votes: votes, Voters: 1, LeadSquares: lead * lead}
			if rule.Verdict(s) == trial.Open {
				t.Fatalf("no verdict on %+v", s)
			}
		}
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, preset string
		score        trial.Score
		want         trial.Verdict
	}{
		{"no votes", "default", trial.Score{}, trial.Open},
		{"one short of the lead", "default", independent(594, 500, 0), trial.Open},
		{"ahead", "default", independent(595, 500, 0), trial.Better},
		{"behind, whatever the ties", "default", independent(500, 595, 9000), trial.Worse},
		{"level for long", "default", independent(12_500, 12_500, 0), trial.Even},
		{"ties do not hasten even", "default", independent(10_000, 10_000, 40_000), trial.Open},
		{"nothing but ties", "default", independent(0, 0, 100_000), trial.Even},
		{"budget not spent", "fixed", independent(9999, 0, 0), trial.Open},
		{"budget spent ahead", "fixed", independent(4001, 4000, 1999), trial.Better},
		{"budget spent behind", "fixed", independent(4999, 5001, 0), trial.Worse},
		{"budget spent level", "fixed", independent(5000, 5000, 0), trial.Even},
	} {
		if got := preset(t, c.preset).Verdict(c.score); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestThirtyVotersCannotDecideADefaultTrialEvenInConcert(t *testing.T) {
	rule := preset(t, "default")
	for wins := range 11 {
		for losses := range 11 - wins {
			for partisans := range 31 {
				var s trial.Score
				for range partisans {
					s = cast(rule, s, 12, 0, 0)
				}
				for range 30 - partisans {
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
		independent(500, 595, 7):           "500 won, 595 lost and 7 tied by 1102 voters, a win rate of 0.457; the lead is -95, and ±95 decides",
		cast(rule, trial.Score{}, 9, 0, 0): "9 won, 0 lost and 0 tied by 1 voter, a win rate of 1.000; the lead is +9, and ±855 decides (up from ±95, for repeat voters)",
		independent(0, 0, 100_000):         "0 won, 0 lost and 100000 tied by 100000 voters; the lead is +0, and ±95 decides; neither side got there within the rule's limit on votes",
	} {
		if got := rule.Explain(score); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestFirstOutlookIsTheMeanOverAPlausibleField(t *testing.T) {
	rule := preset(t, "default")
	rule.Margin = 0.03
	var votes, weights float64
	for z := -3.0; z <= 3; z += 0.125 {
		weight := math.Exp(-z * z / 2)
		votes += weight * exactly(rule, 0.5+0.05*z).votes
		weights += weight
	}
	if got, want := float64(rule.Outlook(trial.Score{}).VotesLeft), votes/weights; math.Abs(got/want-1) > 0.05 {
		t.Errorf("forecast %v votes; trials take %v", got, want)
	}
}
