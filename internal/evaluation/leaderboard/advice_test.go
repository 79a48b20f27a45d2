package leaderboard

import (
	"strings"
	"testing"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/serving/lease"
)

// ranked returns a deployed contender whose interval is 20 points either way.
func ranked(name string, rank int, rating float64, verdict trial.Verdict, changes ...func(*contender)) *contender {
	c := &contender{label: name}
	c.ID, c.Status = submission.ID(name), lease.Deployed
	c.Standing.Rating = &submission.Rating{Value: rating, Lower: rating - 20, Upper: rating + 20, Rank: &rank, WorstRank: &rank}
	if verdict != trial.Open {
		c.Trial = &submission.Trial{Champion: "old", Verdict: verdict, Rule: trial.Rule{Version: trial.Version}, Battles: 100}
	}
	for _, change := range changes {
		change(c)
	}
	return c
}

func TestAdviceClaimsNoMoreThanItsEvidence(t *testing.T) {
	inactive := func(c *contender) { c.Status = lease.Inactive }
	old := ranked("old", 13, 1000, trial.Open)
	winner := func(changes ...func(*contender)) []*contender {
		return []*contender{ranked("a", 1, 1100, trial.Better, changes...)}
	}
	moving, stalled := &submission.Trial{}, &submission.Trial{Score: trial.Score{}.Skip(trial.Visitors)}
	for name, tc := range map[string]struct {
		field
		want string // the basis and the picks
		says string
	}{
		"nothing":        {field{}, "none", "no answer"},
		"a clear leader": {field{leader: ranked("x", 1, 1000, trial.Open)}, "rating x", "no trial has tested"},
		"a close leader": {field{leader: ranked("x", 1, 1000, trial.Open, func(c *contender) { c.Standing.Rating.WorstRank = new(3) })}, "none", "down to 3"},

		"an untried champion": {field{champion: old}, "none", "not by a verdict"},
		"a proven champion":   {field{champion: winner()[0]}, "title a", "won its trial"},
		"a defended title":    {field{champion: old, failed: 2}, "title old", "held off 2 challengers"},
		"a champion away":     {field{champion: ranked("old", 1, 1000, trial.Better, inactive)}, "none", "is inactive, so trials wait"},
		"a low champion":      {field{champion: old}, "none", "at rank 13"},

		"a winner": {field{champion: old, passed: winner()}, "verdict a", "Ship a: it beat the champion, old"},
		"close winners": {
			field{champion: old, passed: append(winner(), ranked("b", 2, 1070, trial.Better), ranked("c", 3, 1050, trial.Better))},
			"verdict a b", "c beat it too",
		},
		"a provisional winner": {
			field{champion: old, passed: append(winner(), ranked("b", 20, 900, trial.Better, func(c *contender) { c.Standing.Rating.Provisional = true }))},
			"verdict a b", "do not tell them apart",
		},
		"an unreliable winner": {field{champion: old, passed: winner(func(c *contender) { c.Trial.Failures = 30 })}, "title old", "failed 30 of its 100"},
		"a withheld winner":    {field{champion: old, passed: winner(func(c *contender) { c.Withheld = true })}, "title old", "family-friendly"},
		"a retired winner":     {field{champion: old, passed: winner(inactive)}, "title old", "a beat the champion, but is no longer deployed"},
		"a closed arena":       {field{closed: true, champion: old, passed: winner(inactive)}, "verdict a", "closed before a promotion"},
		"no worse":             {field{champion: old, passed: []*contender{ranked("a", 1, 1100, trial.NoWorse)}}, "title old", "does not mean better: a"},
		"better, as it was":    {field{champion: old, passed: winner(func(c *contender) { c.Trial.Rule.Version = 0 })}, "title old", "does not mean better: a"},

		"open trials":  {field{champion: old, open: []*submission.Trial{moving, stalled, moving}}, "none", "2 trials are open, and may change this. 1 trial cannot move"},
		"a mere name":  {field{champion: old, leader: ranked("x", 1, 1200, trial.Open, func(c *contender) { c.Kind = submission.Imported })}, "none", "x, a name from a file"},
		"an even lead": {field{champion: old, failed: 1, leader: ranked("x", 1, 1200, trial.Even)}, "title old", "its verdict against the champion is even"},
	} {
		a := tc.advice()
		got, said := string(a.Basis), a.Sentence+" "+strings.Join(a.Notes, " ")
		for _, pick := range a.Ship {
			got += " " + pick.Name
		}
		if got != tc.want || !strings.Contains(said, tc.says) {
			t.Errorf("%s: got %q and %q, want %q and %q", name, got, said, tc.want, tc.says)
		}
	}
}
