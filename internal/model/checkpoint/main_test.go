package checkpoint_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/checkpoint/hubtest"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
)

func TestMain(m *testing.M) {
	child.Main()
	os.Exit(m.Run())
}

const repoID = "org/model"

var (
	llamaCpp = checkpoint.Target{}
	vLLM     = checkpoint.Target{Format: checkpoint.Safetensors}
)

func placesOf(server *hubtest.Server) checkpoint.Places {
	return checkpoint.Places{Hub: hub.New(hub.Config{Endpoint: server.URL})}
}

func builder(t testing.TB, quantizer string) checkpoint.Builder {
	return checkpoint.Builder{LlamaQuantize: func() (string, error) { return quantizer, nil }, Downloads: t.TempDir()}
}

// publish puts the folder on a new Hub and opens it from there.
func publish(t *testing.T, dir string) (*hubtest.Server, *checkpoint.Source, error) {
	server := hubtest.New(t)
	server.AddRepo(repoID, dir)
	source, err := placesOf(server).Open(t.Context(), checkpoint.Origin{Repo: repoID})
	return server, source, err
}

func planRepo(t *testing.T, dir, quantization string) (*hubtest.Server, checkpoint.Plan) {
	server, source, err := publish(t, dir)
	check(t, err)
	return server, planFor(t, source, quantization, llamaCpp)
}

func planLocal(t testing.TB, path, quantization string) checkpoint.Plan {
	return planFor(t, openLocal(t, path), quantization, llamaCpp)
}

func planFor(t testing.TB, source *checkpoint.Source, quantization string, target checkpoint.Target) checkpoint.Plan {
	t.Helper()
	plan, err := source.Plan(t.Context(), quantization, target)
	check(t, err)
	return plan
}

func openLocal(t testing.TB, path string) *checkpoint.Source {
	source, err := modeltest.Open(t, path)
	check(t, err)
	return source
}

// build returns the path of the weights, and checks that the build's folder holds what it reports.
func build(t testing.TB, quantizer string, plan checkpoint.Plan, report checkpoint.Reporter) string {
	t.Helper()
	dst := t.TempDir()
	built, err := builder(t, quantizer).Build(t.Context(), plan, dst, report)
	check(t, err)
	var size int64
	for _, entry := range list(t, dst) {
		info, err := entry.Info()
		check(t, err)
		size += info.Size()
	}
	if size != built.Bytes || built.Weights == "model.gguf" && len(list(t, dst)) != 1 {
		t.Fatalf("%+v left %v, with %d bytes", built, list(t, dst), size)
	}
	return filepath.Join(dst, built.Weights)
}

func list(t testing.TB, dir string) []os.DirEntry {
	entries, err := os.ReadDir(dir)
	check(t, err)
	return entries
}

func read(t testing.TB, path ...string) []byte {
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return content
}

func write(t testing.TB, dir, name, content string) {
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantRefusal checks for a permanent fault that names its cause and a next step.
func wantRefusal(t *testing.T, err error, code fault.Code, says string) {
	t.Helper()
	if !fault.Is(err, code) || fault.Retryable(err) || !strings.Contains(err.Error(), says) || fault.From(err).Hint == "" {
		t.Fatalf("got %v (%s), want %s saying %q", err, fault.From(err).Code, code, says)
	}
}
