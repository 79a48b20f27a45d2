package chat

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// MaxMessage is the most characters in a message.
const MaxMessage = 50_000

// Message is what a voter sends.
type Message struct {
	Text   string
	Again  bool // in place of Text: ask again for the newest turn, which got no reply, or two bad ones
	Shared bool // the contestants' owners may read the chat up to here, once this turn has its vote
}

// CheckText refuses a message that is empty or too long.
func CheckText(text string) error {
	if text == "" {
		return fault.New(fault.Invalid, "empty_message", "there was no message to send").WithHint("type one first")
	}
	if n := utf8.RuneCountInString(text); n > MaxMessage {
		return fault.New(fault.TooLarge, "message_too_long", "the message has %s characters, and the limit is %s", humanize.Comma(int64(n)), humanize.Comma(MaxMessage)).
			WithHint("shorten it, or send it in parts")
	}
	return nil
}

var (
	errRepeated = errors.New("the turn is under way already")
	errOpenTurn = fault.New(fault.Conflict, "turn_open", "the last message still waits for its replies or your vote").WithHint("send this one after that")
	errTooMany  = fault.New(fault.Conflict, "too_many_chats", "you have reached the limit of %d chats", MaxPerVoter).WithHint("delete one first")
	errFull     = fault.New(fault.TooLarge, "chat_full", "this chat is as long as a chat can be").WithHint("start a new one")
	errBusy     = fault.New(fault.Busy, "arena_busy", "the server is answering too many chats").WithHint("try again shortly")
)

// Send stores a message, and has it answered in the background. It stores c too, if that is fresh from [Begin].
// The message takes the place of one that got no reply. To repeat it while its turn is open changes nothing.
func (cs *Chats) Send(ctx context.Context, v Voter, c Chat, m Message) error {
	if !idPattern.MatchString(string(c.ID)) {
		return errNotFound
	}
	if err := CheckText(m.Text); err != nil && !m.Again {
		return err
	}
	select {
	case cs.slots <- struct{}{}:
	default:
		return errBusy
	}
	var r run
	err := cs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		r, err = addTurn(ctx, tx, v, c, m)
		return err
	})
	if err == nil {
		cs.answering.Go(func() {
			defer func() { <-cs.slots }()
			cs.answer(r)
		})
		return nil
	}
	<-cs.slots
	if errors.Is(err, errRepeated) {
		return nil
	}
	return err
}

func addTurn(ctx context.Context, tx store.Tx, v Voter, fresh Chat, m Message) (run, error) {
	row, err := getOrInsert(ctx, tx, v, fresh)
	if err != nil {
		return run{}, err
	}
	c, err := chatOf(ctx, tx.Queries, row)
	if err != nil {
		return run{}, err
	}
	number, text, err := c.place(m)
	if err != nil {
		return run{}, err
	}
	talk := c.after(number)
	talk.ChatHistory = append(talk.ChatHistory, prompt.Message{Sender: talk.UserName, Message: text})
	if talk.Check() != nil {
		return run{}, errFull
	}

	turn := query.InsertChatTurnParams{
		ChatID: row.ID, Number: int64(number), Run: rand.Text(), ByVisitor: v.caller.Role == account.Visitor, StartedAt: time.Now().UnixMilli(), Message: text,
	}
	if number == 0 {
		row.Title = fmt.Sprintf("%.100s", strings.Join(strings.Fields(text), " "))
	}
	if err := tx.TouchChat(ctx, query.TouchChatParams{ID: row.ID, Title: row.Title, Shared: m.Shared, UpdatedAt: turn.StartedAt}); err != nil {
		return run{}, err
	}
	if err := tx.DeleteChatTurn(ctx, query.DeleteChatTurnParams{ChatID: row.ID, Number: turn.Number}); err != nil {
		return run{}, err
	}
	return run{
		turn: turnKey{row.ID, turn.Number, turn.Run}, caller: v.caller,
		request: battle.Request{Voter: v.name, Conversation: talk, Shared: m.Shared},
	}, tx.InsertChatTurn(ctx, turn)
}

func getOrInsert(ctx context.Context, tx store.Tx, v Voter, fresh Chat) (query.Chat, error) {
	row, err := tx.GetChat(ctx, string(fresh.ID))
	switch {
	case err == nil && !v.owns(row), store.Absent(err) && len(fresh.Turns) > 0:
		return row, errNotFound
	case !store.Absent(err):
		return row, err
	}
	if n, err := tx.CountChats(ctx, query.CountChatsParams{Arena: v.arena, App: v.app, Voter: v.name}); err != nil {
		return row, err
	} else if n >= MaxPerVoter {
		return row, errTooMany
	}
	row = query.Chat{
		ID: string(fresh.ID), Arena: v.arena, App: v.app, Voter: v.name,
		CharacterID: string(fresh.Character), BotName: fresh.Opening.BotName, Opening: store.Encode(fresh.Opening),
	}
	return row, tx.InsertChat(ctx, query.InsertChatParams(row))
}

// place returns the number and the text of the turn that a message makes.
func (c Chat) place(m Message) (number int, text string, err error) {
	last, next := c.Last(), len(c.Turns)
	open, unanswered := last.State == Writing || last.State == Voting, last.State == Failed || last.State == Stopped
	switch {
	case open && (m.Again || m.Text == last.Message):
		return 0, "", errRepeated
	case open:
		return 0, "", errOpenTurn
	case m.Again && (unanswered || last.Result.Winner == arena.BothBad):
		return next - 1, last.Message, nil
	case m.Again:
		return 0, "", errRepeated
	case unanswered:
		return next - 1, m.Text, nil
	}
	return next, m.Text, nil
}
