package api

import (
	"context"
	"strconv"
	"strings"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) feedbackRoutes() {
	handle(a, route{"give-feedback", "POST /battles/{id}/feedback", web.Voters, "Give a thumb and a comment on one reply, after the vote"}, a.giveFeedback)
	handle(a, route{"give-thumb", "POST /replies/{reply}/feedback", []account.Role{account.App}, "Give a thumb and a comment on a single reply from /v1"}, a.giveThumb)
	handle(a, route{"list-feedback", "GET /submissions/{id}/feedback", web.Developers, "Read the feedback on your submission, newest first"}, a.listFeedback)
}

// NewFeedback is an opinion of one of a battle's replies.
type NewFeedback struct {
	Side arena.Winner `json:"side" enum:"a,b"`
	battle.Opinion
}

// NewThumb is an opinion of a reply that was in no battle.
type NewThumb struct {
	Voter    string `json:"voter" required:"false" doc:"The user that the reply's request named, if any."`
	ThumbsUp bool   `json:"thumbs_up"`
	Text     string `json:"text" required:"false" doc:"Up to 4,000 characters, in the voter's words."`
}

// FeedbackPage is a page of a submission's feedback, and the thumbs of all of it.
type FeedbackPage struct {
	Page[battle.Feedback]
	battle.Thumbs
}

type (
	giveFeedbackInput struct {
		ID   battle.ID `path:"id"`
		Body NewFeedback
	}
	giveThumbInput struct {
		ID   string `path:"reply" doc:"The completion's id."`
		Body NewThumb
	}
	listFeedbackInput struct {
		Addressed
		Paging
	}
)

func (a *API) giveFeedback(ctx context.Context, c account.Caller, in *giveFeedbackInput) (NamedSide, error) {
	author, err := a.Battles.GiveFeedback(ctx, c, in.ID, in.Body.Side, in.Body.Opinion)
	return NamedSide{author}, err
}

func (a *API) giveThumb(ctx context.Context, c account.Caller, in *giveThumbInput) (NewThumb, error) {
	_, id, _ := strings.Cut(in.ID, "cmpl-")
	return in.Body, a.Battles.GiveThumb(ctx, c, battle.ReplyID(id), in.Body.Voter, battle.Opinion{ThumbsUp: in.Body.ThumbsUp, Text: in.Body.Text})
}

func (a *API) listFeedback(ctx context.Context, c account.Caller, in *listFeedbackInput) (page FeedbackPage, err error) {
	before, err := in.position()
	if err != nil {
		return page, err
	}
	list, err := a.Battles.Feedback(ctx, c, in.ID, before, in.Limit+1)
	if err != nil {
		return page, err
	}
	page.Page = pageOf(list, in.Limit, func(last int) string { return strconv.FormatInt(list[last].Seq, 10) })
	page.Thumbs, err = a.Battles.Thumbs(ctx, in.ID)
	return page, err
}
