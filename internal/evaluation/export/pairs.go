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

	chosenCalls, rejectedCalls []prompt.ToolCall
}

// Pairs yields the pairs of texts among the votes that f chooses. It leaves out ties, battles whose
// text is gone, and replies that are blank, the same, or call a tool. An error is its last value.
func Pairs(ctx context.Context, db *store.DB, f Filter) iter.Seq2[Pair, error] {
	return pairs(ctx, db, f, false)
}

func pairs(ctx context.Context, db *store.DB, f Filter, withCalls bool) iter.Seq2[Pair, error] {
	return func(yield func(Pair, error) bool) {
		given := 0
		for v, err := range scan(ctx, db, f, true) {
			var p Pair
			var decided bool
			if err == nil {
				p, decided, err = v.pair()
			}
			if err == nil && (!decided || !withCalls && len(p.chosenCalls)+len(p.rejectedCalls) > 0) {
				continue
			}
			if given++; !yield(p, err) || err != nil || given == f.Limit {
				return
			}
		}
	}
}

// pair reports whether the vote preferred one reply to a different one.
func (v vote) pair() (p Pair, decided bool, err error) {
	b, winner := v.Vote, arena.Winner(v.Vote.Winner)
	chosen, rejected, err := v.sides()
	left, right := strings.TrimSpace(chosen.String()), strings.TrimSpace(rejected.String())
	if err != nil || winner != arena.WinnerA && winner != arena.WinnerB || left == "" || right == "" || left == right {
		return p, false, err
	}
	if winner == arena.WinnerB {
		chosen, rejected, b.A, b.B = rejected, chosen, b.B, b.A
	}
	p = Pair{
		Battle: battle.ID(b.ID), Voter: arena.Voter{App: b.App, Name: b.Voter}, VotedAt: time.UnixMilli(b.VotedAt),
		Chosen: chosen.Text, chosenCalls: chosen.ToolCalls, ChosenBy: submission.ID(b.A),
		Rejected: rejected.Text, rejectedCalls: rejected.ToolCalls, RejectedBy: submission.ID(b.B),
	}
	p.Conversation, err = v.conversation()
	return p, true, err
}
