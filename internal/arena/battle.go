package arena

import (
	"context"
	"encoding/json"
	"errors"
	"math/bits"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"gauntlet/internal/account"
	"gauntlet/internal/fault"
	"gauntlet/internal/prompt"
	"gauntlet/internal/store"
	"gauntlet/internal/store/query"
	"gauntlet/internal/submission"
)

// BattleID names a battle. It says nothing of the contestants.
type BattleID string

// Battle is two replies to one conversation. With no ID it is the one reply that could be had, in A.
type Battle struct {
	ID           BattleID
	Conversation prompt.Conversation
	A, B         string
	Result       *Result // nil until the vote is cast
}

// BattleRequest asks for a battle.
type BattleRequest struct {
	Voter          string // the app's own name for the person
	Conversation   prompt.Conversation
	IdempotencyKey string
}

const maxVoterBytes = 200

var (
	errNoContestants = fault.New(fault.Unavailable, "no_contestants", "no submission is ready to answer").
				WithHint("wait for one to be deployed, or submit one")
	// A battle's errors name no engine, since that could tell a voter who is in it.
	errNoReply = fault.New(fault.Unavailable, "no_reply", "no contestant could answer").WithHint("try again shortly")
	errBusy    = fault.New(fault.Busy, "arena_busy", "the engines are full").WithHint("try again shortly")
)

// Battle draws two contestants and returns their replies, blind.
func (a *Arena) Battle(ctx context.Context, c account.Caller, request BattleRequest) (Battle, error) {
	if err := request.check(); err != nil {
		return Battle{}, err
	}
	id := request.battleID(c)
	if request.IdempotencyKey != "" {
		if earlier, err := a.replay(ctx, c, id, request); !fault.Is(err, errNoBattle.Code) {
			return earlier, err
		}
	}

	contestants, err := a.draw(ctx)
	if err != nil {
		return Battle{}, err
	}
	texts, err := a.answer(ctx, contestants, request.Conversation)
	if err != nil {
		return Battle{}, err
	}
	if len(texts) == 1 {
		return Battle{Conversation: request.Conversation, A: texts[0]}, nil
	}

	battle := Battle{ID: id, Conversation: request.Conversation, A: texts[0], B: texts[1]}
	first, err := a.save(ctx, battle, query.InsertBattleParams{
		App: c.Owner, Voter: request.Voter, A: string(contestants[0].ID), B: string(contestants[1].ID),
	})
	if err == nil && !first {
		return a.replay(ctx, c, id, request)
	}
	return battle, err
}

func (r BattleRequest) check() error {
	if r.Voter == "" || len(r.Voter) > maxVoterBytes || !utf8.ValidString(r.Voter) || strings.ContainsFunc(r.Voter, unicode.IsControl) {
		return fault.New(fault.Invalid, "invalid_voter", "voter must be 1 to %d bytes of plain text", maxVoterBytes).
			WithHint("send your app's own id for the person who will vote")
	}
	return r.Conversation.Check()
}

// battleID is the same for a repeated request. Otherwise it rises with time, which keeps inserts cheap.
func (r BattleRequest) battleID(c account.Caller) BattleID {
	if r.IdempotencyKey != "" {
		return BattleID(uuid.NewSHA1(uuid.Nil, []byte(c.Owner+"\n"+r.Voter+"\n"+r.IdempotencyKey)).String())
	}
	return BattleID(uuid.Must(uuid.NewV7()).String())
}

func (a *Arena) replay(ctx context.Context, c account.Caller, id BattleID, request BattleRequest) (Battle, error) {
	earlier, err := a.Get(ctx, c, id)
	if err == nil && encode(earlier.Conversation) != encode(request.Conversation) {
		return Battle{}, fault.New(fault.Conflict, "idempotency_key_reused", "this Idempotency-Key made a battle on another conversation").
			WithHint("send a new key with a new conversation")
	}
	return earlier, err
}

// answer asks all contestants at once, and returns the replies of those that gave one.
func (a *Arena) answer(ctx context.Context, contestants []submission.Submission, c prompt.Conversation) ([]string, error) {
	if len(contestants) == 0 {
		return nil, errNoContestants
	}
	replies, errs := make([]string, len(contestants)), make([]error, len(contestants))
	var asked sync.WaitGroup
	for i, s := range contestants {
		asked.Go(func() {
			r, err := a.reply(ctx, s, c)
			replies[i], errs[i] = r.Text, err
		})
	}
	asked.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err // the voter left, which is no contestant's failure
	}

	var texts []string
	whyNone := errNoReply
	for i, err := range errs {
		switch {
		case err == nil:
			texts = append(texts, replies[i])
		case fault.From(err).Kind == fault.Busy:
			whyNone = errBusy
		default:
			a.recordFailure(ctx, contestants[i].ID, err)
		}
	}
	if texts == nil {
		return nil, whyNone
	}
	return texts, nil
}

// recordFailure counts a failure against the submission that failed. Its log gets
// the first ten and then ever fewer, so that a dead engine cannot flood it.
func (a *Arena) recordFailure(ctx context.Context, id submission.ID, cause error) {
	err := a.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		count, err := tx.AddFailure(ctx, string(id))
		if err != nil || (count > 10 && bits.OnesCount64(uint64(count)) != 1) {
			return err
		}
		return submission.Log(ctx, tx, id, submission.Warning, "Failed to answer a battle (failure %d): %s", count, fault.From(cause).Message)
	})
	if err != nil && ctx.Err() == nil {
		a.log.Error("cannot record a failed battle", "submission", id, "err", err)
	}
}

// save stores a battle, and reports whether it is the first with its id.
func (a *Arena) save(ctx context.Context, b Battle, row query.InsertBattleParams) (bool, error) {
	row.ID, row.CreatedAt = string(b.ID), time.Now().UnixMilli()
	row.ALength, row.BLength = int64(utf8.RuneCountInString(b.A)), int64(utf8.RuneCountInString(b.B))
	text := query.InsertBattleTextParams{BattleID: row.ID, Conversation: encode(b.Conversation), AText: b.A, BText: b.B}

	var added int64
	err := a.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		if added, err = tx.InsertBattle(ctx, row); err != nil || added == 0 {
			return err
		}
		return tx.InsertBattleText(ctx, text)
	})
	return err == nil && added > 0, err
}

var errNoBattle = fault.New(fault.NotFound, "battle_not_found", "there is no such battle").
	WithHint("use the battle_id that this app was given")

// Get reads a battle that the caller's app started.
func (a *Arena) Get(ctx context.Context, c account.Caller, id BattleID) (Battle, error) {
	row, rowErr := a.db.GetBattle(ctx, query.GetBattleParams{ID: string(id), App: c.Owner})
	text, textErr := a.db.GetBattleText(ctx, string(id))
	if err := errors.Join(rowErr, textErr); store.Absent(err) {
		return Battle{}, errNoBattle
	} else if err != nil {
		return Battle{}, err
	}
	b := Battle{ID: id, A: text.AText, B: text.BText}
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
