package comparison

import (
	"strings"
	"testing"

	"gauntlet/internal/evaluation/contest"
)

func TestWithNoWinnerTheHeadlineSaysOnlyWhatTheVotesShow(t *testing.T) {
	for name, c := range map[string]struct {
		prompts, wins, ties int // of the second model
		want                string
	}{
		"a wide lead is not level":  {100, 14, 6, "more votes would settle it"},
		"nearly all ties are level": {400, 1, 300, "are level"},
		"every prompt has a vote":   {8, 8, 0, "or else it takes more than these 8 prompts"},
	} {
		field := contest.Field{Models: 2, Prompts: c.prompts, People: true}
		for prompt := range c.wins + c.ties {
			vote := contest.Vote{Match: contest.Match{Prompt: prompt, A: 0, B: 1}, Voter: "kim"}
			if prompt >= c.wins {
				vote.Score = 0.5
			}
			field.Votes = append(field.Votes, vote)
		}
		s := field.Standings()
		r := Report{
			Comparison: Comparison{State: Voting, Prompts: c.prompts}, Baseline: "base", Margin: contest.Margin, DecidedBy: FromPeople,
			People: &PeopleReport{Votes: len(field.Votes), Voters: 1}, Models: []ModelReport{{Name: "base"}, {Name: "tune"}},
			Results: Results{Running: []string{"tune", "base"}, MorePrompts: s.More},
		}
		if got := headline(r, s); len(s.Running) != 2 || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q with %d in the running, want %q", name, got, len(s.Running), c.want)
		}
	}
}
