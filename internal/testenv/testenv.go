// Package testenv gives tests the real things that they run on: llama.cpp, Ollama, nginx,
// PostgreSQL, S3, Kubernetes, Chromium, the Hub and the shared data. `make test-all` provides them all, and `make test` the
// quick ones. A test that lacks one skips and says how to get it; in CI it fails instead, if `make test` provides it.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// packageDir is where go test starts a test, noted before any test can change folder.
var packageDir, _ = os.Getwd()

// Root returns the folder that holds go.mod.
func Root() string {
	dir := packageDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// LlamaCpp returns the folder that holds llama-server and llama-quantize.
func LlamaCpp(t testing.TB) string {
	t.Helper()
	return need(t, "GAUNTLET_TEST_LLAMA_CPP", "llama.cpp")
}

// PostgresURL returns the address of a PostgreSQL server on which tests may create databases.
func PostgresURL(t testing.TB) string {
	t.Helper()
	return need(t, "GAUNTLET_TEST_POSTGRES", "PostgreSQL")
}

// ClusterProgram returns the path of weed, etcd, kube-apiserver, kube-controller-manager or helm.
func ClusterProgram(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(needSlow(t, "GAUNTLET_TEST_CLUSTER", "SeaweedFS and Kubernetes"), name)
}

// Ollama returns the path of Ollama.
func Ollama(t testing.TB) string {
	t.Helper()
	return needSlow(t, "GAUNTLET_TEST_OLLAMA", "Ollama")
}

// Chromium returns the path of Chromium or Chrome.
func Chromium(t testing.TB) string {
	t.Helper()
	return need(t, "GAUNTLET_TEST_CHROMIUM", "Chromium")
}

// Shared returns the path of a file in the optional folder of public data beside
// the checkout. Its absence skips a test in CI too.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{Root(), "..", "shared"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("no shared data: %s is absent", filepath.Join(elem...))
	}
	return path
}

func need(t testing.TB, variable, what string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		lack(t, "needs "+what+": run `make test`, which sets "+variable)
	}
	return value
}

// needSlow is [need] for what only `make test-all` provides.
func needSlow(t testing.TB, variable, what string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		why := "needs " + what + ": run `make test-all`, which sets " + variable
		announceSkip(why)
		t.Skip(why)
	}
	return value
}

// lack ends a test that cannot run here. `make test` sets GAUNTLET_TEST_STRICT in CI.
func lack(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("GAUNTLET_TEST_STRICT") != "" {
		t.Fatal(why)
	}
	announceSkip(why)
	t.Skip(why)
}
