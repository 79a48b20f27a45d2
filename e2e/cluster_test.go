package e2e

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/hubtest"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/blob/blobtest"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/fleet/kserve/kubetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
)

// TestOnAClusterStack shares one API server and one S3 store between its parts.
func TestOnAClusterStack(t *testing.T) {
	t.Parallel()
	kube, s3 := kubetest.Start(t), blobtest.Start(t)
	for name, test := range map[string]func(*testing.T, *stack){
		"two replicas take a model through its life, though one is killed": testAWholeLife,
		"an AMD cluster gets its own copy, and clusters queue apart":       testSeveralClusters,
		"failures are told quickly, and only our own objects go":           testClusterFailures,
		"a model comes from a folder in S3 that the operator allows":       testS3Sources,
		"a reward model and a judge run as inference services":             testClusterScorers,
		"work resumes after the database was cut":                          outageOf(func(s *stack) *testenv.Link { return s.toDatabase }),
		"work resumes after S3 was cut":                                    outageOf(func(s *stack) *testenv.Link { return s.toStore }),
		"work resumes after the API server was cut":                        outageOf(func(s *stack) *testenv.Link { return s.toCluster }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newStack(t, kube, s3))
		})
	}
}

// stack is an arena's own database, namespace, bucket and Hub. Its servers reach the first three through links.
type stack struct {
	t    *testing.T
	kube *kubetest.Cluster
	s3   *blobtest.Server
	hub  *hubtest.Server

	database string
	store    blob.Config
	ns       *kubetest.Namespace
	node     *kubetest.Node
	env      []string

	toDatabase, toStore, toCluster *testenv.Link
}

func newStack(t *testing.T, kube *kubetest.Cluster, s3 *blobtest.Server) *stack {
	database := must(url.Parse(storetest.NewPostgres(t)))
	s := &stack{
		t: t, kube: kube, s3: s3, hub: tinyHub(t), store: s3.Config(t), database: database.String(),
		toDatabase: testenv.NewLink(t, database.Host), toStore: testenv.NewLink(t, s3.Address()), toCluster: testenv.NewLink(t, kube.Address()),
	}
	database.Host = s.toDatabase.Address
	s.env = []string{
		"GAUNTLET_RUNTIME_KIND=kserve", "GAUNTLET_RUNTIME_CLUSTER=main", "GAUNTLET_DATABASE_URL=" + database.String(),
		"GAUNTLET_ADMIN_KEY=" + clusterKey, "HF_ENDPOINT=" + s.hub.URL, "GAUNTLET_MODELS_DISK_BUDGET=0", "GAUNTLET_TRIAL_MARGIN=0.2",
		"GAUNTLET_STORAGE_URL=" + s.store.URL + "/models", "GAUNTLET_STORAGE_ENDPOINT=http://" + s.toStore.Address, "GAUNTLET_STORAGE_UPLOADER_IMAGE=gauntlet:test",
		"AWS_ACCESS_KEY_ID=" + s.store.Credentials.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.store.Credentials.SecretKey,
	}
	s.ns, s.node = s.addCluster("MAIN", s.store, "GPU=H100", "GPUS=4")
	return s
}

var clusterKey = account.NewSecret()

// addCluster adds a namespace with a node, whose engines can read from that store alone.
func (s *stack) addCluster(name string, store blob.Config, settings ...string) (*kubetest.Namespace, *kubetest.Node) {
	ns := s.kube.Namespace(s.t)
	for _, setting := range append(settings, "KUBECONFIG="+ns.Kubeconfig(s.t, s.toCluster.Address)) {
		s.env = append(s.env, "GAUNTLET_CLUSTERS_"+name+"_"+setting)
	}
	return ns, ns.RunNode(s.t, kubetest.NodeConfig{Gauntlet: must(exec.LookPath("gauntlet")), Stores: []blob.Config{store}})
}

// replica starts one more server.
func (s *stack) replica(env ...string) *process {
	p := launch(s.t, slices.Concat(s.env, env), "serve")
	p.Key = clusterKey
	return p
}

// recipe publishes a model of its own, and returns a recipe for it with further fields.
func (s *stack) recipe(name string, seed uint64, fields string) string {
	s.hub.AddRepo("test/"+name, modeltest.Llama{Seed: seed}.Write(s.t))
	return fmt.Sprintf(`{model_repo: test/%s, quantization: fp8, %s}`, name, fields)
}

// tearDown ends every submission, and waits until nothing is left of any in the namespace or the bucket.
func (s *stack) tearDown(r remote, ns *kubetest.Namespace, store blob.Config) {
	s.t.Helper()
	for _, record := range must(r.List(s.t.Context(), "")) {
		must(r.Teardown(s.t.Context(), record.SubmissionID))
	}
	eventually(s.t, "the namespace is empty", func() bool { return len(ns.Leftovers(s.t)) == 0 })
	eventually(s.t, "the bucket is empty", func() bool { return len(s.s3.Leftovers(s.t, store)) == 0 })
}

// services returns a namespace's InferenceServices as text.
func services(t *testing.T, ns *kubetest.Namespace) string {
	var text strings.Builder
	for _, service := range ns.Services(t) {
		text.Write(must(service.MarshalJSON()))
	}
	return text.String()
}

func testS3Sources(t *testing.T, s *stack) {
	runs, dir := s.s3.Config(t), modeltest.Tiny(t)
	for _, entry := range must(os.ReadDir(dir)) {
		s.s3.Put(t, runs, "team/v1/"+entry.Name(), string(must(os.ReadFile(filepath.Join(dir, entry.Name())))))
	}
	s.s3.Put(t, runs, "team/v10/model.safetensors", "a sibling, which is not a model")
	p := s.replica("GAUNTLET_STORAGE_SOURCES=" + runs.URL + "/team")
	wantProblem(t, errOf(p.Submit(t.Context(), []byte(`{model_repo: "`+runs.URL+`/team-b/v1"}`), "")), 403, "source_forbidden")
	wantProblem(t, errOf(p.Submit(t.Context(), []byte(`{model_repo: "`+dir+`"}`), "")), 422, "local_path_forbidden")

	record := p.await(p.submit(`{model_repo: "`+runs.URL+`/team/v1", quantization: w4a16}`), lease.Deployed)
	if *record.Quantization != "w4a16" || len(s.hub.Requests()) > 0 {
		t.Errorf("it is %s, and the Hub was asked for %q", *record.Quantization, s.hub.Requests())
	}
	s.tearDown(p.remote, s.ns, s.store)

	s.s3.Put(t, runs, "team/v1/generation_config.json", "{}")
	must(p.Redeploy(t.Context(), record.SubmissionID, ""))
	wantInOrder(t, p.await(record.SubmissionID, lease.Failed).StatusReason, "have changed since they were submitted")
}
