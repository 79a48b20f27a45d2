package trial_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/fault"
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

// cast adds the votes of one new voter of one app, who picks each side in turn.
func cast(rule trial.Rule, s trial.Score, wins, losses, ties int) trial.Score {
	tally := trial.Tally{Trial: s, App: s}
	for i := range wins + losses + ties {
		outcome := trial.Tie
		if i < wins {
			outcome = trial.Win
		} else if i < wins+losses {
			outcome = trial.Loss
		}
		tally, _ = rule.Add(tally, trial.Vote{Outcome: outcome, Left: i%2 == 0})
	}
	return tally.Trial
}

// poll keeps a trial's tallies, as a server does.
type poll struct {
	rule   trial.Rule
	score  trial.Score
	apps   [2]trial.Score
	voters [2][100]trial.Voter
}

func (p *poll) tally(app, voter int) trial.Tally {
	return trial.Tally{Trial: p.score, App: p.apps[app], Voter: p.voters[app][voter]}
}

func (p *poll) vote(app, voter int, v trial.Vote) (withinLimit bool) {
	after, withinLimit := p.rule.Add(p.tally(app, voter), v)
	p.score, p.apps[app], p.voters[app][voter] = after.Trial, after.App, after.Voter
	return withinLimit
}

func TestBadRulesNameEveryFaultyField(t *testing.T) {
	if _, err := trial.Preset("quick"); !fault.Is(err, "unknown_trial_rule") {
		t.Errorf("got %v", err)
	}
	for rule, want := range map[trial.Rule]string{
		{}: "margin error_rate kind",
		{Kind: trial.Sequential, Margin: math.NaN(), ErrorRate: 2.3}:            "margin error_rate",
		{Kind: trial.Sequential, Margin: 0.01, ErrorRate: 0.1, TieAllowance: 1}: "tie_allowance",
		{Kind: trial.Fixed, Margin: 0.5, VotesPerVoter: -1}:                     "margin error_rate votes_per_voter budget",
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

func TestOnlyAVotersFirstTenVotesCount(t *testing.T) {
	p := poll{rule: preset(t, "default")}
	for i := range 12 {
		if within := p.vote(0, 0, trial.Vote{Outcome: trial.Win, Left: i%2 == 0}); within != (i < 10) {
			t.Errorf("vote %d is within the limit: %t", i+1, within)
		}
	}
	if s := p.score; s.Votes != (trial.Votes{Wins: 10}) || s.Voters != 1 || s.LeadSquares != 100 {
		t.Errorf("got %+v", s)
	}
}

func TestRemovingAVoterIsAsIfTheyNeverVoted(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		with := poll{rule: preset(t, rapid.SampledFrom([]string{"default", "personal"}).Draw(rt, "preset"))}
		without, random := with, rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		for range rapid.IntRange(0, 400).Draw(rt, "votes") {
			app, voter := random.IntN(2), random.IntN(3)
			v := trial.Vote{Outcome: []trial.Outcome{trial.Win, trial.Loss, trial.Tie}[random.IntN(3)], Left: random.IntN(1+30*voter) == 0}
			if with.vote(app, voter, v); app != 0 || voter != 1 {
				without.vote(app, voter, v)
			}
		}
		got := with.tally(0, 1).With(trial.Voter{})
		got.Trial.Skipped = without.score.Skipped
		if want := without.tally(0, 1); got != want {
			rt.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestVotesThatAlwaysPickOneSideGiveNoVerdict(t *testing.T) {
	for _, name := range []string{"default", "personal", "fixed"} {
		for run := range uint64(200) {
			p, random := poll{rule: preset(t, name)}, rand.New(rand.NewPCG(run, 0))
			p.rule.Margin, p.rule.Budget = 0.2, 10
			voters := []int{1, 7, 100}[run%3]
			for range 400 {
				outcome := []trial.Outcome{trial.Win, trial.Loss}[random.IntN(2)] // as the sides fall
				if p.vote(0, random.IntN(voters), trial.Vote{Outcome: outcome, Left: run%2 == 0}); p.rule.Verdict(p.score) != trial.Open {
					t.Fatalf("%s decided on %+v", name, p.score)
				}
			}
			if p.score.Total() != 0 || p.rule.Stall(p.score) != trial.OneSided {
				t.Fatalf("%s ended with %+v", name, p.score)
			}
		}
	}
}

func TestAOneSidedAppOrVoterDoesNotDiluteTheOthers(t *testing.T) {
	p := poll{rule: preset(t, "personal")}
	for i := range 60 {
		junk := trial.Vote{Outcome: []trial.Outcome{trial.Win, trial.Loss}[i%2], Left: i != 3} // one stray pick is no cover
		p.vote(1, i, junk)
		p.vote(0, 99, junk)
		if i < 5 {
			p.vote(0, i, trial.Vote{Outcome: trial.Win, Left: i%2 == 0})
		}
	}
	if s := p.score; s.Votes != (trial.Votes{Wins: 5}) || s.Voters != 5 || s.SetAside != 120 {
		t.Errorf("got %+v, want only the five who read the replies", s)
	}
}

func TestAStalledTrialSaysWhyUntilAVoteCounts(t *testing.T) {
	win := func(i int) trial.Vote { return trial.Vote{Outcome: trial.Win, Left: i%2 == 0} }
	for want, stall := range map[trial.Stall]func(*poll, int){
		trial.Visitors:  func(p *poll, _ int) { p.score = p.score.Skip(trial.Visitors) },
		trial.FewVoters: func(p *poll, i int) { p.vote(0, 0, win(i)) },
		trial.NoUser:    func(p *poll, i int) { p.vote(0, 0, trial.Vote{Outcome: trial.Win, Left: i%2 == 0, Unnamed: true}) },
	} {
		p := poll{rule: preset(t, "default")}
		for round := range 2 { // from no votes, and after a good one
			for i := range 10 {
				if got := p.rule.Stall(p.score); got != trial.Moving && (round == 1 || i == 0) {
					t.Errorf("stalled for %s after %d votes of round %d", got, i, round)
				}
				stall(&p, i)
			}
			if got := p.rule.Stall(p.score); got != want || got.Advice() == "" {
				t.Errorf("got %q in round %d, want %q", got, round, want)
			}
			p.vote(1, round, win(round))
		}
	}
}

func TestOutlookFollowsTheScore(t *testing.T) {
	rule := preset(t, "default")
	left := func(wins, losses, ties int64) int64 { return rule.Outlook(independent(wins, losses, ties)).VotesLeft }
	if near, far := left(550, 450, 0), left(500, 500, 0); near > 1000 || far < 3000 {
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
	if got := rule.Outlook(cast(rule, trial.Score{}, 6, 4, 0)); got.VotersNeeded != (got.VotesLeft+9)/10 {
		t.Errorf("with one spent voter: %+v", got)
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
