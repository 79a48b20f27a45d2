package battle

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/reply"
)

// ID names a battle. It says nothing of the contestants.
type ID string

// Battle is two replies to one conversation. With no ID it is the one reply that could be had, in A.
type Battle struct {
	ID           ID
	Voter        string
	Shared       bool
	Conversation prompt.Conversation
	A, B         Side
	Dropped      prompt.Dropped // the most that either side lost to fit its context
	Result       *Result        // nil until the vote is cast
}

// Request asks for a battle.
type Request struct {
	Voter          string // the app's own name for the person
	Conversation   prompt.Conversation
	Shared         bool // the contestants' owners may read it once it has its vote
	IdempotencyKey string
	Overrides      Overrides
	Preview        *Preview // if it is set, follows the replies of [Battles.Battle] as they are written

	// These are for [Battles.Serve].
	Swipe     bool          // give one reply, and its rival's if the user regenerates
	Chat      string        // the client's own id for the chat, if it sends one
	Retry     bool          // the client says that it sends this again after an error
	OnReplyID func(ReplyID) // gets the id of a reply that is in no battle, before its first text

	onAuthor func(submission.Submission)
}

// noteAuthor is called once it is known who gives the only reply.
func (r Request) noteAuthor(s submission.Submission) {
	if r.onAuthor != nil {
		r.onAuthor(s)
	}
}

const maxVoterBytes = 200

// Battle draws two contestants and returns their replies, blind.
func (bs *Battles) Battle(ctx context.Context, c account.Caller, request Request) (Battle, error) {
	c, err := bs.AsVoter(c)
	if err != nil {
		return Battle{}, err
	}
	return bs.play(ctx, c, request, bs.drawIfOpen, nil)
}

// play has the drawn contestants answer, and stores their battle. A repeated request gets what the first one got.
func (bs *Battles) play(ctx context.Context, c account.Caller, request Request, draw drawFunc, onText func(string)) (Battle, error) {
	if err := request.check(); err != nil {
		return Battle{}, err
	}
	id := request.battleID(c)
	if request.IdempotencyKey != "" {
		if earlier, err := bs.replay(ctx, c, id, request); !errors.Is(err, errNoBattle) {
			return earlier, err
		}
	}
	m, replies, err := bs.drawAndAnswer(ctx, c.Arena, request, draw, onText)
	if err != nil {
		return Battle{}, err
	}
	bs.live.addAnswered(replies)

	battle := Battle{Voter: request.Voter, Shared: request.Shared, Conversation: request.Conversation, A: replies[0].side(), Dropped: mostDropped(replies)}
	row := query.InsertVoteParams{ID: string(id), Arena: string(c.Arena), ConversationID: string(id), Source: string(FromBallot), App: c.App(), Voter: request.Voter, Votes: 1, Shared: request.Shared}
	if len(replies) == 2 {
		battle.ID, battle.B = id, replies[1].side()
		blind(replies[0].ToolCalls) // the sides share these
		blind(replies[1].ToolCalls)
		row.TrialID, row.Uncounted = bs.countsIn(c, m, replies)
	} else if request.noteAuthor(replies[0].by); request.IdempotencyKey == "" {
		return battle, nil
	}
	stored := make([]query.InsertReplyParams, len(replies))
	for i, t := range replies {
		stored[i] = t.row(string(id))
	}
	first, err := bs.save(ctx, battle, row, stored)
	if streamed := onText != nil && len(m) == 1; err == nil && !first && !streamed {
		return bs.replay(ctx, c, id, request)
	}
	return battle, err
}

// countsIn returns the trial that a battle is drawn for, if any, and why its vote will be left out, if it will.
func (bs *Battles) countsIn(c account.Caller, m match, replies []attempt) (trialID int64, uncounted string) {
	if replies[0].Unscored != nil || replies[1].Unscored != nil {
		return 0, arena.Unscored
	}
	if t := m.trial(); t != nil {
		trialID = int64(t.ID)
	}
	if !bs.Decides(c) {
		uncounted = arena.ByVisitor
	}
	return trialID, uncounted
}

func (r Request) check() error { return cmp.Or(checkVoter(r.Voter), r.Conversation.Check()) }

func checkVoter(voter string) error {
	if voter == "" || len(voter) > maxVoterBytes || !plainText(voter) {
		return fault.New(fault.Invalid, "invalid_voter", "voter must be 1 to %d bytes of plain text", maxVoterBytes).
			WithHint("send your app's own id for the person who will vote")
	}
	return nil
}

func plainText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// battleID is the same for a repeated request. Otherwise it rises with time, which keeps inserts cheap.
func (r Request) battleID(c account.Caller) ID {
	if r.IdempotencyKey == "" {
		return ID(uuid.Must(uuid.NewV7()).String())
	}
	sender := c.Arena.Qualify(c.App())
	if c.Role == account.Visitor { // visitors share one app, and must not share their keys
		sender += "\n" + r.Voter
	}
	return ID(uuid.NewSHA1(uuid.Nil, []byte(sender+"\n"+r.IdempotencyKey)).String())
}

func (bs *Battles) replay(ctx context.Context, c account.Caller, id ID, request Request) (Battle, error) {
	earlier, err := bs.Get(ctx, c, id)
	if err == nil && (earlier.Voter != request.Voter || earlier.Shared != request.Shared || store.Encode(earlier.Conversation) != store.Encode(request.Conversation)) {
		return Battle{}, fault.New(fault.Conflict, "idempotency_key_reused", "this Idempotency-Key made a battle from another request").
			WithHint("send a new key with a new voter or conversation")
	}
	return earlier, err
}

