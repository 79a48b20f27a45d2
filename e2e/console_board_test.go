package e2e

import (
	"fmt"
	"testing"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/platform/account"
)

func TestEveryPageTellsVersionsApartAndTheMatrixKeepsItsChampion(t *testing.T) {
	t.Parallel()
	s := start(t, quickTrials)
	champion, winner := beatenChampion(s)
	var votes []battle.ImportedVote
	for i := range 13 {
		votes = append(votes,
			battle.ImportedVote{A: fmt.Sprint("famous-", i), B: string(champion.id), Winner: arena.WinnerA, Count: 300},
			battle.ImportedVote{A: fmt.Sprint("famous-", i), B: string(champion.id), Winner: arena.WinnerB, Count: 100})
	}
	must(s.Import(t.Context(), battle.Batch{Source: "test", Votes: votes}))
	_, reads := s.readers()
	must(0, reads.AwaitRatings(t.Context(), account.DefaultArena))

	b := browserOf(t, s.URL, s.Key)
	wantInOrder(t, b.open("/"), "tune v1", "tune v2")
	wantInOrder(t, b.open("/models"), "tune v2", "· "+string(winner.id), "tune v1", "· "+string(champion.id))
	wantInOrder(t, b.open("/leaderboard/matrix"), `class="matrix"`, "75%", `class="tag champion"`, "The best 12 of 15")
}
