package battle

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// openingLife is how long the same opening messages mean a regenerate, and not a new chat.
const openingLife = 10 * time.Minute

// A swipe is one request for one reply.
type swipe struct {
	Request
	caller account.Caller
	turn   turn
	onText func(string)
}

// swipe answers with one side of a pair, and with its rival if the user regenerates. The reply that their chat goes on from wins.
//
// People favour the later reply, so a vote is fair only if its order was a fair coin. Anything that could depend on
// who came first therefore ends the pair with no vote: a failure, a stand-in or a cancelled reply, on either side.
func (bs *Battles) swipe(ctx context.Context, s swipe) (Battle, error) {
	if err := s.check(); err != nil {
		return Battle{}, err
	}
	if s.IdempotencyKey != "" {
		if earlier, err := bs.replay(ctx, s.caller, s.battleID(s.caller), s.Request); !errors.Is(err, errNoBattle) {
			return earlier, err
		}
	}
	// Watching ctx would cost two goroutines.
	open, err := bs.db.OpenTurns(context.WithoutCancel(ctx), query.OpenTurnsParams{
		Arena: string(s.caller.Arena), App: s.caller.App(), Voter: s.Voter, Turn: s.turn.id, Previous: s.turn.previous,
	})
	if err != nil {
		return Battle{}, err
	}
	again := slices.IndexFunc(open, s.repeats)
	if again >= 0 && bs.claimRival(ctx, s, open[again]) {
		return bs.answerSecond(ctx, s, open[again])
	}
	for i, row := range open {
		switch follows := row.Turn == s.turn.previous; {
		case i == again, follows && s.turn.guided:
			open[i].Regenerated = row.Regenerated || !s.Retry
		case follows && row.BallotID != "":
			bs.logLost(ctx, bs.voteForKept(ctx, s, ID(row.BallotID)))
		}
	}
	return bs.answerFirst(ctx, s, open, again >= 0 || s.turn.guided)
}

func (s swipe) repeats(row query.Swipe) bool {
	return row.Turn == s.turn.id && row.Request == s.turn.request && (!s.turn.opening || time.Since(time.UnixMilli(row.CreatedAt)) < openingLife)
}

// anyones reports whether a repeat may well be another person's, who has not seen the first reply.
func (s swipe) anyones() bool { return s.Voter == arena.Unnamed && s.turn.opening }

// answerFirst starts a new pair, and closes the turns that it follows or replaces. So a third reply is the first of a second pair.
func (bs *Battles) answerFirst(ctx context.Context, s swipe, closed []query.Swipe, again bool) (Battle, error) {
	m, t, err := bs.answerOne(ctx, s, bs.drawForApp)
	if err != nil {
		return Battle{}, err
	}
	row := query.OpenTurnParams{
		Arena: string(s.caller.Arena), App: s.caller.App(), Voter: s.Voter, Turn: s.turn.id, Request: s.turn.request, Nonce: rand.Int64(),
		CreatedAt: time.Now().UnixMilli(), Author: string(t.by.ID), Sampled: !again && !s.anyones() && len(t.ToolCalls) == 0,
	}
	if trial := m.trial(); trial != nil && trial.Challenger == t.by.ID {
		row.TrialID = int64(trial.ID)
	}
	stored := t.row("")
	if mayWin(m, t) {
		row.Rival = string(m[1].ID)
	} else {
		stored.Text, stored.ToolCalls.String = "", ""
	}
	row.Reply = store.Encode(stored)
	bs.logLost(ctx, bs.closeTurns(ctx, closed, func(ctx context.Context, tx store.Tx) error { return tx.OpenTurn(ctx, row) }))
	return bs.given(ctx, s, m, t)
}

// claimRival reports whether this request is the one that the turn's rival answers. It has one try, as the first side had.
func (bs *Battles) claimRival(ctx context.Context, s swipe, row query.Swipe) bool {
	if row.Rival == "" || row.Regenerated || s.Retry {
		return false
	}
	var claimed int64
	err := bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		claimed, err = tx.ClaimRival(ctx, query.ClaimRivalParams{Arena: row.Arena, App: row.App, Voter: row.Voter, Turn: row.Turn, Nonce: row.Nonce})
		return err
	})
	bs.logLost(ctx, err)
	return err == nil && claimed == 1
}

// answerSecond has the rival answer, and opens a ballot between the two replies.
func (bs *Battles) answerSecond(ctx context.Context, s swipe, row query.Swipe) (Battle, error) {
	m, t, err := bs.answerOne(ctx, s, bs.redraw(submission.ID(row.Rival), submission.ID(row.Author)))
	if err != nil {
		return Battle{}, err
	}
	if mayWin(m, t) && !s.anyones() {
		bs.logLost(ctx, bs.openBallot(ctx, s, row, m, t))
	} else {
		bs.live.addReply(t)
	}
	return bs.given(ctx, s, m, t)
}

