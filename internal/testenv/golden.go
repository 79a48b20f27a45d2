package testenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Golden compares got with the file at path. With GAUNTLET_TEST_UPDATE set, as
// `make golden` does, it rewrites the file instead.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if os.Getenv("GAUNTLET_TEST_UPDATE") != "" {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; `make golden` writes it", err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s is out of date; if the change is right, run `make golden` (-file +now):\n%s", path, diff)
	}
}
