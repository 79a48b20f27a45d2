package hub_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/checkpoint/hubtest"
)

func TestAMirrorThatListsOnlyMainServesTheCommitThatMainIsAt(t *testing.T) {
	server, dir := hubtest.New(t), t.TempDir()
	commit := func(content string) {
		check(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(content), 0o644))
		server.AddRepo("org/model", dir)
	}
	commit("first")
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		unknown := strings.HasPrefix(r.URL.Path, "/api/") && !strings.HasSuffix(r.URL.Path, "/main")
		if unknown {
			w.WriteHeader(http.StatusNotFound)
		}
		return unknown
	})
	client := hub.New(hub.Config{Endpoint: server.URL}).WithShortBackoff()
	first, err := client.Open(t.Context(), "org/model", "")
	check(t, err)
	pinned, err := client.Open(t.Context(), "org/model", first.Commit)
	check(t, err)
	if content, err := pinned.ReadFile(t.Context(), file(t, pinned, "config.json")); err != nil || string(content) != "first" {
		t.Errorf("read %q, %v", content, err)
	}

	commit("second")
	_, err = client.Open(t.Context(), "org/model", first.Commit)
	wantFault(t, err, "repo_not_found", false)
	_, err = pinned.WithFolders(t.Context())
	wantFault(t, err, "repo_not_found", false)
}
