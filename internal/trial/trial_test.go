package trial_test

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/fault"
	"gauntlet/internal/trial"
)

func preset(t *testing.T, name string) trial.Rule {
	t.Helper()
	rule, err := trial.Preset(name)
	if err == nil {
		err = rule.Check()
	}
	if err != nil {
		t.Fatal(err)
	}
	return rule
}

// independent is the score of voters who vote once each.
func independent(wins, losses, ties int64) trial.Score {
	votes := trial.Votes{Wins: wins, Losses: losses, Ties: ties}
	return trial.Score{Votes: votes, Voters: votes.Total(), LeadSquares: wins + losses}
}

// cast adds the votes of one new voter.
func cast(rule trial.Rule, s trial.Score, wins, losses, ties int) trial.Score {
	var voter trial.Votes
	for i := range wins + losses + ties {
		outcome := trial.Tie
		if i < wins {
			outcome = trial.Win
		} else if i < wins+losses {
			outcome = trial.Loss
		}
		s, voter, _ = rule.Add(s, voter, outcome)
	}
	return s
}

func TestBadRulesNameEveryFaultyField(t *testing.T) {
	if _, err := trial.Preset("quick"); !fault.Is(err, "unknown_trial_rule") {
		t.Errorf("got %v", err)
	}
	for rule, want := range map[trial.Rule]string{
		{}: "margin kind",
		{Kind: trial.Sequential, Margin: math.NaN(), ErrorRate: 2.3}:            "margin error_rate",
		{Kind: trial.Sequential, Margin: 0.01, ErrorRate: 0.1, TieAllowance: 1}: "tie_allowance",
		{Kind: trial.Fixed, Margin: 0.5, VotesPerVoter: -1}:                     "margin votes_per_voter budget",
	} {
		var fields []string
		for _, p := range fault.From(rule.Check()).Problems {
			fields = append(fields, p.Field)
		}
		if got := strings.Join(fields, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFixedRuleStatesTheErrorThatItsBudgetBuys(t *testing.T) {
	if got := preset(t, "fixed").String(); !strings.Contains(got, "about 2.3% of the time at win rates of 0.49 and 0.51") {
		t.Error(got)
	}
}

func TestOnlyAVotersFirstTenVotesCount(t *testing.T) {
	rule := preset(t, "default")
	s := cast(rule, trial.Score{}, 6, 2, 1)
	s, voter, counted := rule.Add(s, s.Votes, trial.Win)
	want := trial.Score{Votes: trial.Votes{Wins: 7, Losses: 2, Ties: 1}, Voters: 1, LeadSquares: 25}
	if !counted || s != want || voter != want.Votes {
		t.Fatalf("the tenth vote gave %+v, %+v, %v", s, voter, counted)
	}
	if s, voter, counted = rule.Add(s, voter, trial.Win); counted || s != want || voter != want.Votes {
		t.Errorf("the eleventh vote gave %+v, %+v, %v", s, voter, counted)
	}
}

func TestRemovingAVoterIsAsIfTheyNeverVoted(t *testing.T) {
	rule := preset(t, "default")
	rapid.Check(t, func(t *rapid.T) {
		var with, without trial.Score
		var voters [4]trial.Votes
		for _, who := range rapid.SliceOf(rapid.IntRange(0, 3)).Draw(t, "voters") {
			outcome := rapid.SampledFrom([]trial.Outcome{trial.Win, trial.Loss, trial.Tie}).Draw(t, "outcome")
			if who != 0 {
				without, _, _ = rule.Add(without, voters[who], outcome)
			}
			with, voters[who], _ = rule.Add(with, voters[who], outcome)
		}
		if got := rule.Remove(with, voters[0]); got != without {
			t.Errorf("got %+v, want %+v", got, without)
		}
	})
}

func TestOutlookFollowsTheScore(t *testing.T) {
	rule := preset(t, "default")
	left := func(wins, losses, ties int64) int64 { return rule.Outlook(independent(wins, losses, ties)).VotesLeft }
	if near, far := left(545, 455, 0), left(500, 500, 0); near > 200 || far < 3000 {
		t.Errorf("%d votes left near a verdict, and %d when level", near, far)
	}
	if plain, tied := left(520, 480, 0), left(520, 480, 1000); tied < plain*19/10 || tied > plain*2 {
		t.Errorf("%d votes left with no ties, and %d with half", plain, tied)
	}
	if got := rule.Outlook(independent(95, 0, 0)); got != (trial.Outlook{Progress: 1}) {
		t.Errorf("after the verdict: %+v", got)
	}
	if got := preset(t, "fixed").Outlook(independent(1500, 500, 500)); got != (trial.Outlook{Progress: 0.25, VotesLeft: 7500}) {
		t.Errorf("with a fixed budget: %+v", got)
	}
}

func TestOutlookSaysWhenOnlyNewVotersCanHelp(t *testing.T) {
	rule := preset(t, "default")
	s := cast(rule, cast(rule, trial.Score{}, 6, 4, 0), 5, 50, 0)
	if got := rule.Outlook(s); !got.Stalled || got.VotersNeeded != (got.VotesLeft+9)/10 {
		t.Errorf("with two spent voters: %+v", got)
	}
	if rule.Outlook(trial.Score{}).Stalled || rule.Outlook(cast(rule, s, 1, 0, 0)).Stalled {
		t.Error("stalled before the first vote, or while a voter has votes left")
	}
}

func TestOutlookOfAnOpenTrialIsInRange(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		rule := preset(t, rapid.SampledFrom([]string{"default", "personal", "fixed"}).Draw(rt, "preset"))
		rule.Margin = rapid.Float64Range(0.001, 0.25).Draw(rt, "margin")
		count := rapid.IntRange(0, 6)
		for s := (trial.Score{}); s.Voters < 30 && rule.Verdict(s) == trial.Open; {
			if o := rule.Outlook(s); !(o.Progress >= 0 && o.Progress < 1) || o.VotesLeft < 1 || o.VotesLeft > 1e8 {
				rt.Fatalf("%+v on %+v", o, s)
			}
			s = cast(rule, s, count.Draw(rt, "wins"), count.Draw(rt, "losses"), 1)
		}
	})
}

func TestReliableAllowsOneFailureInAHundred(t *testing.T) {
	if !trial.Reliable(0, 0) || !trial.Reliable(1000, 10) || trial.Reliable(1000, 11) || trial.Reliable(99, 1) {
		t.Error("the line is not at 1%")
	}
}
