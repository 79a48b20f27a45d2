package battle

import (
	"testing"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/reply"
)

func TestAStandInsReplyIsNoSuccessForTheSideThatFailed(t *testing.T) {
	var failed, standIn submission.Submission
	failed.ID, standIn.ID = "failed", "stand-in"
	var c liveCounts
	c.addRequest(attempt{by: failed, err: errSlowToStart})
	c.addSwipe(match{failed, standIn}, attempt{by: standIn, Reply: reply.Reply{Text: "Hi."}})
	if one, other := *c.tallies[failed.ID].Figures().FailureRate, *c.tallies[standIn.ID].Figures().FailureRate; one != 1 || other != 0 {
		t.Errorf("got the failure rates %v and %v, want 1 and 0", one, other)
	}
}

func TestASwipesFailureRateIsExactOnceItsTurnsHaveClosed(t *testing.T) {
	var flaky, sound submission.Submission
	flaky.ID, sound.ID = "flaky", "sound"
	var c liveCounts
	answer := func(m match, by submission.Submission) {
		given := attempt{by: by, Reply: reply.Reply{Text: "Hi.", Elapsed: time.Second}}
		c.addSwipe(m, given)
		turn := query.Swipe{Author: string(by.ID), Reply: store.Encode(given.row(""))}
		if mayWin(m, given) {
			turn.Rival = string(m[1].ID)
		}
		c.addClosedTurn(turn)
	}
	answer(match{sound, flaky}, sound)
	answer(match{sound, flaky}, sound)
	answer(match{flaky, sound}, flaky)
	c.addRequest(attempt{by: flaky, err: errSlowToStart})
	answer(match{flaky, sound}, sound)
	if got := *c.tallies[flaky.ID].Figures().FailureRate; got != 0.5 {
		t.Errorf("one failure in two requests gave the rate %v", got)
	}
}
