package console

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web"
)

const (
	// How much of the leaderboard and of the characters is shown beside a chat.
	sideBoardRows, sideCharacterRows = 8, 30
	// maxRatingWait is how long a vote waits for its fit, so that the voter sees the board move.
	maxRatingWait = 300 * time.Millisecond
)

// chatView is the arena page around the present turn.
type chatView struct {
	Conversation prompt.Conversation
	Character    character.Character
	Characters   []character.Character
	Board        []submission.Record
	Decides      bool // the viewer's votes count in trials
}

// A turn is what a person is about to say.
type turn struct {
	Before  prompt.Conversation
	Message string
	Shared  bool // the contestants' owners may read it
}

func (c *Console) chatView(ctx context.Context, caller account.Caller, conversation prompt.Conversation) (v chatView, err error) {
	v.Conversation, v.Character = conversation, character.Character{Name: conversation.BotName}
	if v.Characters, err = c.Characters.List(ctx, caller.Arena, "", sideCharacterRows); err != nil {
		return v, err
	}
	if i := slices.IndexFunc(v.Characters, func(ch character.Character) bool { return cmp.Or(ch.Nickname, ch.Name) == conversation.BotName }); i >= 0 {
		v.Character = v.Characters[i]
	}
	if v.Decides = c.Battles.Decides(caller); caller.Require(web.Everyone...) != nil {
		return v, nil //nolint:nilerr // The leaderboard is not theirs to read, but the chat is.
	}
	v.Board, err = c.Board.Rows(ctx, leaderboard.View{Viewer: caller, Statuses: []lease.Status{lease.Deployed, lease.Inactive}, Limit: sideBoardRows})
	return v, err
}

func (c *Console) opening(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	if caller.Role == account.ComparisonVoter {
		return leave(w, r, homeOf(caller.Invitee))
	}
	if !c.Battles.MayVote(caller) {
		return leave(w, r, "/models") // that page is their home
	}
	view, err := c.chatView(r.Context(), caller, prompt.Conversation{})
	if err != nil {
		return nil, err
	}
	if view.Character, err = c.Characters.Get(r.Context(), caller.Arena, cmp.Or(character.ID(r.FormValue("character")), view.Characters[0].ID)); err != nil {
		return nil, err
	}
	view.Conversation = view.Character.Opening(cmp.Or(strings.TrimSpace(r.FormValue("name")), "You"))
	deployed, err := submission.List(r.Context(), c.DB.Queries, submission.Filter{Arena: caller.Arena, Status: lease.Deployed, Limit: 2})
	return chatPage(view, firstTurn(view, len(deployed))), err
}

func (c *Console) say(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	t, err := readTurn(r)
	if err != nil {
		return nil, err
	}
	battle, battleErr := c.Battles.Battle(r.Context(), caller, battle.Request{Voter: voter(w, r, caller), Conversation: t.said(), Shared: t.Shared})
	if battleErr == nil && battle.ID != "" {
		return showBattle(w, r, battle.ID)
	}
	if battleErr == nil {
		t = turn{Before: answered(battle.Conversation, battle.A.Text), Shared: t.Shared}
	}
	view, err := c.chatView(r.Context(), caller, t.Before)
	if err != nil || battleErr == nil {
		return chatPage(view, loneReply(t)), err
	}
	return c.refuse(w, r, caller, battleErr, chatPage(view, noReply(fault.From(battleErr), t)))
}

func (c *Console) battle(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	battle, err := c.ownBattle(w, r, caller)
	if err != nil {
		return nil, err
	}
	w.Header().Set("HX-Replace-Url", r.URL.EscapedPath()) // so that reloading loses nothing
	view, err := c.chatView(r.Context(), caller, battle.Conversation)
	if err != nil || battle.Result == nil {
		return chatPage(view, ballot(battle)), err
	}
	a, err := submission.GetIn(r.Context(), c.DB.Queries, caller.Arena, battle.Result.A)
	if err != nil {
		return nil, err
	}
	b, err := submission.GetIn(r.Context(), c.DB.Queries, caller.Arena, battle.Result.B)
	return chatPage(view, reveal(battle, a.Record(c.Eligibility, caller), b.Record(c.Eligibility, caller))), err
}

func (c *Console) vote(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	battle, err := c.ownBattle(w, r, caller)
	if err != nil {
		return nil, err
	}
	// A second tab that votes otherwise is shown the vote that stands.
	if _, err := c.Battles.Vote(r.Context(), caller, battle.ID, arena.Winner(r.PostFormValue("winner"))); err != nil && !fault.Is(err, "already_voted") {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), maxRatingWait)
	defer cancel()
	_ = c.Board.AwaitRatings(ctx, caller.Arena) // the page is as good with the last ones
	return showBattle(w, r, battle.ID)
}

func (c *Console) ownBattle(w http.ResponseWriter, r *http.Request, caller account.Caller) (battle.Battle, error) {
	return c.Battles.GetOwn(r.Context(), caller, battle.ID(r.PathValue("id")), voter(w, r, caller))
}

func showBattle(w http.ResponseWriter, r *http.Request, id battle.ID) (templ.Component, error) {
	http.Redirect(w, r, "/battles/"+string(id), http.StatusSeeOther)
	return nil, nil
}

func readTurn(r *http.Request) (t turn, err error) {
	t.Message, t.Shared = strings.TrimSpace(typed(r, "message")), r.PostFormValue("shared") != ""
	err = json.Unmarshal([]byte(r.PostFormValue("conversation")), &t.Before)
	// The page shows only these fields, so a model must get no others.
	t.Before = prompt.Conversation{Memory: t.Before.Memory, Prompt: t.Before.Prompt, ChatHistory: t.Before.ChatHistory, BotName: t.Before.BotName, UserName: t.Before.UserName}
	if r.PostFormValue("again") != "" {
		t = t.previous()
	}
	if err != nil || t.Message == "" {
		return t, fault.New(fault.Invalid, "empty_message", "there was no message to send").WithHint("type one first")
	}
	return t, nil
}

// typed returns a form's field with the line ends that its writer saw.
func typed(r *http.Request, name string) string {
	return strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n")
}

func (t turn) said() prompt.Conversation { return extended(t.Before, t.Before.UserName, t.Message) }

func answered(c prompt.Conversation, reply string) prompt.Conversation {
	return extended(c, c.BotName, reply)
}

func extended(c prompt.Conversation, sender, message string) prompt.Conversation {
	c.ChatHistory = append(slices.Clip(c.ChatHistory), prompt.Message{Sender: sender, Message: message})
	return c
}

// turnAfter goes on from the winner, or from the left if there is none.
func turnAfter(b battle.Battle) turn {
	if b.Result.Winner == arena.WinnerB {
		return turn{Before: answered(b.Conversation, b.B.Text), Shared: b.Shared}
	}
	return turn{Before: answered(b.Conversation, b.A.Text), Shared: b.Shared}
}

// previous takes back the last reply, and returns the turn that asked for it. It is shared only if t is.
func (t turn) previous() turn {
	history := t.Before.ChatHistory
	if t.Message = ""; len(history) >= 2 {
		t.Before.ChatHistory, t.Message = history[:len(history)-2], history[len(history)-2].Message
	}
	return t
}
