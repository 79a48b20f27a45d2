package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
)

// gauntlet runs the command against this server, and returns its standard output and exit code.
func (r remote) gauntlet(args ...string) (stdout string, code int) {
	cmd := exec.CommandContext(r.t.Context(), "gauntlet", args...)
	cmd.Env = append(os.Environ(), "GAUNTLET_URL="+r.URL, "GAUNTLET_KEY="+r.Key, "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = r.t.Output()
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		panic(err)
	}
	return strings.TrimSpace(string(out)), cmd.ProcessState.ExitCode()
}

func TestASweepSharesOneCommitAndOneEngineThoughItsBranchMoves(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	newer := modeltest.Llama{Seed: 1}.Write(t)
	push := sync.OnceFunc(func() { s.hub.AddRepo(tinyRepo, newer) })
	s.hub.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/resolve/") { // main has been looked up once
			push()
		}
		return false
	})

	submit := []string{"submit", filepath.Join(testenv.Root(), "examples", "sweep.yaml"), "--set", "model_repo=" + tinyRepo, "--set", "max_output_tokens=4"}
	begun, _ := s.gauntlet(append(submit, "--no-wait")...)
	ids, code := s.gauntlet(submit...)
	records := must(s.List(t.Context(), ""))
	if code != 0 || ids != begun || len(strings.Fields(ids)) != 4 || len(records) != 4 {
		t.Fatalf("got %q, then %q with exit code %d, and %d submissions; want the same four", begun, ids, code, len(records))
	}
	for _, r := range records {
		name := fmt.Sprintf("smol:temperature=%.1f,formatter=%s", *r.GenerationParams.Temperature, *r.Preset)
		if r.Status != lease.Deployed || r.ModelName != name || *r.Commit != *records[0].Commit {
			t.Errorf("%s is %s at %s, want %s deployed at %s", r.ModelName, r.Status, *r.Commit, name, *records[0].Commit)
		}
	}
	if len(s.engines()) != 1 || s.hub.WeightRequests() != 1 {
		t.Errorf("got engines %v and %d downloads, want one of each", s.engines(), s.hub.WeightRequests())
	}
}

func TestASweepStopsAtAQuotaWithoutWaitingForIt(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) {
		s.Endpoints, s.Limits.ActiveSubmissions = map[string]settings.Endpoint{"one": {URL: newContestant(t, "One.").URL}}, 1
	})
	sweep := written(t, []byte("{endpoint: one, sweep: {temperature: [0.5, 0.9]}}"))
	cmd := exec.CommandContext(t.Context(), "gauntlet", "submit", sweep, "--no-wait")
	cmd.Env = append(os.Environ(), "GAUNTLET_URL="+s.URL, "GAUNTLET_KEY="+s.as("ada", account.Developer).Key)
	output, err := cmd.CombinedOutput()
	if err == nil {
		t.Error("the whole sweep was accepted")
	}
	wantInOrder(t, string(output), "this key allows 1")
	wantNone(t, string(output), "Trying again")
}

func TestARecipeForStoredWeightsPassesTheDownloadsOfOthers(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	s.await(s.submit(tinyRecipe), lease.Deployed)
	hold := s.hub.HoldWeights()
	defer hold.Release()
	var others []submission.ID
	for seed := range uint64(3) {
		repo := fmt.Sprint("test/other", seed)
		s.hub.AddRepo(repo, modeltest.Llama{Seed: 1 + seed}.Write(t))
		others = append(others, s.submit("model_repo: "+repo))
	}
	var queued int
	eventually(t, "the third download queues", func() bool {
		queued = slices.IndexFunc(others, func(id submission.ID) bool { return strings.Contains(s.log(id), "Waiting for its turn") })
		return queued >= 0
	})
	s.awaitLog(s.submit(tinyRecipe), "Running pipeline stage StressChecker")

	// A download that is given up passes its turn on.
	must(s.Teardown(t.Context(), others[(queued+1)%len(others)]))
	eventually(t, "the third download begins", func() bool { return s.hub.WeightRequests() == 4 })
}

func TestWaitGivesTheVerdictOfARealTrial(t *testing.T) {
	t.Parallel()
	s := start(t, quickTrials)
	all := s.deploy("Good.", "Bad.")
	champion, challenger := all[0], all[1]
	if _, code := s.gauntlet("wait", string(champion.id), "--for", "verdict"); code != 6 {
		t.Errorf("the champion gave exit code %d, want 6", code)
	}
	var waiter sync.WaitGroup
	waiter.Go(func() {
		if verdict, code := s.gauntlet("wait", string(challenger.id), "--for", "verdict"); verdict != "worse" || code != 4 {
			t.Errorf("got %q and exit code %d, want worse and 4", verdict, code)
		}
	})
	s.decide(challenger, liking(champion))
	waiter.Wait()
}

// BenchmarkSecondRecipe times a recipe for weights that a real engine runs already, from
// before it is sent to the log line that starts its stress check. Use -benchtime 20x.
func BenchmarkSecondRecipe(b *testing.B) {
	s := start(b, realEngine(b))
	s.await(s.submit(tinyRecipe), lease.Deployed)
	var times []float64
	for b.Loop() {
		sent := time.Now()
		id := s.submit(`{model_repo: test/tiny, generation_params: {max_input_tokens: 256, max_output_tokens: 8, temperature: 0.5}}`)
		s.await(id, lease.Deployed)
		log := must(s.Logs(b.Context(), id, 0))
		stress := slices.IndexFunc(log, func(l lease.LogLine) bool { return l.Entry == "Running pipeline stage StressChecker" })
		times = append(times, log[stress].Timestamp.Sub(sent).Seconds())
		must(s.Teardown(b.Context(), id))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2], "median-s-to-stress")
	b.ReportMetric(times[len(times)-1], "worst-s-to-stress")
}
