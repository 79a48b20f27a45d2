package battle

import (
	"testing"

	"gauntlet/internal/evaluation/submission"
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
