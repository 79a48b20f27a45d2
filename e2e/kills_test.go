package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

var (
	faultSeed = flag.Uint64("faults.seed", 1, "chooses the moments of the kills, and what is asked of the server between them")
	killCount = flag.Int("faults.kills", 4, "how often the server is killed, on each database")
)

// siege is a server that is killed again and again while a crowd uses it.
type siege struct {
	*process
	crowd    *crowd
	comparer *comparer
	postgres string // its database's URL; empty on SQLite
	random   *rand.Rand
	temp     string // its TMPDIR

	startUp                          time.Duration // how long the latest took
	whileStarting, enginesInTheirWay int
}

// `make faults` runs this with 200 kills. The seed fixes every choice, though not how far the server has got by then.
func TestKillsAtRandomMomentsLoseNothingAndLeaveNothing(t *testing.T) {
	t.Parallel()
	t.Logf("seed %d", *faultSeed)
	storetest.EachLocation(t, func(t *testing.T, location string) {
		t.Parallel()
		testKills(t, newSiege(t, location))
	})
}

func testKills(t *testing.T, s *siege) {
	for kill := 1; kill <= *killCount && !t.Failed(); kill++ {
		if s.random.IntN(6) == 0 {
			s.killWhileStarting()
		} else {
			s.killWhileServing()
		}
		if kill%20 == 0 {
			t.Logf("%d kills: %s; %s", kill, s.crowd, s.comparer)
		}
	}

	s.run()
	s.crowd.askAgain(t.Context(), s.Client)
	s.finishEveryPipeline()
	books := s.openBooks()
	s.comparer.wantAllFinished(s.remote, books)
	books.wantAllThatWasAcknowledged(s.crowd)
	books.wantBalanced()
	if s.postgres == "" {
		books.wantUndamagedFile()
	}
	s.wantNothingLeft(books)
	s.wantNoErrorLogged()
	t.Logf("%d kills, %d of them during start-up, with %d engines running at them: %s; %s; %s",
		*killCount, s.whileStarting, s.enginesInTheirWay, s.crowd, s.comparer, books)
}

// newSiege returns a server that is down, and has three contestants, a vote, and a pipeline and a comparison under way.
// A stage has one attempt, so a kill that cost it one would fail it.
func newSiege(t *testing.T, location string) *siege {
	data := must(os.MkdirTemp("/tmp", "kills")) //nolint:usetesting // The sockets are elsewhere if the path is long.
	t.Cleanup(func() { _ = os.RemoveAll(data) })
	s, hub := &siege{random: rand.New(rand.NewPCG(*faultSeed, 0)), temp: t.TempDir(), comparer: newComparer(t)}, tinyHub(t)
	for i := range crowdModels {
		hub.AddRepo(fmt.Sprint("test/tiny-", i), modeltest.Llama{Seed: uint64(i + 1)}.Write(t))
	}
	hub.AddRepo("test/rm", modeltest.RewardModel(t))
	hub.AddRepo("test/judge", modeltest.Classifier(t, "toxic", "threat", "insult"))
	env := s.comparer.hosted.environment()
	if store.IsPostgresURL(location) {
		s.postgres, env = location, append(env, "GAUNTLET_DATABASE_URL="+location)
	}
	s.process = newProcess(t, data, slices.Concat(env, []string{
		engineEnv(t), "HF_ENDPOINT=" + hub.URL, "TMPDIR=" + s.temp, "GAUNTLET_SERVER_LOG_FORMAT=json",
		"GAUNTLET_PIPELINE_ATTEMPTS=1", "GAUNTLET_STRESS_ROUNDS=1", "GAUNTLET_SAFETY_JUDGE=test/judge", "GAUNTLET_SAFETY_COUNT=2",
		"GAUNTLET_MODELS_DISK_BUDGET=0", "GAUNTLET_LIFECYCLE_MAX_ENGINES=2", "GAUNTLET_LIFECYCLE_GRACE_PERIOD=10s",
		"GAUNTLET_TRIAL_MARGIN=0.1", "GAUNTLET_TRIAL_PROMOTION=auto", "GAUNTLET_RUNTIME_SLOTS=4", "GAUNTLET_RUNTIME_CONTEXT_TOKENS=2048",
	}), "serve")
	began := time.Now()
	s.run()
	s.startUp, s.crowd = time.Since(began), newCrowd(t, s.deploy("Witty.", "Plain.", "Dull."))
	if err := s.crowd.cast(t.Context(), s.Client, *battleFor(t, s.Client, "first").ID, api.Vote{Winner: arena.Tie}); err != nil {
		t.Fatal(err)
	}
	s.comparer.resume(s.Client)
	eventually(t, "the comparison makes calls", func() bool { return s.comparer.hosted.count("s") > 0 })
	s.submit(tinyRecipe)
	s.crowd.submitted++
	s.signal(syscall.SIGKILL)
	return s
}

func (s *siege) within(d time.Duration) time.Duration {
	return time.Duration(s.random.Float64() * float64(d))
}

func (s *siege) killWhileStarting() {
	s.spawn()
	time.Sleep(s.within(s.startUp))
	s.kill(func() {})
	s.whileStarting++
}

func (s *siege) killWhileServing() {
	began := time.Now()
	s.run()
	s.startUp = time.Since(began)
	s.comparer.resume(s.Client)
	ctx, leave := context.WithCancel(s.t.Context())
	underWay, left := s.crowd.arrive(ctx, s.Client, s.comparer, s.random.Uint64())
	select {
	case <-underWay:
	case <-time.After(patience):
		s.t.Error("the server takes no votes")
	}
	time.Sleep(s.within(time.Second))
	s.enginesInTheirWay += len(s.engines())
	s.kill(leave)
	left()
}

// kill does not wait for the engines to follow, as no init system would.
func (s *siege) kill(then func()) {
	_ = s.cmd.Process.Kill() // the exit code tells if it had ended
	then()
	if code := s.signal(syscall.SIGKILL); code != -1 {
		s.t.Errorf("the server had exited with %d:\n%s", code, s.output())
	}
	s.wantNoErrorLogged()
}

func (s *siege) wantNoErrorLogged() {
	for line := range strings.Lines(s.output()) {
		if strings.Contains(line, `"level":"ERROR"`) || strings.Contains(line, "panic") || strings.Contains(line, "DATA RACE") {
			s.t.Errorf("the server logged %s", line)
		}
	}
}

// finishEveryPipeline tears each submission down once it has left pending, which makes room for those that queue.
func (s *siege) finishEveryPipeline() {
	eventually(s.t, "every pipeline has ended", func() bool {
		pending := false
		for _, r := range must(s.List(s.t.Context(), "")) {
			switch r.Status {
			case lease.Pending:
				pending = true
			case lease.Deployed:
				eventually(s.t, string(r.SubmissionID)+" answers", func() bool { // unless a verdict that the kill delayed takes it out
					return errOf(s.Chat(s.t.Context(), r.SubmissionID, hello)) == nil || s.record(r.SubmissionID).Status != lease.Deployed
				})
				fallthrough
			case lease.Inactive, lease.Failed:
				must(s.Teardown(s.t.Context(), r.SubmissionID))
			case lease.Torndown:
			}
		}
		return !pending
	})
}
