package comparison

import (
	"cmp"
	"context"
	"slices"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/evaluation/judge"
	"gauntlet/internal/platform/store/query"
)

// nextMatch returns the match on which the voter's vote matters most, of those that need a reader.
func (cs *Comparisons) nextMatch(ctx context.Context, v voter, votes []query.BallotVotesRow) (contest.Match, bool, error) {
	ballot := contest.Ballot{Models: len(v.Models), Prompts: v.Prompts}
	for _, row := range votes {
		ballot.Votes = append(ballot.Votes, shownAs(row.Voter, row.Prompt, row.A, row.B, row.Winner == string(arena.WinnerA), row.Winner == string(arena.WinnerB)))
	}
	judgments, err := cs.DB.ListJudgments(ctx, string(v.ID))
	for _, row := range judgments { // over both orders, a judge's lean toward a side cancels
		if row.Winner != "" {
			ballot.Judged = append(ballot.Judged, shownAs("", row.Prompt, row.First, row.Second, row.Winner == string(judge.A), row.Winner == string(judge.B)))
		}
	}
	settled := map[[2]int][]int64{} // prompts in order, by two places
	ballot.Skip = func(m contest.Match) bool {
		prompts, known := settled[[2]int{m.A, m.B}]
		if !known {
			var failure error
			prompts, failure = cs.DB.SettledPrompts(ctx, query.SettledPromptsParams{ComparisonID: string(v.ID), A: int64(m.A), B: int64(m.B)})
			settled[[2]int{m.A, m.B}], err = prompts, cmp.Or(err, failure)
		}
		_, skip := slices.BinarySearch(prompts, int64(m.Prompt))
		return skip
	}
	m, found := ballot.Next(v.name)
	return m, found, err
}

// shownAs returns a vote on two places that were shown in either order.
func shownAs(voter string, prompt, first, second int64, firstWon, secondWon bool) contest.Vote {
	vote := contest.Vote{Match: contest.Match{Prompt: int(prompt), A: int(min(first, second)), B: int(max(first, second))}, Voter: voter}
	if firstWon == secondWon {
		vote.Score = 0.5
	} else if aWon := firstWon == (first < second); aWon {
		vote.Score = 1
	}
	return vote
}
