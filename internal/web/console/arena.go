package console

import (
	"cmp"
	"context"
	"net/http"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/chat"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web"
)

// How much of the leaderboard, the characters and the voter's chats is shown beside a chat.
const sideBoardRows, sideCharacterRows, sideChatRows = 8, 30, 6

// chatView is the arena page.
type chatView struct {
	chat.Chat
	With        character.Character
	Authors     []submission.Record // of the newest replies, once they have a vote
	Deployed    int                 // up to 2, before the first message
	Refusal     *fault.Error
	Draft       string // the message that was refused
	RefusedName string

	Characters []character.Character
	Recent     []chat.Summary
	Board      []submission.Record
	Decides    bool // the viewer's votes count in trials
}

func (c *Console) chatView(ctx context.Context, caller account.Caller, voter chat.Voter, shown chat.Chat) (v chatView, err error) {
	v.Chat, v.Decides = shown, c.Battles.Decides(caller)
	if v.With, err = c.Characters.Get(ctx, caller.Arena, shown.Character); fault.From(err).Kind == fault.NotFound {
		v.With = character.Character{Name: shown.Opening.BotName} // a chat outlives its character
	} else if err != nil {
		return v, err
	}
	if v.Authors, err = c.authorsOf(ctx, caller, shown.Last()); err != nil {
		return v, err
	}
	if len(shown.Turns) == 0 {
		deployed, err := submission.List(ctx, c.DB.Queries, submission.Filter{Arena: caller.Arena, Status: lease.Deployed, Limit: 2})
		if v.Deployed = len(deployed); err != nil {
			return v, err
		}
	}
	if v.Characters, err = c.Characters.List(ctx, caller.Arena, "", sideCharacterRows); err != nil {
		return v, err
	}
	if v.Recent, err = c.Chats.List(ctx, voter, sideChatRows); err != nil {
		return v, err
	}
	if caller.Require(web.Everyone...) != nil {
		return v, nil //nolint:nilerr // The leaderboard is not theirs to read, but the chat is.
	}
	v.Board, err = c.Board.Rows(ctx, leaderboard.View{Viewer: caller, Statuses: []lease.Status{lease.Deployed, lease.Inactive}, Limit: sideBoardRows})
	submission.TellApart(v.Board)
	return v, err
}

func (c *Console) authorsOf(ctx context.Context, caller account.Caller, t chat.Turn) (authors []submission.Record, err error) {
	if t.Result.A == "" {
		return nil, nil
	}
	for _, id := range []submission.ID{t.Result.A, t.Result.B} {
		s, err := submission.GetIn(ctx, c.DB.Queries, caller.Arena, id)
		if err != nil {
			return nil, err
		}
		authors = append(authors, s.Record(c.Eligibility, caller))
	}
	submission.TellApart(authors)
	return authors, nil
}

func (c *Console) opening(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	if caller.Role == account.ComparisonVoter {
		return leave(w, r, homeOf(caller.Invitee))
	}
	if !c.Battles.MayVote(caller) {
		return leave(w, r, "/models") // that page is their home
	}
	return c.forVoter(c.openChat)(w, r, caller)
}

// openChat shows a new chat. Picking a character goes back to the latest chat with it, unless a new one is asked for.
func (c *Console) openChat(w http.ResponseWriter, r *http.Request, caller account.Caller, v chat.Voter) (templ.Component, error) {
	picked := character.ID(r.FormValue("character"))
	if picked != "" && r.FormValue("new") == "" {
		if latest, err := c.Chats.Latest(r.Context(), v, picked); err != nil {
			return nil, err
		} else if latest != "" {
			return leave(w, r, storedChatURL(latest))
		}
	}
	with, err := c.Characters.Get(r.Context(), caller.Arena, cmp.Or(picked, character.BuiltIn()[0].ID))
	if err != nil {
		return nil, err
	}
	name := r.FormValue("name")
	refused := chat.CheckName(name)
	if refused != nil {
		name = ""
	}
	view, err := c.chatView(r.Context(), caller, v, chat.Begin(with, name))
	if err != nil || refused == nil {
		return chatPage(view), err
	}
	view.Refusal, view.RefusedName = fault.From(refused), r.FormValue("name")
	return c.refuse(w, r, caller, refused, chatPage(view))
}

// pickURL leads to a character, under the name that the voter has chosen.
func (v chatView) pickURL(ctx context.Context, id character.ID, fresh string) string {
	return visitOf(ctx).link("/", "character", string(id), "name", v.Opening.UserName, "new", fresh)
}
