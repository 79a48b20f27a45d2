package leaderboard

import (
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/serving/lease"
)

func (f field) noteOpenTrials(a *Advice) {
	if len(f.open) == 0 || f.champion.Status != lease.Deployed {
		return
	}
	stalls := map[trial.Stall]int{}
	for _, t := range f.open {
		stalls[t.Rule.Stall(t.Score)]++
	}
	if n := stalls[trial.Moving]; n > 0 {
		a.note("%s open, and may change this.", english.Plural(n, "trial is", "trials are"))
	}
	delete(stalls, trial.Moving)
	for _, why := range slices.Sorted(maps.Keys(stalls)) {
		a.note("%s cannot move, because %s.", english.Plural(stalls[why], "trial", ""), why.Advice())
	}
}

// noteRanks explains a table whose top is not the answer.
func (f field) noteRanks(a *Advice) {
	if rank := f.champion.rank(); rank > 1 {
		a.note("The champion is at rank %d. Ranks rest on all votes, but the title moves only by a verdict or an admin's word.", rank)
	}
	isLeader := func(c *contender) bool { return c.ID == f.leader.ID }
	if f.leader == nil || isLeader(f.champion) || slices.ContainsFunc(f.passed, isLeader) {
		return
	}
	switch t := f.leader.Trial; {
	case f.leader.Kind == submission.Imported:
		a.note("First is %s, a name from a file of votes. It has had no trial here.", f.leader.label)
	case t.IsOpen():
		a.note("First is %s, whose trial has no verdict yet.", f.leader.label)
	case t != nil && t.Champion == f.champion.ID && t.Verdict != trial.Open:
		a.note("First is %s, but its verdict against the champion is %s.", f.leader.label, t.Verdict)
	default:
		a.note("First is %s, which has no verdict against this champion.", f.leader.label)
	}
}
