package e2e

import (
	"fmt"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/serving/lease"
)

func TestSubmissionsQueueInOrderForAPlaceAmongTheDeployed(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, leaver := t.Context(), s.deploy("One.", "Two.")[1]
		first, second := s.submit(newContestant(t, "Three.").recipe()), s.submit(newContestant(t, "Four.").recipe())
		s.awaitLog(first, "Waiting for room, as number 1 in the queue: lifecycle.max_deployed is 2")
		s.awaitLog(second, "number 2 in the queue")

		must(s.Deactivate(ctx, leaver.id))
		s.await(first, lease.Deployed)
		s.awaitLog(second, "number 1 in the queue")
		if r := must(s.Redeploy(ctx, leaver.id, "")); r.Status != lease.Pending || s.record(second).WaitingReason == nil {
			t.Errorf("a redeploy with no room is %s, want it to queue too", r.Status)
		}
	}, func(s *settings.Settings) { s.Lifecycle.MaxDeployed = 2 })
}

func TestAnInactiveSubmissionGivesUpItsEngineButAFormerChampionDoesNot(t *testing.T) {
	t.Parallel()
	s, ctx := start(t, realEngine(t), func(s *settings.Settings) { s.Lifecycle.MaxEngines, s.Lifecycle.MaxDeployed = 2, 3 }), t.Context()
	submit := func(seed uint64) submission.ID {
		repo := fmt.Sprint("test/seed", seed)
		s.hub.AddRepo(repo, modeltest.Llama{Seed: seed}.Write(t))
		return s.submit(`{model_repo: ` + repo + `, generation_params: {max_input_tokens: 128, max_output_tokens: 4}}`)
	}
	champion := s.await(submit(1), lease.Deployed).SubmissionID
	loser := s.await(submit(2), lease.Deployed).SubmissionID
	heir := submit(3)
	s.awaitLog(heir, "number 1 in the queue: lifecycle.max_engines is 2")

	// A recipe for weights that run already needs no room, and passes the queue.
	sharer := s.await(must(s.Resubmit(ctx, champion, []string{"temperature=0.5"})).SubmissionID, lease.Deployed).SubmissionID
	must(s.Teardown(ctx, sharer))

	must(s.Deactivate(ctx, loser))
	s.await(heir, lease.Deployed)
	wantInOrder(t, s.await(loser, lease.Torndown).StatusReason, "another model needs its room")
	if engines := s.engines(); len(engines) != 2 {
		t.Errorf("got engines %v, want 2", engines)
	}

	must(s.Promote(ctx, heir, false))
	s.awaitLog(submit(4), "number 1 in the queue")
	s.await(champion, lease.Inactive)
	must(s.Chat(ctx, champion, hello))
}

func TestChampionsShareEnginesAndLeaveRoomForChallengers(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		deploy := func(in remote, seed uint64) submission.ID {
			return in.deployRecipe(fmt.Sprintf(`{model_repo: test/seed%d, generation_params: {max_input_tokens: 128, max_output_tokens: 4}}`, seed))
		}
		for seed := range uint64(3) {
			s.hub.AddRepo(fmt.Sprint("test/seed", seed), modeltest.Llama{Seed: seed}.Write(t))
		}
		twin := s.newArena("twin")
		first, second := deploy(s.remote, 0), deploy(twin, 0)
		deploy(s.newArena("other"), 1)
		deploy(twin, 2)
		must(s.Teardown(t.Context(), first))
		must(twin.Chat(t.Context(), second, hello))
		if engines := s.engines(); len(engines) != 3 {
			t.Errorf("got engines %v, want two for the champions and one for the challenger", engines)
		}
	}, realEngine(t), func(s *settings.Settings) { s.Lifecycle.MaxEngines = 2 })
}
