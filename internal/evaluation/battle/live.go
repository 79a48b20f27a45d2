package battle

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"gauntlet/internal/evaluation/live"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/reply"
)

// liveCounts is what this replica has measured since its last save, so that no request waits for a write of it.
//
// A blind reply is in no figure while it can get a vote: whoever read the figures before and after would learn
// who wrote it. Its measures wait in its row until its conversation is settled.
type liveCounts struct {
	mu sync.Mutex
	unsaved
}

type unsaved struct {
	tallies tallies
	settled []string        // conversations whose replies are yet to be read
	asked   map[int64]int64 // by trial: the challenger's first replies that came to no ballot
}

type tallies map[submission.ID]*live.Tally

func (ts *tallies) of(id submission.ID) *live.Tally {
	if *ts == nil {
		*ts = tallies{}
	}
	if (*ts)[id] == nil {
		(*ts)[id] = new(live.Tally)
	}
	return (*ts)[id]
}

func (c *liveCounts) add(id submission.ID, change func(*live.Tally)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(c.tallies.of(id))
}

// addRequest counts an attempt in its contestant's failure rate, unless the user left or asked for what cannot be done.
func (c *liveCounts) addRequest(t attempt) {
	if t.err != nil && (errors.Is(t.err, context.Canceled) || store.Interrupted(t.err) || fault.From(t.err).Kind == fault.Invalid) {
		return
	}
	c.add(t.by.ID, func(tally *live.Tally) { tally.AddRequest(t.err != nil || t.Blank(), 1) })
}

// addReply measures a reply that nobody can vote on.
func (c *liveCounts) addReply(t attempt) {
	if t.err == nil && !t.Blank() {
		c.add(t.by.ID, func(tally *live.Tally) { tally.AddReply(t.measures()) })
	}
}

// addAnswered counts the replies to one request. Two are a battle: both requests count at once, which favours neither side.
func (c *liveCounts) addAnswered(replies []attempt) {
	for _, t := range replies {
		c.addRequest(t)
	}
	if len(replies) == 1 {
		c.addReply(replies[0])
	}
}

// addSwipe counts a request that one of a match has answered. If the reply may win a vote, each of the pair gets half, since a whole
// one would tell which it was. The rival's reply evens that out, or else the turn's closing does, which also measures the reply.
func (c *liveCounts) addSwipe(m match, t attempt) {
	if !mayWin(m, t) {
		c.addRequest(t)
		return
	}
	for _, s := range m {
		c.add(s.ID, func(tally *live.Tally) { tally.AddRequest(false, 0.5) })
	}
}

// addClosedTurn counts a turn's first reply. Call it once, when the turn can no longer lead to a vote.
func (c *liveCounts) addClosedTurn(turn query.Swipe) {
	author := submission.ID(turn.Author)
	if turn.Sampled {
		c.add(author, func(tally *live.Tally) { tally.AddFirstReply(turn.Regenerated) })
	}
	var r query.InsertReplyParams
	if turn.BallotID != "" || store.Decode(turn.Reply, &r) != nil || !r.Seconds.Valid { // a ballot is counted and settled as any other
		return
	}
	if turn.Rival != "" {
		c.add(author, func(tally *live.Tally) { tally.AddRequest(false, 0.5) })
		c.add(submission.ID(turn.Rival), func(tally *live.Tally) { tally.AddRequest(false, -0.5) })
	}
	c.add(author, func(tally *live.Tally) {
		tally.AddReply(storedMeasures(r.Seconds, r.FirstTokenSeconds, r.Cost, r.FinishReason))
		if turn.TrialID != 0 { // a challenger's failures are a share of all that it was asked
			if c.asked == nil {
				c.asked = map[int64]int64{}
			}
			c.asked[turn.TrialID]++
		}
	})
}

// settle lets a conversation's stored replies into the figures. Call it once, when they can get no further vote.
func (c *liveCounts) settle(conversationID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settled = append(c.settled, conversationID)
}

func (c *liveCounts) take() (taken unsaved) {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken, c.unsaved = c.unsaved, unsaved{}
	return taken
}

func (t attempt) measures() live.Reply {
	m := live.Reply{Seconds: t.Elapsed.Seconds(), Cost: t.Cost, CutOff: t.CutOff}
	if t.FirstToken > 0 {
		m.FirstToken = new(t.FirstToken.Seconds())
	}
	return m
}

func storedMeasures(seconds, firstToken, cost sql.NullFloat64, finishReason sql.NullString) live.Reply {
	return live.Reply{
		Seconds: seconds.Float64, FirstToken: unlessNull(firstToken), Cost: unlessNull(cost), CutOff: reply.FinishReason(finishReason.String) == reply.Length,
	}
}

func unlessNull(n sql.NullFloat64) *float64 {
	if !n.Valid {
		return nil
	}
	return &n.Float64
}

func nullable(n *float64) sql.NullFloat64 {
	if n == nil {
		return sql.NullFloat64{}
	}
	return sql.NullFloat64{Float64: *n, Valid: true}
}
