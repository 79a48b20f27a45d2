package arena_test

import (
	"fmt"
	"testing"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Users who always regenerate, and keep the later reply, give any model half of their votes.
func TestSwipesCannotPassAModelAsNoWorse(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		rule, _ := trial.Preset("personal")
		rule.Goal = trial.NoWorse
		f.join("champion", 1)
		f.join("challenger", 2)
		open := f.get("challenger").Trial
		f.write(func(tx store.Tx) (err error) {
			err = tx.SetTrialRule(t.Context(), query.SetTrialRuleParams{ID: int64(open.ID), Rule: store.Encode(rule)})
			for n := 0; n < 100 && err == nil; n++ {
				vote := arena.Vote{Voter: arena.Voter{App: "app", Name: fmt.Sprint(n)}, A: open.Challenger, Swipe: true}
				vote.Winner = []arena.Winner{arena.WinnerA, arena.WinnerB}[n%2]
				_, _, err = arena.CountVote(t.Context(), tx, open.ID, vote)
			}
			return err
		})
		if got := f.get("challenger").Trial; got.Verdict != trial.Open || got.Rule.Stall(got.Score) != trial.Swipes {
			t.Errorf("got %+v, want it open and stalled by swipes", got)
		}
	})
}
