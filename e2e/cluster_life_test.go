package e2e

import (
	"crypto/rand"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
	"gauntlet/internal/web/api"
)

func testAWholeLife(t *testing.T, s *stack) {
	const token = "hf_only_for_the_job"
	recipe := s.recipe("champion", 1, "generation_params: {max_output_tokens: 16}, hf_token: "+token)
	s.hub.MakePrivate("test/champion", token)
	hold := s.hub.HoldWeights()
	defer hold.Release()
	first := s.replica("GAUNTLET_CLUSTERS_MAIN_CHAMPION_MIN_REPLICAS=2")
	champion := first.submit(recipe)
	<-hold.Reached
	first.awaitLog(champion, "Downloading snapshot")
	jobs := must(s.ns.Admin.Resource(schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}).Namespace(s.ns.Name).List(t.Context(), metav1.ListOptions{}))
	wantNone(t, string(must(jobs.MarshalJSON())), token, s.store.Credentials.SecretKey)

	second := s.replica("GAUNTLET_CLUSTERS_MAIN_CHAMPION_MIN_REPLICAS=2")
	first.signal(syscall.SIGKILL)
	hold.Release()
	second.await(champion, lease.Deployed)
	log := second.log(champion)
	wantInOrder(t, log, "Running pipeline stage VLLMUploader", "Starting job with name", "-uploader: Using quantization_mode: fp8", "-uploader: Downloaded in",
		"-uploader: Uploading to s3://", "with status: succeeded", "Stopping job with name", "VLLMUploaderAMD skipped, reason=not amd cluster",
		"Running pipeline stage VLLMDeployer", "The inference service", "Running pipeline stage StressChecker")
	wantNone(t, log+first.output()+second.output(), token, s.store.Credentials.SecretKey)
	if strings.Count(log, "Downloading snapshot") != 1 || s.node.JobRuns() != 1 {
		t.Errorf("%d Jobs ran, and the log says:\n%s", s.node.JobRuns(), log)
	}
	eventually(t, "the champion has its own replicas", func() bool { return strings.Contains(services(t, s.ns), `"minReplicas":2`) })

	first.run()
	first.Key = clusterKey
	challenger := first.await(first.submit(s.recipe("challenger", 2, "generation_params: {max_output_tokens: 1}")), lease.Deployed).SubmissionID
	var votes int64
	for replicas := []*process{first, second}; first.record(challenger).Status == lease.Deployed; replicas[0], replicas[1] = replicas[1], replicas[0] {
		if b := battleFor(t, replicas[0].Client, rand.Text()); b.ID != nil {
			longer := api.Vote{Winner: arena.WinnerA}
			if len(b.B.Text) > len(b.A.Text) {
				longer.Winner = arena.WinnerB
			}
			must(replicas[1].Vote(t.Context(), *b.ID, longer))
			must(replicas[0].Vote(t.Context(), *b.ID, longer))
			votes++
		}
	}
	wantInOrder(t, second.await(challenger, lease.Inactive).StatusReason, "auto deactivation")
	if r := second.record(champion); r.NumBattles != votes || r.NumWins != votes {
		t.Errorf("the champion won %d of %d battles, want all of %d", r.NumWins, r.NumBattles, votes)
	}
	s.tearDown(second.remote, s.ns, s.store)
}

func testSeveralClusters(t *testing.T, s *stack) {
	own := s.s3.Config(t)
	amd, _ := s.addCluster("AMD", own, "GPU=MI300X", "GPUS=2", "STORAGE_URL="+own.URL, "STORAGE_ENDPOINT="+own.Endpoint,
		"OVERLAY=metadata: {labels: {team: chat}}")
	p := s.replica()
	wantProblem(t, errOf(p.Submit(t.Context(), []byte(s.recipe("lost", 0, "cluster: tpu")), "")), http.StatusUnprocessableEntity, "unknown_cluster")

	// Two recipes for one model, one on each cluster, share one build.
	onAMD, onMain := p.submit(s.recipe("one", 1, "cluster: amd")), p.submit(s.recipe("one", 1, ""))
	if a, b := p.await(onAMD, lease.Deployed), p.await(onMain, lease.Deployed); *a.Cluster != "amd" || *b.Cluster != "main" || s.node.JobRuns() != 2 {
		t.Errorf("they run on %s and %s, after %d Jobs", *a.Cluster, *b.Cluster, s.node.JobRuns())
	}
	wantInOrder(t, p.log(onAMD), "Running pipeline stage VLLMUploaderAMD", "Starting job", "Cluster amd has the artifact at "+own.URL)
	wantInOrder(t, services(t, amd), `"team":"chat"`, "rocm", `"amd.com/gpu":"1"`)
	wantNone(t, services(t, s.ns), "amd.com", own.URL)

	filler := p.await(p.submit(s.recipe("two", 2, "cluster: amd")), lease.Deployed).SubmissionID
	waiter := p.submit(s.recipe("three", 3, "cluster: amd"))
	p.awaitLog(waiter, "number 1 in the queue: its engine needs 1 GPU")
	p.await(p.submit(s.recipe("three", 3, "")), lease.Deployed)
	must(p.Deactivate(t.Context(), filler))
	p.await(waiter, lease.Deployed)
	s.tearDown(p.remote, amd, own)
	s.tearDown(p.remote, s.ns, s.store)
}