// redraw draws the two in this order if both can still answer, and else one contestant.
func (bs *Battles) redraw(ids ...submission.ID) drawFunc {
	return func(ctx context.Context, in account.Arena, suits func(*submission.Submission) bool) (match, error) {
		r, err := bs.currentRoster(ctx, in)
		if err != nil {
			return nil, err
		}
		if r.arena.CheckOpen(bs.arenas.Now()) != nil {
			return bs.drawOne(ctx, in, suits)
		}
		var m match
		for _, id := range ids {
			i := slices.IndexFunc(r.deployed, func(s submission.Submission) bool { return s.ID == id })
			if i < 0 || !suits(&r.deployed[i]) || !bs.healthy(ctx, r.deployed[i]) {
				return bs.drawOne(ctx, in, suits)
			}
			m = append(m, r.deployed[i])
		}
		return m, nil
	}
}

// answerOne returns the reply of the first who is drawn, or else of the other.
func (bs *Battles) answerOne(ctx context.Context, s swipe, draw drawFunc) (match, attempt, error) {
	m, replies, err := bs.drawAndAnswer(ctx, s.caller.Arena, s.Request, draw, s.onText)
	if err != nil {
		return nil, attempt{}, err
	}
	bs.live.addSwipe(m, replies[0])
	if len(m) == 2 {
		blind(replies[0].ToolCalls)
	}
	return m, replies[0], nil
}

// mayWin reports whether a reply can be in a vote. A client goes on from a tool call by itself, with no choice made.
func mayWin(m match, t attempt) bool {
	return len(m) == 2 && t.by.ID == m[0].ID && t.Unscored == nil && len(t.ToolCalls) == 0
}

// given returns what the user may see of a reply, and keeps it for a repeat of its Idempotency-Key.
func (bs *Battles) given(ctx context.Context, s swipe, m match, t attempt) (_ Battle, err error) {
	b := Battle{Voter: s.Voter, Conversation: s.Conversation, A: t.side(), Dropped: t.Dropped}
	if len(m) == 2 { // it would tell the size of the model's context
		b.Dropped = prompt.Dropped{}
	}
	if s.IdempotencyKey != "" {
		id := string(s.battleID(s.caller))
		_, err = bs.save(ctx, b, query.InsertVoteParams{ID: id, Arena: string(s.caller.Arena), App: s.caller.App()}, []query.InsertReplyParams{t.row(id)})
	}
	return b, err
}

// openBallot gives the replies random sides. Their order is no side's effect to control for: that the first was not good enough is the vote's point.
func (bs *Battles) openBallot(ctx context.Context, s swipe, row query.Swipe, m match, second attempt) error {
	id := Request{}.battleID(s.caller)
	replies := []query.InsertReplyParams{{}, second.row(string(id))}
	if err := store.Decode(row.Reply, &replies[0]); err != nil {
		return err
	}
	if replies[0].ConversationID = string(id); rand.IntN(2) == 0 {
		slices.Reverse(replies)
	}
	ballot := query.InsertVoteParams{ID: string(id), ConversationID: string(id), Source: string(FromSwipe), Arena: row.Arena, App: row.App, Voter: row.Voter, Votes: 1}
	if t := m.trial(); t != nil {
		ballot.TrialID = int64(t.ID)
	}
	b := Battle{ID: id, Voter: s.Voter, Conversation: s.Conversation, A: Side{Text: replies[0].Text}, B: Side{Text: replies[1].Text}, Dropped: second.Dropped}
	if _, err := bs.save(ctx, b, ballot, replies); err != nil {
		return err
	}
	return bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		return tx.SetTurnBallot(ctx, query.SetTurnBallotParams{Arena: row.Arena, App: row.App, Voter: row.Voter, Turn: row.Turn, Nonce: row.Nonce, BallotID: string(id)})
	})
}

// voteForKept casts a turn's ballot, unless the reply that was kept is not clearly one of its two.
func (bs *Battles) voteForKept(ctx context.Context, s swipe, ballot ID) error {
	b, err := bs.Get(ctx, s.caller, ballot)
	if errors.Is(err, errNoBattle) || errors.Is(err, errTextGone) {
		return nil
	} else if err != nil || b.Result != nil {
		return err
	}
	if winner, chosen := keptSide(b.A, b.B, s.turn.kept); chosen {
		_, err = bs.Vote(ctx, s.caller, ballot, winner)
	}
	if err != nil && fault.From(err).Kind == fault.Conflict { // the arena has closed, or another request has voted
		return nil
	}
	return err
}

// logLost reports a write that failed. The user's chat goes on, and at worst a vote is lost.
func (bs *Battles) logLost(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !store.Interrupted(err) {
		bs.log.Error("cannot record a swipe", "err", err)
	}
}
