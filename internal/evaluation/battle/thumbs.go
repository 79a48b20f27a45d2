package battle

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// ReplyID names a reply that is in no battle. It holds the reply's author, encrypted, so nothing is stored until a thumb comes.
type ReplyID string

// NewReplyID returns an id that only this app can use, and only for this voter.
func NewReplyID(c account.Caller, voter string, author submission.Submission) ReplyID {
	return newReplyID(c, voter, author, 0)
}

func newReplyID(c account.Caller, voter string, author submission.Submission, turn int64) ReplyID {
	data := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(author.Seq)), uint64(turn))
	return ReplyID(c.Pseudonyms.Seal(replyScope(c, voter), data))
}

func replyScope(c account.Caller, voter string) string { return "reply\n" + c.App() + "\n" + voter }

var errNoSuchReply = fault.New(fault.NotFound, "reply_not_found", "this app and voter were given no such reply").
	WithHint("send the completion's id, and its request's user as voter; for a battle, use /battles/{id}/feedback")

// GiveThumb keeps an opinion of a single reply, in place of any earlier one. That of a swipe is shown to nobody while it could tell who wrote an open turn's reply.
func (bs *Battles) GiveThumb(ctx context.Context, c account.Caller, id ReplyID, voter string, o Opinion) error {
	voter = VoterID(cmp.Or(voter, arena.Unnamed))
	if err := o.check(); err != nil {
		return err
	}
	data, err := c.Pseudonyms.Open(replyScope(c, voter), string(id))
	if err != nil {
		return errNoSuchReply
	}
	author, err := bs.db.EntryAt(ctx, int64(binary.BigEndian.Uint64(data)))
	if store.Absent(err) {
		return errNoSuchReply
	} else if err != nil {
		return err
	}
	// Feedback hangs from a conversation and a reply, which here have no text.
	row := query.PutFeedbackParams{
		ConversationID: uuid.NewSHA1(uuid.Nil, []byte(id[:nonceLength])).String(), SubmissionID: author,
		ThumbsUp: o.ThumbsUp, Comment: o.Text, SentAt: time.Now().UnixMilli(), Turn: int64(binary.BigEndian.Uint64(data[8:])),
	}
	return bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		added, err := tx.InsertConversation(ctx, query.InsertConversationParams{ID: row.ConversationID, Arena: string(c.Arena), App: c.App(), Voter: voter, CreatedAt: row.SentAt})
		if err == nil && added == 1 {
			err = tx.InsertReply(ctx, query.InsertReplyParams{ConversationID: row.ConversationID, EntryID: author})
		}
		if err == nil && row.Turn != 0 {
			err = tx.BlockTurn(ctx, query.BlockTurnParams{Arena: string(c.Arena), App: c.App(), Voter: voter, Turn: row.Turn, Nonce: rand.Int64(), CreatedAt: row.SentAt})
		}
		if err == nil {
			row.Seq, err = tx.NextNumber(ctx, "feedback")
		}
		if err == nil {
			_, err = tx.PutFeedback(ctx, row)
		}
		return err
	})
}

// nonceLength is the random start of a [ReplyID]. Its last character has spare bits, so the whole has several spellings.
const nonceLength = 16

// dropSingleReplies deletes a voter's open turns, and their thumbs on replies that were in no battle. It returns how many there were.
func (bs *Battles) dropSingleReplies(ctx context.Context, in account.Arena, v arena.Voter) (deleted int64, err error) {
	err = bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		turns, err := tx.DeleteVotersTurns(ctx, query.DeleteVotersTurnsParams{Arena: string(in), App: v.App, Voter: v.Name})
		if err != nil {
			return err
		}
		thumbs, err := tx.DeleteVotersThumbs(ctx, query.DeleteVotersThumbsParams{Arena: string(in), App: v.App, Voter: v.Name})
		deleted = turns + thumbs
		return err
	})
	return deleted, err
}