func testClusterScorers(t *testing.T, s *stack) {
	s.hub.AddRepo("test/rm", modeltest.RewardModel(t))
	s.hub.AddRepo("test/judge", modeltest.Classifier(t, "toxic", "insult", "threat"))
	p := s.replica("GAUNTLET_SAFETY_JUDGE=test/judge", "GAUNTLET_SAFETY_COUNT=4")
	id := p.await(p.submit(s.recipe("chooser", 1, "reward_model: test/rm")), lease.Deployed).SubmissionID
	eventually(t, "it has a score", func() bool { return p.record(id).FamilyFriendlyScore != nil })
	eventually(t, "the judge has gone", func() bool { return len(s.ns.Services(t)) == 2 })
	if reward := must(p.Chat(t.Context(), id, hello)).Candidates[0].Reward; reward == nil || !strings.Contains(services(t, s.ns), "pooling") {
		t.Errorf("got the reward %v from %s", reward, services(t, s.ns))
	}
	s.tearDown(p.remote, s.ns, s.store)
}

func testClusterFailures(t *testing.T, s *stack) {
	p := s.replica()
	hold := s.hub.HoldWeights()
	defer hold.Release()
	evicted := p.submit(s.recipe("evicted", 1, ""))
	<-hold.Reached
	// The Job that replaces this one starts in a stage far older than runtime.start_timeout.
	db := storetest.Open(t, s.database)
	must(db.Pool().ExecContext(t.Context(), "update leases set stage_started_at = stage_started_at - 86400000"))
	s.node.EvictJobs()
	p.awaitLog(evicted, "Evicted")
	hold.Release()
	p.await(evicted, lease.Deployed)
	if log := p.log(evicted); !regexp.MustCompile(`completed after \d{1,3}\.\d+s with status: succeeded`).MatchString(log) {
		t.Errorf("the Job's age is not its own:\n%s", log)
	}

	ours := s.ns.Services(t)[0]
	foreign := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": ours.GetAPIVersion(), "kind": ours.GetKind(), "metadata": map[string]any{"name": "theirs"}, "spec": ours.Object["spec"],
	}}
	must(0, s.ns.Apply(t, foreign))
	s.s3.Put(t, s.store, "models/theirs/weights", "not this arena's")
	s.node.CrashLoop("torch.OutOfMemoryError: CUDA out of memory.")
	wantInOrder(t, p.await(p.submit(s.recipe("crashing", 2, "")), lease.Failed).StatusReason, "VLLMDeployer failed", "CUDA out of memory")

	// As after a restore from a backup, the database no longer knows of an engine that runs.
	must(db.Pool().ExecContext(t.Context(), "delete from holds; delete from deployments"))

	hold = s.hub.HoldWeights()
	defer hold.Release()
	abandoned := p.submit(s.recipe("abandoned", 3, ""))
	<-hold.Reached
	must(p.Teardown(t.Context(), abandoned))
	eventually(t, "only theirs is left", func() bool {
		left := s.ns.Leftovers(t)
		return len(left) > 0 && strings.Count(strings.Join(left, " "), "theirs") == len(left) && len(s.s3.Leftovers(t, s.store)) == 1
	})
}

// outageOf cuts one link for 30 s, with a champion serving and a model on its way in.
func outageOf(link func(*stack) *testenv.Link) func(*testing.T, *stack) {
	return func(t *testing.T, s *stack) {
		p := s.replica()
		p.await(p.submit(s.recipe("champion", 1, "")), lease.Deployed)
		hold := s.hub.HoldWeights()
		defer hold.Release()
		challenger := p.submit(s.recipe("challenger", 2, ""))
		<-hold.Reached

		link(s).Cut()
		hold.Release()
		for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(time.Second) {
			got := call(t, p.Client, http.MethodPost, "/api/v1/battles", `{"voter":"v","conversation":{"bot_name":"Ada","chat_history":[{"sender":"You","message":"Hi"}]}}`,
				"Content-Type", "application/json")
			if refused := got.StatusCode == http.StatusServiceUnavailable && strings.Contains(got.body, "database_unreachable"); refused != (link(s) == s.toDatabase) || !refused && got.StatusCode >= 300 {
				t.Fatalf("during the outage a battle got %d %s", got.StatusCode, got.body)
			}
		}
		link(s).Mend()
		eventually(t, "it is ready", func() bool { return call(t, p.Client, http.MethodGet, "/readyz", "").StatusCode == http.StatusOK })
		p.await(challenger, lease.Deployed)
		eventually(t, "both battle", func() bool { return battleFor(t, p.Client, "after").ID != nil })
		s.tearDown(p.remote, s.ns, s.store)
	}
}
