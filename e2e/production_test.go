package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// onlyTheSecondReplyIsTimed leaves nothing else to end the wait for a contestant that hangs.
func onlyTheSecondReplyIsTimed(wait time.Duration) option {
	return func(s *settings.Settings) {
		s.Arena.SecondReplyWait.Duration, s.Arena.ReplyTimeout.Duration = wait, time.Hour
	}
}

// failOn makes the contestant answer badly whenever the prompt has the word.
func (c *contestant) failOn(word string, badly func(enginetest.Call) enginetest.Answer) {
	c.SetReply(func(call enginetest.Call) enginetest.Answer {
		if strings.Contains(call.Prompt, word) {
			return badly(call)
		}
		return enginetest.Answer{Texts: []string{c.text}}
	})
}

func always400(enginetest.Call) enginetest.Answer {
	return enginetest.Answer{Status: http.StatusBadRequest}
}

func saying(voter, message string) api.NewBattle {
	return api.NewBattle{Voter: voter, Conversation: prompt.Conversation{BotName: "Ada", ChatHistory: []prompt.Message{{Sender: "You", Message: message}}}}
}

func TestEveryBattleThatAContestantDoesNotAnswerCountsAgainstIt(t *testing.T) {
	t.Parallel()
	giving := func(a enginetest.Answer) func(enginetest.Call) enginetest.Answer {
		return func(enginetest.Call) enginetest.Answer { return a }
	}
	for name, badly := range map[string]func(enginetest.Call) enginetest.Answer{
		"hang":       untilAbandoned,
		"429":        giving(enginetest.Answer{Status: http.StatusTooManyRequests}),
		"400":        always400,
		"blank":      giving(enginetest.Answer{Texts: []string{" \t "}}),
		"zero width": giving(enginetest.Answer{Texts: []string{"\u200b\u2060"}}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, onlyTheSecondReplyIsTimed(time.Second))
			all := s.deploy("Sound.", "Flaky.")
			all[1].failOn("Ada", badly)
			if got := ask(t, s.Client, `"model":"arena"`); got.Get("choices.#").Int() != 1 || got.Get("choices.0.message.content").String() != "Sound." {
				t.Errorf("got %s, want the champion's reply alone", got)
			}
			if r := s.record(all[1].id); r.NumFailures != 1 || r.Trial.Failures != 1 || s.record(all[0].id).NumFailures != 0 {
				t.Errorf("got %d failures and %+v, want one, and none for the champion", r.NumFailures, r.Trial)
			}
			wantProblem(t, errOf(s.Promote(t.Context(), all[1].id, false)), http.StatusConflict, "unreliable")
		})
	}
}

func TestTheSlowSideIsBlamedThoughTheClientHasLeft(t *testing.T) {
	t.Parallel()
	s := start(t, onlyTheSecondReplyIsTimed(2*time.Second))
	all := s.deploy("Sound.", "Hangs.")
	all[1].hang()
	// Each client leaves before the wait can end. One that leaves before the champion has answered blames nobody.
	eventually(t, "it is blamed", func() bool {
		ctx, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		_ = errOf(s.Battle(ctx, saying("v", "Hello!"), ""))
		return s.record(all[1].id).NumFailures > 0
	})
	s.awaitLog(all[1].id, "after its rival did")
	if n := s.record(all[0].id).NumFailures; n != 0 {
		t.Errorf("the champion has %d failures", n)
	}
}

func TestAChallengerThatAlwaysHangsIsBenched(t *testing.T) {
	t.Parallel()
	s := start(t, onlyTheSecondReplyIsTimed(300*time.Millisecond))
	hangs := s.deploy("Sound.", "Hangs.")[1]
	hangs.hang()
	eventually(t, "a battle leaves it out", func() bool {
		before := s.record(hangs.id).NumFailures
		battleFor(t, s.Client, "v")
		return before >= 3 && s.record(hangs.id).NumFailures == before
	})
}

