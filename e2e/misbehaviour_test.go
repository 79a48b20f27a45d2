package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

func TestAContestantThatHangsKeepsNoOtherOnTheBench(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) { s.Arena.ReplyTimeout.Duration = time.Hour })
	all := s.deploy("Sound.", "Hangs.", "Recovers.")
	hangs, recovers := all[1], all[2]
	hangs.fail()
	recovers.fail()
	eventually(t, "both are benched", func() bool {
		_ = errOf(s.Battle(t.Context(), api.NewBattle{Voter: "v", Conversation: hello}, "")) // which has no reply if it draws both
		return s.record(hangs.id).NumFailures >= 3 && s.record(recovers.id).NumFailures >= 3
	})

	examined := make(chan struct{})
	noteCall := sync.OnceFunc(func() { close(examined) })
	hangs.SetReply(func(call enginetest.Call) enginetest.Answer {
		noteCall()
		return untilAbandoned(call)
	})
	<-examined
	recovers.behave()
	eventually(t, "the other is drawn again", func() bool { return battleFor(t, s.Client, "v").ID != nil })
}

func TestAStreamWhoseEngineCrashesEndsWithAnError(t *testing.T) {
	t.Parallel()
	s, c := start(t), newContestant(t, "Well met.")
	s.await(s.submit(strings.Replace(c.recipe(), "best_of: 2", "best_of: 1", 1)), lease.Deployed)
	c.SetReply(func(enginetest.Call) enginetest.Answer {
		return enginetest.Answer{Texts: []string{c.text}, Between: func() { panic(http.ErrAbortHandler) }}
	})
	got := call(t, s.Client, http.MethodPost, "/v1/chat/completions", `{"model":"champion","stream":true,`+greeting+"}").body
	wantInOrder(t, got, `"content":"W"`, `data: {"error":`, "engine_unreachable")
	wantNone(t, got, `"finish_reason":"`)
}

func TestAStressCheckThatResumesWaitsForItsMembersAndItsRewardModel(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	s.hub.AddRepo("test/rm", modeltest.RewardModel(t))
	member, c := s.await(s.submit(tinyRecipe), lease.Deployed).SubmissionID, s.deploy("Hi.")[0]
	s.restart(func(s *settings.Settings) {
		s.Stress.Count, s.Stress.WarmUps, s.Stress.Rounds, s.Stress.Timeout.Duration = 20, 0, 1, patience
	})
	c.hang()
	pending := []submission.ID{
		s.submit(fmt.Sprintf("{submission_type: blend, submissions: [%s, %s]}", member, c.id)),
		s.submit(strings.Replace(c.recipe(), "formatter:", "reward_model: test/rm, formatter:", 1)),
	}
	for _, id := range pending {
		s.awaitLog(id, "Running pipeline stage StressChecker")
	}
	s.stop()
	c.behave()
	s.run()
	for _, id := range pending {
		s.await(id, lease.Deployed)
	}
}
