package battle

import (
	"context"
	"database/sql"
	"encoding/json"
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
	A, B         string
	Result       *Result // nil until the vote is cast
}

// Request asks for a battle.
type Request struct {
	Voter          string // the app's own name for the person
	Conversation   prompt.Conversation
	Shared         bool // the contestants' owners may read it once it has its vote
	IdempotencyKey string
}

const maxVoterBytes = 200

// Battle draws two contestants and returns their replies, blind.
func (bs *Battles) Battle(ctx context.Context, c account.Caller, request Request) (Battle, error) {
	c, err := bs.asVoter(c)
	if err != nil {
		return Battle{}, err
	}
	return bs.play(ctx, c, request, bs.draw, nil)
}

// play has the drawn contestants answer, and stores their battle. A repeated request gets what the first one got.
func (bs *Battles) play(ctx context.Context, c account.Caller, request Request, draw func(context.Context) (match, error), onText func(string)) (Battle, error) {
	if err := request.check(); err != nil {
		return Battle{}, err
	}
	id := request.battleID(c)
	if request.IdempotencyKey != "" {
		if earlier, err := bs.replay(ctx, c, id, request); !errors.Is(err, errNoBattle) {
			return earlier, err
		}
	}
	m, err := draw(ctx)
	if err != nil {
		return Battle{}, err
	}
	replies, err := bs.answer(ctx, m, request.Conversation, onText)
	if err != nil {
		return Battle{}, err
	}

	battle := Battle{Voter: request.Voter, Shared: request.Shared, Conversation: request.Conversation, A: replies[0].Text}
	row := query.InsertBattleParams{ID: string(id), App: c.App(), Voter: request.Voter, Votes: 1, Shared: request.Shared}
	if len(replies) == 2 {
		battle.ID, battle.B = id, replies[1].Text
		row.TrialID, row.Uncounted = bs.countsIn(c, m, replies)
	} else if request.IdempotencyKey == "" {
		return battle, nil
	}
	first, err := bs.save(ctx, battle, row, replies[0], replies[len(replies)-1])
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

// isLoneReply reports whether a row holds no battle, but one reply that is kept for a repeat of its request.
func isLoneReply(row query.Battle) bool { return row.A == row.B }

func (r Request) check() error {
	if r.Voter == "" || len(r.Voter) > maxVoterBytes || !plainText(r.Voter) {
		return fault.New(fault.Invalid, "invalid_voter", "voter must be 1 to %d bytes of plain text", maxVoterBytes).
			WithHint("send your app's own id for the person who will vote")
	}
	return r.Conversation.Check()
}

func plainText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// battleID is the same for a repeated request. Otherwise it rises with time, which keeps inserts cheap.
func (r Request) battleID(c account.Caller) ID {
	if r.IdempotencyKey == "" {
		return ID(uuid.Must(uuid.NewV7()).String())
	}
	sender := c.App()
	if c.Role == account.Visitor { // visitors share one app, and must not share their keys
		sender += "\n" + r.Voter
	}
	return ID(uuid.NewSHA1(uuid.Nil, []byte(sender+"\n"+r.IdempotencyKey)).String())
}

func (bs *Battles) replay(ctx context.Context, c account.Caller, id ID, request Request) (Battle, error) {
	earlier, err := bs.Get(ctx, c, id)
	if err == nil && (earlier.Voter != request.Voter || earlier.Shared != request.Shared || encode(earlier.Conversation) != encode(request.Conversation)) {
		return Battle{}, fault.New(fault.Conflict, "idempotency_key_reused", "this Idempotency-Key made a battle from another request").
			WithHint("send a new key with a new voter or conversation")
	}
	return earlier, err
}

// save stores a battle, and reports whether it is the first with its id.
func (bs *Battles) save(ctx context.Context, b Battle, row query.InsertBattleParams, left, right attempt) (bool, error) {
	row.A, row.B, row.CreatedAt = string(left.by.ID), string(right.by.ID), time.Now().UnixMilli()
	row.ALength, row.BLength = int64(utf8.RuneCountInString(b.A)), int64(utf8.RuneCountInString(b.B))
	text := query.InsertBattleTextParams{BattleID: row.ID, Conversation: encode(b.Conversation), AText: b.A, BText: b.B, CreatedAt: row.CreatedAt}
	text.ALikelihood, text.BLikelihood = likelihoodOf(left.Reply), likelihoodOf(right.Reply)

	var added int64
	err := bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		if added, err = tx.InsertBattle(ctx, row); err != nil || added == 0 {
			return err
		}
		if row.TrialID != 0 {
			if err := arena.CountBattle(ctx, tx, submission.TrialID(row.TrialID), false); err != nil {
				return err
			}
		}
		return tx.InsertBattleText(ctx, text)
	})
	if err == nil && b.ID != "" {
		bs.Counts.Battles.Add(added)
	}
	return err == nil && added > 0, err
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
	row, rowErr := bs.db.GetBattle(ctx, query.GetBattleParams{ID: string(id), App: c.App()})
	text, textErr := bs.db.GetBattleText(ctx, string(id))
	if err := errors.Join(rowErr, textErr); store.Absent(rowErr) {
		return Battle{}, errNoBattle
	} else if store.Absent(textErr) {
		return Battle{}, errTextGone
	} else if err != nil {
		return Battle{}, err
	}
	b := Battle{ID: id, Voter: row.Voter, Shared: row.Shared, A: text.AText, B: text.BText}
	if isLoneReply(row) {
		b.ID = ""
	}
	if row.Winner != "" {
		b.Result = new(resultOf(row))
	}
	err := json.Unmarshal([]byte(text.Conversation), &b.Conversation)
	return b, err
}

func encode(c prompt.Conversation) string {
	encoded, _ := json.Marshal(c) // it holds only strings
	return string(encoded)
}
