package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

func TestARewardModelFromTheHubIsPinnedSharedAndPicksTheReply(t *testing.T) {
	t.Parallel()
	s, ctx := start(t, realEngine(t), func(s *settings.Settings) {
		s.Scorers.Reward, s.Scorers.CPU, s.Lifecycle.MaxEngines = "test/rm", true, 1
	}), t.Context()
	s.hub.AddRepo("test/rm", modeltest.RewardModel(t))
	submit := func(fields string) submission.ID {
		return s.submit(`{model_repo: test/tiny, generation_params: {best_of: 4, max_input_tokens: 128, max_output_tokens: 4}, ` + fields + `}`)
	}
	byDefault, named := submit(""), submit("reward_model: test/rm, reward_formatter: Vicuna")
	first, second := s.await(byDefault, lease.Deployed), s.await(named, lease.Deployed)
	if first.RewardModel != "default" || !strings.HasPrefix(*first.Reward, "test/rm@") || *second.Reward != *first.Reward || len(s.engines()) != 2 {
		t.Errorf("got %s and %s, on %d engines", *first.Reward, *second.Reward, len(s.engines()))
	}
	if listed := must(s.List(ctx, "")); len(listed) != 2 || len(must(s.Leaderboard(ctx, nil))) != 2 {
		t.Errorf("a scorer is listed among %d submissions", len(listed))
	}

	// Neither a new default nor a new commit changes what a submission's rating stands for.
	s.hub.AddRepo("test/rm", modeltest.Classifier(t, "bad", "good"))
	must(s.Teardown(ctx, named))
	must(s.Teardown(ctx, byDefault))
	s.awaitNoEngine()
	s.restart(func(s *settings.Settings) { s.Scorers.Reward = "likelihood" })
	must(s.Redeploy(ctx, byDefault, ""))
	if again := s.await(byDefault, lease.Deployed); *again.Reward != *first.Reward {
		t.Errorf("its reward model is now %s", *again.Reward)
	}
	answer := must(s.Chat(ctx, byDefault, hello))
	best := answer.Candidates[0]
	for _, c := range answer.Candidates {
		if c.Reward != nil && (best.Reward == nil || *c.Reward > *best.Reward) {
			best = c
		}
	}
	if best.Reward == nil || answer.ModelOutput != best.Text {
		t.Errorf("it said %q of %+v", answer.ModelOutput, answer.Candidates)
	}
}

func TestAnUnusableRewardModelFailsTheSubmissionBeforeItsOwnDownload(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	s.hub.AddRepo("test/private", modeltest.RewardModel(t))
	s.hub.MakePrivate("test/private", "hf_secret")
	s.hub.AddRepo("test/topics", modeltest.Classifier(t, "sport", "politics", "food"))
	recipe := func(reward string, bestOf int) string {
		return fmt.Sprintf(`{model_repo: test/tiny, reward_model: %s, generation_params: {best_of: %d, max_input_tokens: 128, max_output_tokens: 4}}`, reward, bestOf)
	}
	for reward, says := range map[string]string{"test/private": "its reward model cannot be used", "test/topics": "labels", tinyRepo: "the scorer test/tiny is failed"} {
		id := s.submit(recipe(reward, 2))
		wantInOrder(t, s.await(id, lease.Failed).StatusReason, says)
		wantNone(t, s.log(id), "Downloading")
	}
	s.awaitNoEngine()

	if r := s.await(s.submit(recipe("test/private", 1)), lease.Deployed); r.Reward != nil {
		t.Errorf("one sample needs no reward model, and has %s", *r.Reward)
	}
	s.await(s.submit(recipe("test/private, hf_token: hf_secret", 2)), lease.Deployed)
	s.await(s.submit(recipe("test/private", 2)), lease.Failed) // though its engine runs by now
	wantProblem(t, errOf(s.Submit(t.Context(), []byte(recipe(`"learned:7"`, 2)), "")), http.StatusUnprocessableEntity, "reward_not_found")
}

func TestWhileTheScorerIsDownUsersGetRepliesAndTheirBattlesDoNotCount(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, champion, scorer := t.Context(), s.deploy("Plain.")[0], enginetest.New(t, engine.VLLM)
		scorer.SetScores(func(text enginetest.Text) enginetest.Scores {
			return enginetest.Scores{Values: []float64{float64(strings.Count(text.Text, "Witty") * text.Batch)}}
		})
		c := newContestant(t, "Witty.")
		c.SetReply(func(enginetest.Call) enginetest.Answer { return enginetest.Answer{Texts: []string{"Dull.", "Witty."}} })
		recipe := strings.Replace(c.recipe(), "formatter:", fmt.Sprintf("reward_model: %q, formatter:", scorer.URL), 1)
		developers := `{model_repo: test/tiny, generation_params: {best_of: 2}, reward_model: "` + scorer.URL + `"}`
		wantProblem(t, errOf(s.as("dev", account.Developer).Submit(ctx, []byte(developers), "")), http.StatusForbidden, "endpoint_url_forbidden")

		id := s.await(s.submit(recipe), lease.Deployed).SubmissionID
		wantNone(t, call(t, s.Client, http.MethodGet, "/api/v1/submissions/"+string(id), "").body, scorer.URL)
		var rewards []int
		for _, candidate := range must(s.Chat(ctx, id, hello)).Candidates {
			rewards = append(rewards, int(*candidate.Reward))
		}
		if !slices.Equal(rewards, []int{0, 2}) {
			t.Errorf("got the rewards %v, want the second scored in a batch of two", rewards)
		}
		voteOnce(t, s.Client, liking(c))

		scorer.SetScores(func(enginetest.Text) enginetest.Scores {
			return enginetest.Scores{Status: http.StatusInternalServerError}
		})
		b := battleFor(t, s.Client, "unlucky")
		if b.ID == nil || b.A.Text != "Dull." && b.B.Text != "Dull." {
			t.Fatalf("got %+v, want a battle with the first candidate", b)
		}
		must(s.Vote(ctx, *b.ID, voteFor(champion.text, b)))
		if r := s.record(id); r.NumBattles != 1 || r.NumWins != 1 || r.Trial.Wins != 1 || r.Trial.Losses != 0 || r.NumFailures != 0 {
			t.Errorf("got %d battles, %d failures and %+v, want only the first vote counted", r.NumBattles, r.NumFailures, r.Trial)
		}
		s.awaitLog(id, "A battle is not counted, as the reward model gave no scores")

		decoded[api.NamedSide](t, sendFeedback(t, s.Client, *b.ID, voteFor("Dull.", b).Winner, battle.Opinion{Text: "spam"}))
		must(s.Void(ctx, arena.Voter{App: "admin", Name: "unlucky"}))
		if got := call(t, s.Client, http.MethodGet, "/api/v1/submissions/"+string(id)+"/feedback", ""); len(decoded[api.FeedbackPage](t, got).Rows) != 0 || s.record(id).NumBattles != 1 {
			t.Errorf("got %s, want voiding to hide the feedback and to take away no vote", got.body)
		}
	})
}
