package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/reward"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

const (
	embedderRepo = "test/embedder"
	kindWord     = "sunshine"
	crossWord    = "mud"
)

func tinyEmbedder(s *settings.Settings) { s.Scorers.Embedder = embedderRepo }

// remarkOn is a reply on a subject, with a random tail.
func remarkOn(subject string) string {
	return subject + " " + subject + strings.Repeat(" "+strings.Fields("and or then plus")[rand.N(4)], rand.N(5))
}

// deployMoods deploys one contestant for each of two subjects. The first finds its own replies the likelier.
func (r remote) deployMoods(subjects ...string) []*contestant {
	all := r.deploy(subjects...)
	for i, c := range all {
		c.SetReply(func(enginetest.Call) enginetest.Answer {
			return enginetest.Answer{Texts: []string{remarkOn(c.text)}, Logprobs: []float64{float64(-1 - i)}}
		})
	}
	return all
}

// voteOnSubjects casts four votes in each of so many chats, for the subject that likes gives.
func voteOnSubjects(t *testing.T, c client.Client, chats int, likes func(chat int) string) {
	for i := range 4 * chats {
		b, vote := battleFor(t, c, fmt.Sprint("voter", i/4)), api.Vote{Winner: arena.WinnerB}
		if strings.HasPrefix(b.A.Text, likes(i/4)) {
			vote.Winner = arena.WinnerA
		}
		must(c.Vote(t.Context(), *b.ID, vote))
	}
}

func kind(int) string { return kindWord }

func (r remote) awaitTraining(number int64) (v reward.Version) {
	eventually(r.t, "the training ends", func() bool {
		v = must(r.Reward(r.t.Context(), number))
		return v.Status != reward.Training
	})
	return v
}

func TestVotesTeachARewardModelThatPicksTheNextReplies(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		s.hub.AddRepo(embedderRepo, modeltest.Embedder(t))
		ctx, older := t.Context(), s.deployMoods(crossWord, kindWord)[0]
		voteOnSubjects(t, s.Client, 25, kind)
		wantInOrder(t, must(runWith(s.Client, "reward", "train")),
			"100 pairs from 25 conversations", "\nlearned:1", "\nlikelihood", " 0.0% (", "\nthe longer", "\nthe shorter", "learned:1 is the default")
		s.awaitNoEngine()

		torn := newContestant(t, "")
		torn.SetReply(func(enginetest.Call) enginetest.Answer {
			return enginetest.Answer{Texts: []string{remarkOn(crossWord), remarkOn(kindWord)}, Logprobs: []float64{-1, -2}}
		})
		wantPick := func(id submission.ID, reward, subject string) {
			t.Helper()
			pinned := *s.await(id, lease.Deployed).Reward
			if got := must(s.Chat(ctx, id, hello)).ModelOutput; pinned != reward || !strings.HasPrefix(got, subject) {
				t.Errorf("%s has the reward %s and said %q, want %s and %q", id, pinned, got, reward, subject)
			}
		}
		newer := s.submit(torn.recipe())
		wantPick(newer, "learned:1", kindWord)
		wantPick(older.id, "likelihood", crossWord)

		wantInOrder(t, must(runWith(s.Client, "reward", "withdraw", "learned:1")), "learned:1 is trained", "took back")
		wantPick(s.submit(torn.recipe()), "likelihood", crossWord)
		wantPick(newer, "learned:1", kindWord)
	}, realEngine(t), tinyEmbedder, endlessTrials)
}