// save stores a conversation with its replies, and an open ballot if there are two. It reports whether it is the first with its id.
func (bs *Battles) save(ctx context.Context, b Battle, ballot query.InsertVoteParams, replies []query.InsertReplyParams) (bool, error) {
	ballot.A, ballot.B, ballot.CreatedAt = replies[0].EntryID, replies[len(replies)-1].EntryID, time.Now().UnixMilli()
	ballot.ALength, ballot.BLength = b.A.length(), b.B.length()
	conversation := query.InsertConversationParams{
		ID: ballot.ID, Arena: ballot.Arena, App: ballot.App, Voter: b.Voter, Shared: b.Shared, Lone: len(replies) == 1, CreatedAt: ballot.CreatedAt, Conversation: store.Encode(b.Conversation),
	}
	if b.Dropped != (prompt.Dropped{}) {
		conversation.Dropped = store.Encode(b.Dropped)
	}

	var added int64
	err := bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		if added, err = tx.InsertConversation(ctx, conversation); err != nil || added == 0 {
			return err
		}
		for _, r := range replies {
			if err := tx.InsertReply(ctx, r); err != nil || conversation.Lone {
				return err
			}
		}
		if _, err := tx.InsertVote(ctx, ballot); err != nil || ballot.TrialID == 0 {
			return err
		}
		return arena.CountBattle(ctx, tx, submission.TrialID(ballot.TrialID), false)
	})
	if err == nil && b.ID != "" {
		bs.Counts.Battles.Add(added)
	}
	return err == nil && added > 0, err
}

// row is the reply as it is stored. What was not measured is null.
func (t attempt) row(conversationID string) query.InsertReplyParams {
	var calls sql.NullString
	if len(t.ToolCalls) > 0 {
		calls = sql.NullString{String: store.Encode(t.ToolCalls), Valid: true}
	}
	m := t.measures()
	return query.InsertReplyParams{
		ConversationID: conversationID, EntryID: string(t.by.ID), Text: t.Text, ToolCalls: calls,
		Likelihood:   likelihoodOf(t.Reply),
		FinishReason: sql.NullString{String: string(t.FinishReason), Valid: true},
		PromptTokens: sql.NullInt64{Int64: int64(t.PromptTokens), Valid: t.PromptTokens > 0},
		Tokens:       sql.NullInt64{Int64: int64(t.Tokens), Valid: t.Tokens > 0},
		LatencyMs:    sql.NullInt64{Int64: t.Latency.Milliseconds(), Valid: true},
		ScoringMs:    sql.NullInt64{Int64: t.Scoring.Milliseconds(), Valid: t.Scoring > 0},
		Seconds:      nullable(&m.Seconds), FirstTokenSeconds: nullable(m.FirstToken), Cost: nullable(m.Cost),
	}
}

// likelihoodOf is kept because it cannot be had later, when a learned reward model must be compared with it.
func likelihoodOf(r reply.Reply) (best sql.NullFloat64) {
	if r.Scoring > 0 { // the rewards are a model's
		return best
	}
	for _, c := range r.Candidates {
		if c.Reward != nil && (!best.Valid || *c.Reward > best.Float64) {
			best = sql.NullFloat64{Float64: *c.Reward, Valid: true}
		}
	}
	return best
}

var errNoBattle = fault.New(fault.NotFound, "battle_not_found", "there is no such battle").
	WithHint("use the battle_id that this app was given; one that gets no vote expires")

// Get reads a battle that the caller's app started.
func (bs *Battles) Get(ctx context.Context, c account.Caller, id ID) (Battle, error) {
	row, err := bs.db.GetVote(ctx, query.GetVoteParams{ID: string(id), Arena: string(c.Arena), App: c.App()})
	if store.Absent(err) {
		return bs.loneReply(ctx, c, id)
	} else if err != nil {
		return Battle{}, err
	}
	text, err := bs.db.GetBattleText(ctx, row.ID)
	if store.Absent(err) {
		return Battle{}, errTextGone
	} else if err != nil {
		return Battle{}, err
	}
	b := Battle{ID: id, Voter: row.Voter, Shared: row.Shared}
	if row.Winner != "" {
		b.Result = new(resultOf(row))
	}
	err = b.read(text)
	return b, err
}

// read fills in what a battle's stored text holds.
func (b *Battle) read(text query.GetBattleTextRow) (err error) {
	if b.A, err = ReadSide(text.AText, text.AToolCalls, text.AFinishReason); err != nil {
		return err
	}
	if b.B, err = ReadSide(text.BText, text.BToolCalls, text.BFinishReason); err != nil {
		return err
	}
	return cmp.Or(store.Decode(text.Conversation, &b.Conversation), store.Decode(text.Dropped, &b.Dropped))
}

// loneReply reads the one reply that is kept for a repeat of its request.
func (bs *Battles) loneReply(ctx context.Context, c account.Caller, id ID) (Battle, error) {
	row, err := bs.db.GetLoneReply(ctx, query.GetLoneReplyParams{ID: string(id), Arena: string(c.Arena), App: c.App()})
	if store.Absent(err) {
		return Battle{}, errNoBattle
	} else if err != nil {
		return Battle{}, err
	}
	b := Battle{Voter: row.Voter, Shared: row.Shared}
	err = b.read(query.GetBattleTextRow{Conversation: row.Conversation, Dropped: row.Dropped, AText: row.Text, AToolCalls: row.ToolCalls, AFinishReason: row.FinishReason})
	return b, err
}
