package battle

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Opinion is what a voter says of one reply. It moves no rating.
type Opinion struct {
	ThumbsUp bool   `json:"thumbs_up"`
	Text     string `json:"text" required:"false" doc:"Up to 4,000 characters, in the voter's words."`
	Public   bool   `json:"public" required:"false" doc:"Whether the submission's owner may read the conversation and the reply."`
}

// Feedback is an opinion as the submission's owner reads it.
type Feedback struct {
	Opinion
	Seq          int64                `json:"-"` // its place among all feedback
	Voter        string               `json:"voter" doc:"A pseudonym that tells voters apart, in place of the app's own id."`
	SentAt       time.Time            `json:"sent_at"`
	Conversation *prompt.Conversation `json:"conversation,omitempty" doc:"Only if it is public."`
	Reply        string               `json:"reply,omitempty" doc:"Only if it is public."`
	ToolCalls    []prompt.ToolCall    `json:"tool_calls,omitempty" doc:"The reply's. Only if it is public."`
}

// Thumbs sums a submission's feedback.
type Thumbs struct {
	Up   int64 `json:"thumbs_up"`
	Down int64 `json:"thumbs_down"`
}

const maxOpinionLength = 4000

var withoutLayout = strings.NewReplacer("\n", "", "\r", "", "\t", "")

func (o Opinion) check() error {
	if utf8.RuneCountInString(o.Text) > maxOpinionLength || !plainText(withoutLayout.Replace(o.Text)) {
		return fault.New(fault.Invalid, "invalid_feedback", "text must be at most %d characters of plain text", maxOpinionLength).
			WithHint("shorten it, and leave out control characters")
	}
	return nil
}

// GiveFeedback keeps an opinion of one side's reply, in place of any earlier one, and returns whose
// reply that was. The vote must come first, or a submission's thumbs would tell who is in the battle.
func (bs *Battles) GiveFeedback(ctx context.Context, c account.Caller, id ID, side arena.Winner, o Opinion) (submission.ID, error) {
	if err := o.check(); err != nil {
		return "", err
	}
	author, err := bs.author(ctx, c, id, side, o.Public)
	if err != nil {
		return "", err
	}
	row := query.PutFeedbackParams{
		ConversationID: string(id), SubmissionID: string(author),
		ThumbsUp: o.ThumbsUp, Comment: o.Text, Shared: o.Public, SentAt: time.Now().UnixMilli(),
	}
	var kept int64
	err = bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		if row.Seq, err = tx.NextNumber(ctx, "feedback"); err == nil {
			kept, err = tx.PutFeedback(ctx, row)
		}
		return err
	})
	if err == nil && kept == 0 {
		return "", errTextGone
	}
	return author, err
}

// author returns who wrote one side of a battle that has had its vote.
func (bs *Battles) author(ctx context.Context, c account.Caller, id ID, side arena.Winner, public bool) (submission.ID, error) {
	battle, err := bs.Get(ctx, c, id)
	switch {
	case err != nil:
		return "", err
	case battle.Result == nil:
		return "", fault.New(fault.Conflict, "not_voted", "this battle has no vote yet").WithHint("send the vote, and then the feedback")
	case public && !battle.Shared && c.Role == account.Visitor: // visitors are one app, so this may be anyone who saw the battle's address
		return "", fault.New(fault.Forbidden, "battle_not_shared", "a visitor cannot make feedback public on a battle that was not shared").
			WithHint("leave public out, or send it with the request for the battle too")
	case side == arena.WinnerA:
		return battle.Result.A, nil
	case side == arena.WinnerB:
		return battle.Result.B, nil
	}
	return "", fault.New(fault.Invalid, "invalid_feedback", "%.20q is not a side", side).WithHint("send a or b")
}

// Feedback lists what voters said of the caller's submission, newest first, leaving out voided voters.
// If before is not 0, it lists only feedback with a lower Seq.
func (bs *Battles) Feedback(ctx context.Context, c account.Caller, id submission.ID, before int64, limit int) ([]Feedback, error) {
	if _, err := bs.lifecycle.Managed(ctx, c, id); err != nil {
		return nil, err
	}
	rows, err := bs.db.ListFeedback(ctx, query.ListFeedbackParams{SubmissionID: string(id), Before: cmp.Or(before, math.MaxInt64), RowLimit: int32(limit)})
	if err != nil {
		return nil, err
	}
	list := make([]Feedback, len(rows))
	for i, row := range rows {
		if list[i], err = feedbackOf(row, c.Pseudonyms); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func feedbackOf(row query.ListFeedbackRow, names account.Pseudonyms) (Feedback, error) {
	given := row.Feedback
	f := Feedback{
		Opinion: Opinion{ThumbsUp: given.ThumbsUp, Text: given.Comment, Public: given.Shared},
		Seq:     given.Seq, Voter: names.Voter(row.App, row.Voter), SentAt: time.UnixMilli(given.SentAt).UTC(),
	}
	if !f.Public {
		return f, nil
	}
	f.Reply = row.Text
	err := cmp.Or(store.Decode(row.Conversation, &f.Conversation), store.Decode(row.ToolCalls.String, &f.ToolCalls))
	return f, err
}

// Thumbs counts a submission's feedback, leaving out voided voters.
func (bs *Battles) Thumbs(ctx context.Context, id submission.ID) (Thumbs, error) {
	row, err := bs.db.CountThumbs(ctx, string(id))
	return Thumbs(row), err
}
