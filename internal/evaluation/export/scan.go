package export

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// pageSize is small because each battle of a page may have a megabyte of text.
const pageSize = 128

// A vote is a cast ballot, and its battle's text if that is kept and was asked for.
type vote query.VotesAfterRow

func (v vote) hasText() bool { return v.Conversation.Valid }

func (v vote) conversation() (c prompt.Conversation, err error) {
	if err := store.Decode(v.Conversation.String, &c); err != nil {
		return c, fmt.Errorf("read the conversation of battle %s: %w", v.Vote.ID, err)
	}
	return c, nil
}

// scan yields the votes that f admits, without regard to its limit. Each page is
// one short statement, and nothing is held in the database while the caller works.
func scan(ctx context.Context, db *store.DB, f Filter, withText bool) iter.Seq2[vote, error] {
	since, until := int64(math.MinInt64), int64(math.MaxInt64)
	if !f.Since.IsZero() {
		since = f.Since.UnixMilli()
	}
	if !f.Until.IsZero() {
		until = f.Until.UnixMilli()
	}
	return func(yield func(vote, error) bool) {
		from := query.VotesAfterParams{Arena: string(f.Arena), VotedAt: since, WithText: withText || f.HasText, Side: string(cmp.Or(f.Submission, f.Against)), RowLimit: pageSize}
		if f.NewestFirst {
			from.VotedAt = until
		}
		for {
			votes, err := readPage(ctx, db, from, f.NewestFirst)
			if err != nil {
				yield(vote{}, err)
				return
			}
			for _, v := range votes {
				from.VotedAt, from.ID = v.Vote.VotedAt, v.Vote.ID
				if from.VotedAt < since || from.VotedAt >= until || f.admits(v) && !yield(v, nil) {
					return
				}
			}
			if len(votes) < pageSize {
				return
			}
		}
	}
}

func readPage(ctx context.Context, db *store.DB, from query.VotesAfterParams, backward bool) ([]vote, error) {
	if backward {
		return asVotes(db.VotesBefore(ctx, query.VotesBeforeParams(from)))
	}
	return asVotes(db.VotesAfter(ctx, from))
}

func asVotes[Row query.VotesAfterRow | query.VotesBeforeRow](rows []Row, err error) ([]vote, error) {
	votes := make([]vote, len(rows))
	for i, row := range rows {
		votes[i] = vote(row)
	}
	return votes, err
}
