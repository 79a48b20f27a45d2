// Package chat keeps the chats that people have in the console, in which each turn is a blind battle.
// A turn is answered in the background and through the database, so it needs no open request, and any replica can show it.
package chat

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// ID names a chat. It is drawn before the first message, so that sending that twice makes one chat.
type ID string

var idPattern = regexp.MustCompile(`^[A-Z2-7]{26}$`)

// Chat is one voter's conversation with a character.
type Chat struct {
	ID        ID
	Character character.ID
	Opening   prompt.Conversation // as the character was when the chat began
	Shared    bool                // the voter's latest choice
	Turns     []Turn
}

// Begin returns a chat with no turns, which is stored with its first message.
func Begin(with character.Character, userName string) Chat {
	return Chat{ID: ID(rand.Text()), Character: with.ID, Opening: with.Opening(userName)}
}

// CheckName refuses a user's name that [Begin] would have to cut.
func CheckName(name string) error {
	if n := utf8.RuneCountInString(name); n > character.MaxName {
		return fault.New(fault.Invalid, "name_too_long", "the name has %d characters, and the limit is %d", n, character.MaxName).WithHint("shorten it")
	}
	return nil
}

// Last returns the newest turn, or a zero one.
func (c Chat) Last() Turn {
	if len(c.Turns) == 0 {
		return Turn{}
	}
	return c.Turns[len(c.Turns)-1]
}

// Earlier returns the conversation before the newest turn.
func (c Chat) Earlier() prompt.Conversation { return c.after(max(0, len(c.Turns)-1)) }

// after returns the conversation after so many turns, all of which are done.
func (c Chat) after(turns int) prompt.Conversation {
	talk := c.Opening
	talk.ChatHistory = slices.Clone(talk.ChatHistory)
	for _, t := range c.Turns[:turns] {
		talk.ChatHistory = append(talk.ChatHistory,
			prompt.Message{Sender: talk.UserName, Message: t.Message}, prompt.Message{Sender: talk.BotName, Message: t.kept().Text})
	}
	return talk
}

// State is how far a turn has come. Only a chat's newest turn can be other than [Done].
type State string

// The states.
const (
	Writing State = "writing"
	Voting  State = "voting"
	Done    State = "done"
	Stopped State = "stopped" // by its voter
	Failed  State = "failed"
)

// Turn is a message and the replies to it.
type Turn struct {
	State     State
	Message   string
	StartedAt time.Time
	Replies   []battle.Side // two, or one if only one model answered; so far, if it is [Writing]
	Battle    battle.ID
	Result    battle.Result // once it has a vote; with no submissions if that came too late to count
	Problem   *fault.Error  // why it [Failed]
}

// kept is the reply that the chat goes on from: the winner, or else the first.
func (t Turn) kept() battle.Side {
	if t.Result.Winner == arena.WinnerB {
		return t.Replies[1]
	}
	return t.Replies[0]
}

// problem is what is stored of a fault.
type problem struct {
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

var errInterrupted = fault.New(fault.Unavailable, "interrupted", "the server stopped before the replies were written")

func turnOf(row query.ChatTurn) (Turn, error) {
	t := Turn{
		State: State(row.State), Message: row.Message, StartedAt: time.UnixMilli(row.StartedAt), Battle: battle.ID(row.BattleID),
		Result: battle.Result{Winner: arena.Winner(row.Winner), A: submission.ID(row.A), B: submission.ID(row.B)},
	}
	if t.State == Writing && time.Since(time.UnixMilli(row.HeartbeatAt)) > abandonedAfter {
		t.State, t.Problem = Failed, errInterrupted
		return t, nil
	}
	if t.State == Failed {
		var p problem
		err := store.Decode(row.Problem, &p)
		t.Problem = fault.New(fault.Unavailable, "no_reply", "%s", p.Message).WithHint("%s", p.Hint)
		return t, err
	}
	err := store.Decode(row.Replies, &t.Replies)
	return t, err
}

func chatOf(ctx context.Context, q *query.Queries, row query.Chat) (Chat, error) {
	rows, err := q.ChatTurns(ctx, row.ID)
	if err != nil {
		return Chat{}, err
	}
	c := Chat{ID: ID(row.ID), Character: character.ID(row.CharacterID), Shared: row.Shared, Turns: make([]Turn, len(rows))}
	for i, row := range rows {
		if c.Turns[i], err = turnOf(row); err != nil {
			return Chat{}, err
		}
	}
	err = store.Decode(row.Opening, &c.Opening)
	return c, err
}
