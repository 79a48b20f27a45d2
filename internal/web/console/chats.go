package console

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/chat"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

const (
	// maxRatingWait is how long a vote waits for its fit, so that the voter sees the board move.
	maxRatingWait = 300 * time.Millisecond
	// maxReplyWait is how long a browser with no script waits for replies. Proxies give up at 30 or 60 s.
	maxReplyWait = 25 * time.Second
)

func storedChatURL(id chat.ID) string { return "/chats/" + string(id) }

func chatID(r *http.Request) chat.ID { return chat.ID(r.PathValue("id")) }

// A chatHandler is a [handler] of one voter's chats.
type chatHandler func(http.ResponseWriter, *http.Request, account.Caller, chat.Voter) (templ.Component, error)

func (c *Console) forVoter(handle chatHandler) handler {
	return func(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
		v, err := c.Chats.Voter(r.Context(), caller, voter(w, r, caller), browserName(r))
		if err != nil {
			return nil, err
		}
		page, err := handle(w, r, caller, v)
		if fromHTMX(r) && caller.Role == account.Visitor && fault.Is(err, "chat_not_found") {
			err = account.ErrNoKey // they had the chat open, so their session has ended
		}
		return page, err
	}
}

func (c *Console) listChats(_ http.ResponseWriter, r *http.Request, _ account.Caller, v chat.Voter) (templ.Component, error) {
	all, err := c.Chats.List(r.Context(), v, chat.MaxPerVoter)
	return chatsPage(all), err
}

func (c *Console) showChat(w http.ResponseWriter, r *http.Request, caller account.Caller, v chat.Voter) (templ.Component, error) {
	if r.Header.Get("HX-Trigger") == "poll" {
		last, err := c.Chats.LastTurn(r.Context(), v, chatID(r))
		if err != nil {
			return nil, err
		}
		authors, err := c.authorsOf(r.Context(), caller, last)
		return answers(chatID(r), last, authors), err
	}
	stored, err := c.Chats.Get(r.Context(), v, chatID(r))
	if err != nil {
		return nil, err
	}
	w.Header().Set("HX-Replace-Url", storedChatURL(stored.ID))
	view, err := c.chatView(r.Context(), caller, v, stored)
	return chatPage(view), err
}

func (c *Console) say(w http.ResponseWriter, r *http.Request, caller account.Caller, v chat.Voter) (templ.Component, error) {
	current, err := c.chatOfForm(r, caller, v)
	if err != nil {
		return nil, err
	}
	m := chat.Message{Text: strings.TrimSpace(typed(r, "message")), Again: r.PostFormValue("again") != "", Shared: r.PostFormValue("shared") != ""}
	switch refused := c.Chats.Send(r.Context(), v, current, m); {
	case refused != nil && fromHTMX(r):
		return nil, refused
	case refused != nil:
		view, err := c.chatView(r.Context(), caller, v, current)
		if err != nil {
			return nil, err
		}
		view.Refusal, view.Draft, view.Shared = fault.From(refused), m.Text, m.Shared
		return c.refuse(w, r, caller, refused, chatPage(view))
	case !fromHTMX(r):
		ctx, cancel := context.WithTimeout(r.Context(), maxReplyWait)
		defer cancel()
		c.Chats.AwaitReplies(ctx, v, current.ID)
	}
	return backToChat(w, r, current.ID)
}

// chatOfForm returns the chat that a message is for. Only the form of a chat that had not begun names a character.
func (c *Console) chatOfForm(r *http.Request, caller account.Caller, v chat.Voter) (chat.Chat, error) {
	id, with := chat.ID(r.PostFormValue("chat")), character.ID(r.PostFormValue("character"))
	stored, err := c.Chats.Get(r.Context(), v, id)
	if fault.From(err).Kind != fault.NotFound || with == "" {
		return stored, err
	}
	ch, err := c.Characters.Get(r.Context(), caller.Arena, with)
	fresh := chat.Begin(ch, r.PostFormValue("name"))
	fresh.ID = cmp.Or(id, fresh.ID)
	return fresh, err
}

func (c *Console) vote(w http.ResponseWriter, r *http.Request, caller account.Caller, v chat.Voter) (templ.Component, error) {
	if err := c.Chats.Vote(r.Context(), v, chatID(r), battle.ID(r.PostFormValue("battle")), arena.Winner(r.PostFormValue("winner"))); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), maxRatingWait)
	defer cancel()
	_ = c.Board.AwaitRatings(ctx, caller.Arena) // the page is as good with the last ones
	return backToChat(w, r, chatID(r))
}

func (c *Console) stopReplies(w http.ResponseWriter, r *http.Request, _ account.Caller, v chat.Voter) (templ.Component, error) {
	if err := c.Chats.Stop(r.Context(), v, chatID(r)); err != nil {
		return nil, err
	}
	return backToChat(w, r, chatID(r))
}

func (c *Console) deleteChat(w http.ResponseWriter, r *http.Request, _ account.Caller, v chat.Voter) (templ.Component, error) {
	if err := c.Chats.Delete(r.Context(), v, chatID(r)); err != nil {
		return nil, err
	}
	return leave(w, r, "/chats")
}

// backToChat redirects in a way that htmx follows too, and so swaps in the part that has changed.
func backToChat(w http.ResponseWriter, r *http.Request, id chat.ID) (templ.Component, error) {
	http.Redirect(w, r, storedChatURL(id), http.StatusSeeOther) //nolint:gosec // the id only ends a path of ours
	return nil, nil
}

// typed returns a form's field with the line ends that its writer saw.
func typed(r *http.Request, name string) string {
	return strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n")
}
