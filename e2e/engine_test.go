package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// engines returns the ids of the llama-servers that serve weights from this server's data folder.
func (r remote) engines() []int {
	return r.programs(func(name string) bool { return name == "llama-server" })
}

// programs returns the ids of the processes whose arguments name this server's data folder.
func (r remote) programs(named func(string) bool) []int {
	var pids []int
	for line := range strings.Lines(string(must(exec.Command("ps", "-axww", "-o", "pid=,args=").Output()))) {
		if fields := strings.Fields(line); len(fields) > 1 && named(filepath.Base(fields[1])) && strings.Contains(line, r.data) {
			pids = append(pids, must(strconv.Atoi(fields[0])))
		}
	}
	return pids
}

func (r remote) awaitNoEngine() {
	r.t.Helper()
	eventually(r.t, "no engine runs", func() bool { return len(r.engines()) == 0 })
}

func (r remote) awaitChat(id submission.ID) {
	r.t.Helper()
	eventually(r.t, string(id)+" answers", func() bool { return errOf(r.Chat(r.t.Context(), id, hello)) == nil })
}

func (r remote) wantNothingHalfMade() {
	r.t.Helper()
	eventually(r.t, "nothing half-made is left", func() bool { return len(r.entries("building"))+len(r.entries("downloads")) == 0 })
}

func TestRecipesWithTheSameWeightsShareOneDownloadAndOneEngine(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, hold := t.Context(), s.hub.HoldWeights()
		first := s.submit(tinyRecipe)
		<-hold.Reached
		second := must(s.Resubmit(ctx, first, []string{"best_of=4"})).SubmissionID
		s.awaitLog(second, "Waiting for another submission")
		hold.Release()

		a, b := s.await(first, lease.Deployed), s.await(second, lease.Deployed)
		if *a.Deployment != *b.Deployment || len(s.engines()) != 1 || len(s.entries("artifacts")) != 1 || s.hub.WeightRequests() != 1 {
			t.Errorf("got engines %v and %d downloads, want one of each", s.engines(), s.hub.WeightRequests())
		}
		if *a.ModelArchitecture != "LlamaForCausalLM" || len(*a.Commit) != 40 || *a.Preset != "native" || *a.Quantization != "q8_0" {
			t.Errorf("the record lacks what the Uploader learned: %+v", a)
		}
		wantInOrder(t, s.log(first), "LlamaCppUploader", "Pinned", "Downloaded in", "LlamaCppTemplater", "LlamaCppDeployer", "ready after")
		if battle := battleFor(t, s.Client, "v"); battle.ID == nil {
			t.Errorf("got %+v, want a battle", battle)
		}

		// An inactive submission still holds the engine, and the last teardown frees it.
		must(s.Teardown(ctx, first))
		must(s.Deactivate(ctx, second))
		if status := must(s.Redeploy(ctx, second, "")).Status; status != lease.Deployed {
			t.Errorf("it was redeployed as %s, want deployed at once", status)
		}
		must(s.Chat(ctx, second, hello))
		must(s.Teardown(ctx, second))
		s.awaitNoEngine()

		asked := len(s.hub.Requests())
		must(s.Redeploy(ctx, first, ""))
		s.await(first, lease.Deployed)
		s.restart()
		s.awaitChat(first)
		if len(s.hub.Requests()) != asked {
			t.Errorf("a redeploy and a restart asked the Hub for %v", s.hub.Requests()[asked:])
		}
	}, realEngine(t))
}

func TestSamplesMayTogetherExceedTheContextOfAShortModel(t *testing.T) {
	t.Parallel()
	s, short := start(t, realEngine(t)), modeltest.Tiny(t)
	modeltest.SetJSON(t, short, "config.json", "max_position_embeddings", "256")
	s.hub.AddRepo("test/short", short)
	id := s.submit(`{model_repo: test/short, generation_params: {max_input_tokens: 224, max_output_tokens: 16, best_of: 8}}`)
	s.await(id, lease.Deployed)
	wantInOrder(t, s.log(id), "0 failed requests")
}

func TestAnEngineThatDiesIsRestartedUntilItKeepsDying(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	id := s.submit(tinyRecipe)
	s.await(id, lease.Deployed)
	for deaths := range 4 {
		s.awaitChat(id)
		if status := s.record(id).Status; status != lease.Deployed {
			t.Fatalf("it is %s after %d deaths", status, deaths)
		}
		pid := s.engines()[0]
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the engine is gone", func() bool { return syscall.Kill(pid, 0) != nil })
	}
	s.awaitLog(id, "status is now inactive due to system request: its engine keeps dying")
	s.awaitLog(id, "Its engine stopped 4 times in a row")
	if crashes, logged := s.activity("crash"), strings.Count(s.log(id), "Its engine stopped"); len(crashes) != 4 || logged != 4 {
		t.Errorf("the operator is told %q and the owner of %d, want each of 4 deaths", crashes, logged)
	}
	must(s.Redeploy(t.Context(), id, ""))
	s.await(id, lease.Deployed)
}

