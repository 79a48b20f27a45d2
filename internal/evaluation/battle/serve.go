package battle

import (
	"context"
	"slices"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// ChampionName is the model that the champion answers for.
const ChampionName = "champion"

// Models returns the contestants that the caller may ask by name, newest first.
func (bs *Battles) Models(ctx context.Context, c account.Caller) ([]submission.Submission, error) {
	r, err := bs.currentRoster(ctx, c.Arena)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(r.deployed), func(s submission.Submission) bool { return !mayAsk(c, s) }), nil
}

// Find returns the submission that a model stands for: the champion, an id, or the newest deployed version of a name.
// An app may ask any contestant; a developer, the champion and whatever of their own can answer.
func (bs *Battles) Find(ctx context.Context, c account.Caller, model string) (submission.Submission, error) {
	r, err := bs.currentRoster(ctx, c.Arena)
	if err != nil {
		return submission.Submission{}, err
	}
	if model == ChampionName {
		return r.champion()
	}
	s, deployed := r.named[model]
	if i := slices.IndexFunc(r.deployed, func(s submission.Submission) bool { return string(s.ID) == model }); i >= 0 && (!deployed || s.Owner == r.deployed[i].Owner) {
		s, deployed = r.deployed[i], true
	}
	if deployed && mayAsk(c, s) {
		return s, nil
	}
	if plainText(model) {
		if s, err := submission.GetIn(ctx, bs.db.Queries, c.Arena, submission.ID(model)); err == nil && c.Manages(s.Owner) {
			return s, nil
		}
	}
	return submission.Submission{}, fault.New(fault.NotFound, "model_not_found", "no model called %.80q is deployed for this key", model).WithHint("/v1/models lists those that are")
}

func mayAsk(c account.Caller, s submission.Submission) bool {
	return c.Role == account.App || c.Manages(s.Owner)
}

func (r *roster) champion() (submission.Submission, error) {
	if i := slices.IndexFunc(r.deployed, func(s submission.Submission) bool { return s.Champion }); i >= 0 {
		return r.deployed[i], nil
	}
	return submission.Submission{}, fault.New(fault.Unavailable, "no_champion", "no champion is deployed").
		WithHint("redeploy the champion or promote another; if there has been none, submit a model")
}

// Ask answers with one submission, outside any battle. change may alter each request to an engine, and may be nil.
// A developer's requests are in no live figure, which they could otherwise improve with easy ones.
func (bs *Battles) Ask(ctx context.Context, by account.Caller, s submission.Submission, c prompt.Conversation, change func(*reply.Request)) (reply.Reply, error) {
	r, err := bs.generate(ctx, s, c, change)
	if t := (attempt{s, r, err}); by.Role != account.Developer && s.Status == lease.Deployed && (err == nil || ctx.Err() == nil) {
		bs.live.addRequest(t)
		bs.live.addReply(t)
	}
	return r, err
}

func (bs *Battles) generate(ctx context.Context, s submission.Submission, c prompt.Conversation, change func(*reply.Request)) (reply.Reply, error) {
	if s.Warm() && s.Purpose == lease.ForContestant {
		return bs.generator.ReplyWith(ctx, s.Lease, c, engine.Live, change)
	}
	hint := "redeploy it first"
	if s.Status == lease.Pending {
		hint = "wait until it is deployed"
	}
	return reply.Reply{}, fault.New(fault.Conflict, "not_deployed", "%s is %s, so it cannot answer", s.ID, s.Status).WithHint("%s", hint)
}

// Serve answers a request of an app's own: with a battle, for the operator's share of them, and else
// with the champion's reply, which onText, if it is set, gets as it is made. No error says whose it was.
func (bs *Battles) Serve(ctx context.Context, c account.Caller, request Request, onText func(string)) (Battle, error) {
	if err := c.Require(account.App); err != nil {
		return Battle{}, err
	}
	var t turn
	var isTurn bool
	if request.Swipe {
		t, isTurn = turnOf(request.Conversation, request.Chat)
	}
	request.onAuthor = func(s submission.Submission) { request.OnReplyID(newReplyID(c, request.Voter, s, t.id)) }
	switch {
	case isTurn:
		return bs.swipe(ctx, swipe{request, c, t, onText})
	case request.Swipe:
		return bs.play(ctx, c, request, bs.drawOne, onText)
	}
	return bs.play(ctx, c, request, bs.drawForApp, onText)
}
