package hub_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"gauntlet/internal/model/checkpoint/hub"
)

const nested = "Q8_0/50%2F #1/model.gguf"

func TestFilesInSubfoldersAreListedOnRequestAndReadable(t *testing.T) {
	f, dir, cache := newFixture(t), t.TempDir(), t.TempDir()
	want := f.content[weights][:50_000]
	write(t, filepath.Join(f.dir, nested), want)
	f.AddRepo(repoID, f.dir)

	top := open(t, hub.New(hub.Config{Endpoint: f.URL, CacheDir: cache}))
	repo, err := top.WithFolders(t.Context())
	check(t, err)
	if len(top.Files) != len(f.content) || len(repo.Files) != len(f.content)+1 {
		t.Fatalf("got %v at the top and %v in all", top.Files, repo.Files)
	}
	deep := file(t, repo, nested)
	if got, err := repo.ReadFile(t.Context(), deep); err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d bytes and %v", len(got), err)
	}
	path, err := repo.Download(t.Context(), deep, dir, ignore)
	check(t, err)
	if got, _ := os.ReadFile(filepath.Join(dir, nested)); !bytes.Equal(got, want) || repo.Missing(deep, dir) != 0 {
		t.Errorf("downloaded %d bytes to %s", len(got), path)
	}

	cached := filepath.Join(cache, "models--org--model", "snapshots", repo.Commit, nested)
	write(t, cached, want)
	if path, err := repo.Download(t.Context(), deep, t.TempDir(), ignore); path != cached {
		t.Errorf("got %s and %v, want the cached file", path, err)
	}
}
