package chat

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// MaxPerVoter is the most chats that one voter may keep in an arena.
const MaxPerVoter = 500

// Chats is the chats of one database. Their retention and forgetting are [battle.Battles]', with all other text.
type Chats struct {
	db      *store.DB
	battles *battle.Battles
	log     *slog.Logger

	closed    chan struct{}
	answering sync.WaitGroup
	slots     chan struct{}
}

// New returns the chats in db, of which this process answers up to atOnce at a time.
func New(db *store.DB, battles *battle.Battles, atOnce int, log *slog.Logger) *Chats {
	return &Chats{db: db, battles: battles, log: log, closed: make(chan struct{}), slots: make(chan struct{}, atOnce)}
}

// Close interrupts the turns that this process is answering. Their voters can ask again.
func (cs *Chats) Close() error {
	close(cs.closed)
	cs.answering.Wait()
	return nil
}

// Voter is whose chats are meant. It has the app and the name that their votes have.
type Voter struct {
	caller           account.Caller
	arena, app, name string
}

// Voter returns the caller as the voter of that name, if they may vote. Any chats
// that they had as the visitor browserName, before they signed in, become theirs.
func (cs *Chats) Voter(ctx context.Context, c account.Caller, name, browserName string) (Voter, error) {
	c, err := cs.battles.AsVoter(c)
	v := Voter{caller: c, arena: string(c.Arena), app: c.App(), name: name}
	if err != nil || v.app == account.VisitorsApp && name == browserName {
		return v, err
	}
	visitor := query.CountChatsParams{Arena: v.arena, App: account.VisitorsApp, Voter: browserName}
	if n, err := cs.db.CountChats(ctx, visitor); err != nil || n == 0 {
		return v, err
	}
	return v, cs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		return tx.MoveChats(ctx, query.MoveChatsParams{Arena: v.arena, App: visitor.App, Voter: visitor.Voter, NewApp: v.app, NewVoter: v.name})
	})
}

func (v Voter) owns(row query.Chat) bool {
	return row.Arena == v.arena && row.App == v.app && row.Voter == v.name
}

var errNotFound = fault.New(fault.NotFound, "chat_not_found", "this chat has been deleted, or is someone else's").
	WithHint("if you began it while signed in, sign in again")

// Get returns one of the voter's chats.
func (cs *Chats) Get(ctx context.Context, v Voter, id ID) (Chat, error) {
	row, err := cs.db.GetChat(ctx, string(id))
	if store.Absent(err) || err == nil && !v.owns(row) {
		return Chat{}, errNotFound
	} else if err != nil {
		return Chat{}, err
	}
	return chatOf(ctx, cs.db.Queries, row)
}

// ArenaOf returns the arena of a chat that an operator began, since they chat in all. It is "" for anyone else.
func (cs *Chats) ArenaOf(ctx context.Context, c account.Caller, id ID) account.Arena {
	if !c.Operator() {
		return ""
	}
	row, err := cs.db.GetChat(ctx, string(id))
	if err != nil || row.App != c.App() {
		return ""
	}
	return account.Arena(row.Arena)
}

// LastTurn is [Chat.Last] without reading the rest.
func (cs *Chats) LastTurn(ctx context.Context, v Voter, id ID) (Turn, error) {
	row, err := cs.lastRow(ctx, v, id)
	if err != nil {
		return Turn{}, err
	}
	return turnOf(row)
}

func (cs *Chats) lastRow(ctx context.Context, v Voter, id ID) (query.ChatTurn, error) {
	row, err := cs.db.LastChatTurn(ctx, query.LastChatTurnParams{ID: string(id), Arena: v.arena, App: v.app, Voter: v.name})
	if store.Absent(err) {
		return row, errNotFound
	}
	return row, err
}

// Summary is a chat in a list.
type Summary struct {
	ID        ID
	Character character.ID
	BotName   string
	Title     string // the start of its first message
	UpdatedAt time.Time
}

// List returns the voter's chats, the one with the latest message first.
func (cs *Chats) List(ctx context.Context, v Voter, limit int) ([]Summary, error) {
	rows, err := cs.db.ListChats(ctx, query.ListChatsParams{Arena: v.arena, App: v.app, Voter: v.name, RowLimit: int32(limit)})
	all := make([]Summary, len(rows))
	for i, row := range rows {
		all[i] = Summary{ID(row.ID), character.ID(row.CharacterID), row.BotName, row.Title, time.UnixMilli(row.UpdatedAt)}
	}
	return all, err
}

// Latest returns the voter's latest chat with a character, or "".
func (cs *Chats) Latest(ctx context.Context, v Voter, with character.ID) (ID, error) {
	all, err := cs.List(ctx, v, MaxPerVoter)
	for _, s := range all {
		if s.Character == with {
			return s.ID, nil
		}
	}
	return "", err
}

// Delete removes one of the voter's chats. Its battles and votes stay.
func (cs *Chats) Delete(ctx context.Context, v Voter, id ID) error {
	var deleted int64
	err := cs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		deleted, err = tx.DeleteChat(ctx, query.DeleteChatParams{ID: string(id), Arena: v.arena, App: v.app, Voter: v.name})
		return err
	})
	if err == nil && deleted == 0 {
		return errNotFound
	}
	cs.db.NoteErasure()
	return err
}
