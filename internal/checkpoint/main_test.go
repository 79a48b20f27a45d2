package checkpoint_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/checkpoint"
	"gauntlet/internal/checkpoint/hub"
	"gauntlet/internal/checkpoint/hubtest"
	"gauntlet/internal/child"
	"gauntlet/internal/fault"
)

func TestMain(m *testing.M) {
	child.Main()
	os.Exit(m.Run())
}

const repoID = "org/model"

// publish puts the folder on a new Hub and opens it from there.
func publish(t *testing.T, dir string) (*hubtest.Server, *checkpoint.Source, error) {
	server := hubtest.New(t)
	server.AddRepo(repoID, dir)
	source, err := checkpoint.OpenRepo(t.Context(), hub.New(hub.Config{Endpoint: server.URL}), repoID, "")
	return server, source, err
}

func planRepo(t *testing.T, dir, quantization string) (*hubtest.Server, checkpoint.Plan) {
	server, source, err := publish(t, dir)
	check(t, err)
	plan, err := source.Plan(quantization)
	check(t, err)
	return server, plan
}

func planLocal(t testing.TB, path, quantization string) checkpoint.Plan {
	plan, err := openLocal(t, path).Plan(quantization)
	check(t, err)
	return plan
}

func openLocal(t testing.TB, path string) *checkpoint.Source {
	source, err := checkpoint.OpenLocal(path)
	check(t, err)
	return source
}

// build returns the path of the weights, and checks that the build left nothing else behind.
func build(t testing.TB, quantizer string, plan checkpoint.Plan, report checkpoint.Reporter) string {
	t.Helper()
	builder, dst := checkpoint.Builder{LlamaQuantize: quantizer, Downloads: t.TempDir()}, t.TempDir()
	built, err := builder.Build(t.Context(), plan, dst, report)
	check(t, err)
	path := filepath.Join(dst, built.Weights)
	info, err := os.Stat(path)
	check(t, err)
	if left := append(list(t, dst), list(t, builder.Downloads)...); len(left) != 1 || info.Size() != built.Bytes {
		t.Fatalf("%+v left %v, with %d bytes of weights", built, left, info.Size())
	}
	return path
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