func TestAnAppsUserNeverDependsOnChallengersAlone(t *testing.T) {
	t.Parallel()
	s := start(t)
	champion := s.deploy("Sound.")[0]
	for range 3 { // copies have no trial, so they are drawn against each other
		s.await(must(s.Resubmit(t.Context(), champion.id, nil)).SubmissionID, lease.Deployed)
	}
	for range 20 {
		id := ask(t, s.Client, `"model":"arena"`).Get("battle_id").String()
		if sides := must(s.Vote(t.Context(), id, api.Vote{Winner: "tie"})); sides.A.SubmissionID != champion.id && sides.B.SubmissionID != champion.id {
			t.Fatalf("got %+v, without the champion", sides)
		}
	}
}

func TestOneVotersTextBenchesNobodyAndTextThatBothRefuseBlamesNeither(t *testing.T) {
	t.Parallel()
	s := start(t)
	all := s.deploy("One.", "Two.")
	all[0].failOn("poison", always400)
	all[1].failOn("poison", always400)
	for range 5 {
		wantProblem(t, errOf(s.Battle(t.Context(), saying("v", "poison"), "")), http.StatusUnprocessableEntity, "conversation_unfit")
	}
	if failures := s.record(all[0].id).NumFailures + s.record(all[1].id).NumFailures; failures != 0 {
		t.Errorf("got %d failures for text that both refuse", failures)
	}

	all[1].behave()
	for range 10 {
		must(s.Battle(t.Context(), saying("v", "poison"), ""))
	}
	if battleFor(t, s.Client, "other").ID == nil || s.record(all[0].id).NumFailures != 10 {
		t.Error("want the one that refuses blamed each time, and still drawn for other voters")
	}
}

func TestAStressRoundOfBlankRepliesFails(t *testing.T) {
	t.Parallel()
	s := start(t)
	wantInOrder(t, s.log(s.await(s.submit(newContestant(t, " ").recipe()), lease.Failed).SubmissionID), "3 of 3 replies in round 1 were blank", "formatter")
}

func TestIllHealthThatOnlyAFollowerSeesIsActedOn(t *testing.T) {
	t.Parallel()
	database, impatient := storetest.NewPostgres(t), func(s *settings.Settings) { s.Lifecycle.UnhealthyLimit.Duration = 1 }
	leader := start(t, sharing(database), impatient)
	all := leader.deploy("One.", "Two.")
	leader.awaitRated(all[0]) // which only a leader does
	follower := start(t, sharing(database), impatient)
	follower.Key = leader.Key
	all[1].fail()
	for i := range 3 {
		battleFor(t, follower.Client, fmt.Sprint(i))
	}
	leader.awaitLog(all[1].id, "status is now inactive due to system request: it has not answered")
}

func TestAnIdempotencyKeyRepeatsAnyAnswerOfTheArena(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all, app := s.deploy("One.", "Two."), s.as("chat-app", account.App)
		var calls atomic.Int64
		for _, c := range all {
			c.SetReply(func(enginetest.Call) enginetest.Answer {
				return enginetest.Answer{Texts: []string{fmt.Sprint("Reply ", calls.Add(1))}}
			})
		}
		choices := map[int]bool{}
		for key := 0; len(choices) < 2; key++ {
			post := func(user string) answer {
				return call(t, app, http.MethodPost, "/v1/chat/completions", `{"model":"arena","user":"`+user+`",`+greeting+"}", "Idempotency-Key", fmt.Sprint(key))
			}
			_, first, _ := strings.Cut(post("ann").body, `"choices"`)
			choices[strings.Count(first, "Reply ")] = true
			for range 3 {
				if _, again, _ := strings.Cut(post("ann").body, `"choices"`); again != first {
					t.Fatalf("got %s, then %s", first, again)
				}
			}
			wantInOrder(t, post("bob").body, "idempotency_key_reused")
		}
	}, func(s *settings.Settings) { s.Arena.BattleShare = 0.5 })
}
