package console

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/chat"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/reply"
)

// tryout is a chat with one submission, and how its last reply came about.
type tryout struct {
	subject
	Characters []character.Character
	Chosen     character.ID
	Turn       turn
	Reply      *reply.Reply
	Error      *fault.Error
}

// chat opens a conversation, or answers the next message in it.
func (c *Console) chat(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	s, err := c.Lifecycle.Managed(r.Context(), caller, idOf(r))
	if err != nil {
		return nil, err
	}
	var t tryout
	if t.subject, err = c.subjectOf(r.Context(), s, caller); err != nil {
		return nil, err
	}
	if t.Characters, err = c.Characters.List(r.Context(), caller.Arena, "", sideCharacterRows); err != nil {
		return nil, err
	}
	t.Chosen = cmp.Or(character.ID(r.FormValue("character")), t.Characters[0].ID)
	if r.Method != http.MethodPost {
		chosen, err := c.Characters.Get(r.Context(), caller.Arena, t.Chosen)
		t.Turn.Before = chosen.Opening("You")
		return tryoutPage(t), err
	}

	if t.Turn, err = readTurn(r); err != nil {
		return nil, err
	}
	answer, err := c.Battles.Chat(r.Context(), s, t.Turn.said())
	if err != nil {
		t.Error = fault.From(fault.Disclose(err))
		return c.refuse(w, r, caller, err, tryoutPage(t))
	}
	t.Turn, t.Reply = turn{Before: extended(t.Turn.said(), t.Turn.Before.BotName, answer.Text)}, &answer
	return tryoutPage(t), nil
}

// A turn is what a person is about to say in a try-out, which is not stored.
type turn struct {
	Before  prompt.Conversation
	Message string
}

func readTurn(r *http.Request) (turn, error) {
	var c prompt.Conversation
	if json.Unmarshal([]byte(r.PostFormValue("conversation")), &c) != nil {
		return turn{}, fault.New(fault.Invalid, "invalid_conversation", "the form has lost its conversation").WithHint("reload the page")
	}
	// The page shows only these fields, so a model must get no others.
	c = prompt.Conversation{Memory: c.Memory, Prompt: c.Prompt, ChatHistory: c.ChatHistory, BotName: c.BotName, UserName: c.UserName}
	t := turn{Before: c, Message: strings.TrimSpace(typed(r, "message"))}
	return t, chat.CheckText(t.Message)
}

func (t turn) said() prompt.Conversation { return extended(t.Before, t.Before.UserName, t.Message) }

func extended(c prompt.Conversation, sender, message string) prompt.Conversation {
	c.ChatHistory = append(slices.Clip(c.ChatHistory), prompt.Message{Sender: sender, Message: message})
	return c
}
