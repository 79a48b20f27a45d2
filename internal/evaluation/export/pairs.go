package export

import (
	"context"
	"iter"
	"strings"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store"
)

// Pair is a vote that a model can learn from: one reply was preferred to a different one.
type Pair struct {
	Battle               battle.ID
	Voter                arena.Voter
	VotedAt              time.Time
	Conversation         prompt.Conversation
	Chosen, Rejected     string
	ChosenBy, RejectedBy submission.ID // who wrote each
}

// Pairs yields the pairs among the votes that f chooses. It leaves out ties, battles
// whose text is gone, and replies that are blank or the same. An error is its last value.
func Pairs(ctx context.Context, db *store.DB, f Filter) iter.Seq2[Pair, error] {
	return func(yield func(Pair, error) bool) {
		given := 0
		for v, err := range scan(ctx, db, f, true) {
			var p Pair
			if err == nil {
				if !v.decided() {
					continue
				}
				p, err = v.pair()
			}
			if given++; !yield(p, err) || err != nil || given == f.Limit {
				return
			}
		}
	}
}

func (v vote) decided() bool {
	winner, a, b := arena.Winner(v.Vote.Winner), strings.TrimSpace(v.AText.String), strings.TrimSpace(v.BText.String)
	return (winner == arena.WinnerA || winner == arena.WinnerB) && a != "" && b != "" && a != b
}

func (v vote) pair() (p Pair, err error) {
	b := v.Vote
	p = Pair{
		Battle: battle.ID(b.ID), Voter: arena.Voter{App: b.App, Name: b.Voter}, VotedAt: time.UnixMilli(b.VotedAt),
		Chosen: v.AText.String, Rejected: v.BText.String, ChosenBy: submission.ID(b.A), RejectedBy: submission.ID(b.B),
	}
	if arena.Winner(b.Winner) == arena.WinnerB {
		p.Chosen, p.Rejected, p.ChosenBy, p.RejectedBy = p.Rejected, p.Chosen, p.RejectedBy, p.ChosenBy
	}
	p.Conversation, err = v.conversation()
	return p, err
}
