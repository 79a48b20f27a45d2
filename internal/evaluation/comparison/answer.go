package comparison

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"unicode/utf8"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// blank is the failure of a model that answered with nothing.
const blank = "its reply was blank"

// answerAll gives every prompt the model's reply, and then frees its engine.
func (r *run) answerAll(ctx context.Context, m Model) error {
	l, err := r.await(ctx, m, isPinned)
	if err != nil {
		return err
	}
	fingerprint := l.Fingerprint()
	unanswered, err := r.reuseReplies(ctx, m, fingerprint)
	if err != nil {
		return err
	}
	if err := callAll(ctx, r, m, m.Name+" answers", unanswered, r.answer); err != nil {
		return err
	}
	return r.write(ctx, func(tx store.Tx) error {
		if err := tx.SetAnswered(ctx, query.SetAnsweredParams{ComparisonID: string(r.ID), Place: int64(m.Place)}); err != nil {
			return err
		}
		return r.Leases.Release(ctx, tx, m.Lease, lease.System.Because("it has answered every prompt"))
	})
}

// reuseReplies copies the replies that the owner's other comparisons have from this model. It returns a row, yet to be filled, for each of the rest.
func (r *run) reuseReplies(ctx context.Context, m Model, fingerprint string) (unanswered []query.InsertComparisonReplyParams, err error) {
	err = r.write(ctx, func(tx store.Tx) error {
		unanswered = nil
		if err := tx.SetFingerprint(ctx, query.SetFingerprintParams{ComparisonID: string(r.ID), Place: int64(m.Place), Fingerprint: fingerprint}); err != nil {
			return err
		}
		prompts, err := tx.UnansweredPrompts(ctx, query.UnansweredPromptsParams{ComparisonID: string(r.ID), Place: int64(m.Place)})
		if err != nil {
			return err
		}
		for _, p := range prompts {
			row := query.InsertComparisonReplyParams{ComparisonID: string(r.ID), Place: int64(m.Place), Prompt: p.Number, CacheKey: digest(r.arena.Qualify(r.Owner), fingerprint, p.Digest)}
			copied, err := tx.CopyComparisonReply(ctx, query.CopyComparisonReplyParams{ComparisonID: row.ComparisonID, Place: row.Place, Prompt: row.Prompt, CacheKey: row.CacheKey})
			if err != nil {
				return err
			}
			if copied == 0 {
				unanswered = append(unanswered, row)
			} else {
				r.meter.add(1)
			}
		}
		return nil
	})
	return unanswered, err
}

// answer makes one call, and stores its reply or the model's failure.
func (r *run) answer(ctx context.Context, l lease.Lease, row query.InsertComparisonReplyParams) error {
	c, err := conversationOf(ctx, r.DB.Queries, r.ID, int(row.Prompt))
	if err != nil {
		return err
	}
	if isErased(c) {
		row.CacheKey = ""
		return r.keep(ctx, 1, func(ctx context.Context, tx store.Tx) error { return tx.InsertComparisonReply(ctx, row) })
	}
	answer, failure, outage := r.ask(ctx, l, c)
	switch {
	case outage != nil:
		return outage
	case failure != nil:
		row.Failure, row.CacheKey = lease.Printable(fault.From(failure).Message), "" // the next comparison gives it another chance
	case answer.Blank():
		row.Failure = blank
	}
	row.Text = shown(answer)
	if len(answer.ToolCalls) > 0 {
		row.ToolCalls = store.Encode(answer.ToolCalls)
	}
	row.Length, row.FinishReason = int64(utf8.RuneCountInString(row.Text)), string(answer.FinishReason)
	row.PromptCut = answer.Dropped != prompt.Dropped{}
	row.PromptTokens, row.SampledTokens = known(int64(answer.Usage.PromptTokens)), known(int64(answer.Usage.Tokens))
	row.Tokens, row.LatencyMs = known(int64(answer.Tokens)), sql.NullInt64{Int64: answer.Latency.Milliseconds(), Valid: failure == nil}
	return r.keep(ctx, 1, func(ctx context.Context, tx store.Tx) error { return tx.InsertComparisonReply(ctx, row) })
}

// shown is a reply as a judge or a voter reads it: its text and its tool calls, and never its thinking.
func shown(r reply.Reply) string {
	lines := []string{r.Text}
	for _, call := range r.ToolCalls {
		lines = append(lines, fmt.Sprintf("[calls the tool %s with %s]", call.Called().Name, call.Called().Arguments))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func known(n int64) sql.NullInt64 { return sql.NullInt64{Int64: n, Valid: n > 0} }

func readyReply(id ID, place, number int, text string) query.InsertComparisonReplyParams {
	row := query.InsertComparisonReplyParams{ComparisonID: string(id), Place: int64(place), Prompt: int64(number), Text: text, Length: int64(utf8.RuneCountInString(text))}
	if text == "" {
		row.Failure = blank
	}
	return row
}

func conversationOf(ctx context.Context, q *query.Queries, id ID, number int) (c prompt.Conversation, err error) {
	row, err := q.GetComparisonPrompt(ctx, query.GetComparisonPromptParams{ComparisonID: string(id), Number: int64(number)})
	if err != nil {
		return c, err
	}
	err = store.Decode(row.Conversation, &c)
	return c, err
}
