package comparison

import (
	"context"

	"gauntlet/internal/evaluation/judge"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store/query"
)

// Pair is two stored replies to one prompt.
type Pair struct {
	Conversation prompt.Conversation
	A, B         query.ComparisonReply
}

// readPair reads the replies of the models at two places.
func readPair(ctx context.Context, q *query.Queries, id ID, number, a, b int) (p Pair, err error) {
	if p.Conversation, err = conversationOf(ctx, q, id, number); err != nil {
		return p, err
	}
	if p.A, err = q.GetComparisonReply(ctx, query.GetComparisonReplyParams{ComparisonID: string(id), Prompt: int64(number), Place: int64(a)}); err != nil {
		return p, err
	}
	p.B, err = q.GetComparisonReply(ctx, query.GetComparisonReplyParams{ComparisonID: string(id), Prompt: int64(number), Place: int64(b)})
	return p, err
}

// Settled returns the result of a pair that nobody needs to read, or no basis.
func (p Pair) Settled() (Basis, judge.Winner) {
	switch aFailed, bFailed := p.A.Failure != "", p.B.Failure != ""; {
	case isErased(p.Conversation):
		return Erased, ""
	case aFailed && bFailed:
		return Forfeit, judge.Tie
	case aFailed:
		return Forfeit, judge.B
	case bFailed:
		return Forfeit, judge.A
	case p.A.Text == p.B.Text:
		return Identical, judge.Tie
	}
	return "", ""
}