func TestAnEngineThatLooksHealthyButAnswersNothingIsRestarted(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	id := s.await(s.submit(tinyRecipe), lease.Deployed).SubmissionID
	s.restart(func(s *settings.Settings) { s.Arena.ReplyTimeout.Duration = time.Nanosecond })
	eventually(t, "it has failed three battles", func() bool {
		_, err := s.Battle(t.Context(), api.NewBattle{Voter: "v", Conversation: hello}, "")
		return err != nil && s.record(id).NumFailures >= 3
	})
	before := s.engines()
	eventually(t, "another engine runs", func() bool {
		now := s.engines()
		return len(now) == 1 && !slices.Equal(now, before)
	})
	s.awaitLog(id, "Its engine stopped, and is being restarted")
}

func TestAnEngineThatCannotStartFailsTheStageWithItsLastError(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t), func(s *settings.Settings) { s.Runtime.ExtraArgs = []string{"--no-such-flag"} })
	wantInOrder(t, s.await(s.submit(tinyRecipe), lease.Failed).StatusReason, "LlamaCppDeployer failed", "--no-such-flag", "redeploy")
	s.awaitNoEngine()
}

func TestAnUnusableRepoFailsBeforeAnyWeightIsFetched(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.hub.AddRepo("test/gated", modeltest.Tiny(t))
	s.hub.Gate("test/gated", "hf_right")
	mute, short := modeltest.Tiny(t), modeltest.Tiny(t)
	if err := os.Remove(filepath.Join(mute, "tokenizer.json")); err != nil {
		t.Fatal(err)
	}
	modeltest.SetJSON(t, short, "config.json", "max_position_embeddings", "512")
	s.hub.AddRepo("test/mute", mute)
	s.hub.AddRepo("test/short", short)

	for repo, want := range map[string]string{
		"test/missing": "private", "test/gated": "--hf-token", "test/mute": "tokenizer", "test/short": "lower max_input_tokens to 448",
	} {
		id := s.submit("{formatter: ChatML, model_repo: " + repo + "}")
		wantInOrder(t, s.await(id, lease.Failed).StatusReason, "LlamaCppUploader failed", want)
		wantNone(t, s.log(id), "retrying")
	}
	if s.wantNothingHalfMade(); s.hub.WeightBytes() > 0 || len(s.entries("artifacts")) > 0 {
		t.Error("weights were fetched")
	}
}

func TestPrivateWeightsAreReusedOnlyWithATokenWhichIsThenErased(t *testing.T) {
	t.Parallel()
	const token = "hf_onlyforthisrepo"
	s := start(t, realEngine(t))
	s.hub.MakePrivate(tinyRepo, token)
	id := s.submit(`{hf_token: ` + token + `, ` + tinyRecipe[1:])
	s.await(id, lease.Deployed)
	s.await(must(s.as("other", account.Developer).Submit(t.Context(), []byte(tinyRecipe), "")).SubmissionID, lease.Failed)

	wantNone(t, s.log(id)+call(t, s.Client, http.MethodGet, "/api/v1/submissions", "").body, token)
	eventually(t, "the token is off the disk", func() bool { return !stored(s.data, token) })
}

func TestTheOperatorsOwnHubLoginOpensPrivateReposOnlyToAdmins(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	s.login = "hf_mine"
	s.hub.MakePrivate(tinyRepo, s.login)
	s.restart()
	s.await(s.submit(tinyRecipe), lease.Deployed)
	dev := s.as("dev", account.Developer)
	id := s.await(must(dev.Submit(t.Context(), []byte(tinyRecipe), "")).SubmissionID, lease.Failed).SubmissionID
	must(dev.Redeploy(t.Context(), id, ""))
	s.await(id, lease.Failed)
}

func TestTearingDownDuringADownloadLeavesNothing(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	hold := s.hub.HoldWeights()
	defer hold.Release()
	id := s.submit(tinyRecipe)
	<-hold.Reached
	must(s.Teardown(t.Context(), id))
	if s.wantNothingHalfMade(); len(s.entries("artifacts")) > 0 {
		t.Error("an artifact was stored")
	}
}

func TestAFullDiskFailsTheUploadAndLeavesNothing(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full, which this system lacks")
	}
	s := start(t, realEngine(t))
	// Once the build has begun, its output is pointed at a device on which every write finds no room.
	fill := sync.OnceFunc(func() {
		if err := os.Symlink("/dev/full", filepath.Join(s.data, "building", s.entries("building")[0].Name(), "model.gguf")); err != nil {
			t.Error(err)
		}
	})
	s.hub.Intercept(func(http.ResponseWriter, *http.Request) bool {
		if len(s.entries("building")) > 0 {
			fill()
		}
		return false
	})
	id := s.submit(tinyRecipe)
	wantInOrder(t, s.await(id, lease.Failed).StatusReason, "disk is full", "free some space")
	s.wantNothingHalfMade()

	must(s.Redeploy(t.Context(), id, ""))
	s.await(id, lease.Deployed)
}
