package reward

import (
	"context"
	"iter"
	"time"

	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// A training takes the newest maxPairs. With fewer than the minimums, an interval cannot be trusted.
const (
	maxPairs         = 10_000
	minPairs         = 100
	minConversations = 10
)

func enough(pairs, conversations int) bool {
	return pairs >= minPairs && conversations >= minConversations
}

// pairs yields what a training that started then learns from, newest first.
func (t *Trainer) pairs(ctx context.Context, in account.Arena, started time.Time) iter.Seq2[export.Pair, error] {
	f := export.Filter{Arena: in, Until: started, NewestFirst: true, Limit: maxPairs}
	if !t.Config.VisitorsDecide {
		f.NotApps = []string{account.VisitorsApp}
	}
	return export.Pairs(ctx, t.DB, f)
}

// count returns how many pairs there are, and a fault if they are too few.
func (t *Trainer) count(ctx context.Context, in account.Arena, started time.Time) (int, error) {
	found, pairs := newChats(), 0
	for p, err := range t.pairs(ctx, in, started) {
		if err != nil {
			return 0, err
		}
		found.add(p)
		pairs++
	}
	return pairs, t.refuseTooFew(pairs, found.among(pairs))
}

func (t *Trainer) refuseTooFew(pairs, conversations int) error {
	if enough(pairs, conversations) {
		return nil
	}
	useless := "ties, imported votes, expired or forgotten text, or the same reply twice"
	if !t.Config.VisitorsDecide {
		useless = "visitors' votes, " + useless
	}
	return fault.New(fault.Conflict, "too_few_votes", "training needs %d votes from %d conversations, and there are %d from %d",
		minPairs, minConversations, pairs, conversations).WithHint("collect more; it cannot learn from %s", useless)
}