func TestALearnedDefaultIsJudgedOnlyByVotesThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	s, ctx := start(t, realEngine(t), tinyEmbedder, endlessTrials), t.Context()
	s.hub.AddRepo(embedderRepo, modeltest.Embedder(t))
	s.deployMoods(crossWord, kindWord)
	train := func() reward.Version { return s.awaitTraining(must(s.TrainReward(ctx)).Number) }

	voteOnSubjects(t, s.Client, 25, kind)
	train()
	if v := train(); v.Default || v.Report == nil || v.Report.Default != nil {
		t.Fatalf("with no new votes, got %+v", v)
	}
	voteOnSubjects(t, s.as("rebels", account.App), 40, func(int) string { return crossWord })
	if v := train(); !v.Default || v.Report.Pairs != 260 || v.Report.Default.Pairs != 160 || v.Report.Default.Accuracy.Value > 0.1 {
		t.Errorf("after tastes changed, got %+v", v)
	}
	must(s.WithdrawReward(ctx, 3))
	wantInOrder(t, must(runWith(s.Client, "reward", "list")), "learned:1  the default", "learned:2  trained", "a fair test needs", "learned:3  trained")

	s.restart(func(s *settings.Settings) { s.Scorers.Reward = "learned:2" })
	wantInOrder(t, must(runWith(s.Client, "reward")), "learned:1  trained", "learned:2  the default")
	wantProblem(t, errOf(s.WithdrawReward(ctx, 2)), http.StatusConflict, "reward_in_settings")
}

func TestATrainingOutlivesAKillAndVotersWhoDisagreePromoteNothing(t *testing.T) {
	t.Parallel()
	hub := tinyHub(t)
	hub.AddRepo(embedderRepo, modeltest.Embedder(t))
	p := launch(t, []string{engineEnv(t), "HF_ENDPOINT=" + hub.URL, "GAUNTLET_SCORERS_EMBEDDER=" + embedderRepo}, "serve")
	p.deployMoods(crossWord, kindWord)
	voteOnSubjects(t, p.Client, 26, func(chat int) string { return []string{kindWord, crossWord}[chat%2] })

	hold := hub.HoldWeights()
	must(p.TrainReward(t.Context()))
	<-hold.Reached
	if again := must(p.TrainReward(t.Context())); again.Number != 1 {
		t.Errorf("a second training began: %+v", again)
	}
	p.crash()
	hold.Release()
	if v := p.awaitTraining(1); v.Status != reward.Trained || v.Default || v.Report.Default.Accuracy.Value != 0.5 {
		t.Errorf("got %+v", v)
	}
	p.awaitNoEngine()
}

func TestATrainingThatCannotEndWellSaysWhyAndHoldsNothing(t *testing.T) {
	t.Parallel()
	s, ctx := start(t, realEngine(t), tinyEmbedder, openVoting, endlessTrials), t.Context()
	s.deployMoods(crossWord, kindWord)
	voteOnSubjects(t, s.Client, 24, kind)
	voteOnSubjects(t, client.Client{URL: s.URL}, 2, kind)
	said, _ := runWith(s.Client, "reward", "train")
	wantInOrder(t, said, "needs 100 votes from 10 conversations, and there are 96 from 24", "visitors")

	voteOnSubjects(t, s.Client, 1, kind)
	said, err := runWith(s.Client, "reward", "train")
	if wantInOrder(t, said, "learned:1 failed", embedderRepo, "scorers.embedder"); err == nil {
		t.Error("a failed training exited with 0")
	}
	const wantsIt = `{model_repo: test/tiny, reward_model: "learned:1", generation_params: {best_of: 2}}`
	wantProblem(t, errOf(s.Submit(ctx, []byte(wantsIt), "")), http.StatusUnprocessableEntity, "reward_not_found")

	s.hub.AddRepo(embedderRepo, modeltest.Embedder(t))
	hold := s.hub.HoldWeights()
	must(s.TrainReward(ctx))
	<-hold.Reached
	wantInOrder(t, must(runWith(s.Client, "reward", "withdraw", "2")), "learned:2 is failed (an admin stopped it)")
	hold.Release()
	if v := s.awaitTraining(must(s.TrainReward(ctx)).Number); !v.Default || v.Number != 3 {
		t.Errorf("the next training gave %+v", v)
	}
	s.awaitNoEngine()
	wantProblem(t, errOf(s.WithdrawReward(ctx, 4)), http.StatusNotFound, "reward_not_found")
}
