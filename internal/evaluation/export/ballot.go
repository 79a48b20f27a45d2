package export

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/reply"
)

// ballot is a vote in the layout of lmsys/chatbot_arena_conversations, whose fields end at
// tstamp. Each field keeps to one type, since readers such as Arrow take it from the first rows.
type ballot struct {
	QuestionID    string       `json:"question_id"`
	ModelA        string       `json:"model_a"`
	ModelB        string       `json:"model_b"`
	Winner        string       `json:"winner"`
	Judge         string       `json:"judge"`
	ConversationA []message    `json:"conversation_a"`
	ConversationB []message    `json:"conversation_b"`
	Turn          int          `json:"turn"`
	Anony         bool         `json:"anony"`
	Tstamp        *json.Number `json:"tstamp"`
	SystemPrompt  string       `json:"system_prompt"`
	App           string       `json:"app"`
	LenA          int64        `json:"len_a"`
	LenB          int64        `json:"len_b"`
	FingerprintA  string       `json:"fingerprint_a"`
	FingerprintB  string       `json:"fingerprint_b"`
	Source        string       `json:"source"`
	Count         int64        `json:"count,omitempty"`

	// These are there only if the battle had them.
	FinishReasonA  reply.FinishReason `json:"finish_reason_a,omitempty"`
	FinishReasonB  reply.FinishReason `json:"finish_reason_b,omitempty"`
	Tools          json.RawMessage    `json:"tools,omitempty"`
	ToolChoice     json.RawMessage    `json:"tool_choice,omitempty"`
	ResponseFormat json.RawMessage    `json:"response_format,omitempty"`

	votedAt time.Time
}

var winners = map[arena.Winner]string{arena.WinnerA: "model_a", arena.WinnerB: "model_b", arena.Tie: "tie", arena.BothBad: "tie (bothbad)"}

// eachBallot calls write for each vote. A row that stands for several is repeated
// unless counts were asked for, since LMArena's tools would take it for one.
func (e Export) eachBallot(ctx context.Context, withText bool, write func(ballot) error) error {
	written, known := 0, identities{}
	for v, err := range scan(ctx, e.db, e.request.Filter, withText) {
		if err != nil {
			return err
		}
		b, err := e.ballot(v)
		if err != nil {
			return err
		}
		if b.FingerprintA, err = known.of(ctx, e.db, b.ModelA); err != nil {
			return err
		}
		if b.FingerprintB, err = known.of(ctx, e.db, b.ModelB); err != nil {
			return err
		}
		copies := v.Vote.Votes
		if e.request.Counts {
			b.Count, copies = copies, 1
		}
		for i := range copies {
			if i > 0 {
				b.QuestionID = v.Vote.ID + "#" + strconv.FormatInt(i+1, 10)
			}
			written++
			if err := write(b); err != nil || written == e.request.Limit {
				return err
			}
		}
	}
	return nil
}

// identities caches each submission's, by id.
type identities map[string]string

func (known identities) of(ctx context.Context, db *store.DB, id string) (string, error) {
	if known[id] == "" {
		s, err := submission.Get(ctx, db.Queries, submission.ID(id))
		if err != nil {
			return "", err
		}
		known[id] = s.Identity()
	}
	return known[id], nil
}

func (e Export) ballot(v vote) (ballot, error) {
	row, at := v.Vote, time.UnixMilli(v.Vote.VotedAt)
	b := ballot{
		QuestionID: row.ID, ModelA: row.A, ModelB: row.B, Winner: winners[arena.Winner(row.Winner)],
		Judge: e.judge(arena.Voter{App: row.App, Name: row.Voter}), ConversationA: []message{}, ConversationB: []message{},
		Anony: true, Tstamp: tstamp(at), App: e.app(row.App), LenA: row.ALength, LenB: row.BLength, Source: row.Source, votedAt: at,
	}
	if !v.hasText() {
		return b, nil
	}
	c, err := v.conversation()
	if err != nil {
		return b, err
	}
	system, history := messagesOf(c)
	for _, m := range history {
		if m.Role == prompt.User {
			b.Turn++
		}
	}
	left, right, err := v.sides()
	b.SystemPrompt, b.Tools, b.ToolChoice, b.ResponseFormat = joined(system), c.Tools, c.ToolChoice, c.ResponseFormat
	b.ConversationA, b.FinishReasonA = slices.Concat(history, said(left.Text, left.ToolCalls)), left.FinishReason
	b.ConversationB, b.FinishReasonB = slices.Concat(history, said(right.Text, right.ToolCalls)), right.FinishReason
	return b, err
}

// tstamp gives Unix seconds, always with a fraction. It is nil for an imported
// time outside 2001 to 2096, which votefile could not tell from another unit.
func tstamp(t time.Time) *json.Number {
	if t.Unix() < 1e9 || t.Unix() >= 4e9 {
		return nil
	}
	return new(json.Number(fmt.Sprintf("%d.%03d", t.Unix(), t.UnixMilli()%1000)))
}
