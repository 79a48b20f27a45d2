package checkpoint

import (
	"context"
	"io"

	"gauntlet/internal/model/checkpoint/hub"
)

// hubSnapshot is a snapshot of a repo on the Hub.
type hubSnapshot struct {
	repo  *hub.Repo
	files map[string]hub.File
}

func newHubSnapshot(repo *hub.Repo) hubSnapshot {
	h := hubSnapshot{repo: repo, files: map[string]hub.File{}}
	for _, f := range repo.Files {
		h.files[f.Name] = f
	}
	return h
}

func (h hubSnapshot) name() string   { return h.repo.ID }
func (h hubSnapshot) commit() string { return h.repo.Commit }

func (h hubSnapshot) sizes() map[string]int64 {
	sizes := make(map[string]int64, len(h.files))
	for name, f := range h.files {
		sizes[name] = f.Size
	}
	return sizes
}

func (h hubSnapshot) withFolders(ctx context.Context) (snapshot, error) {
	deep, err := h.repo.WithFolders(ctx)
	if err != nil {
		return nil, err
	}
	return newHubSnapshot(deep), nil
}

func (h hubSnapshot) read(ctx context.Context, name string) ([]byte, error) {
	return h.repo.ReadFile(ctx, h.files[name])
}

func (h hubSnapshot) peek(ctx context.Context, name string, use func(io.ReaderAt) error) error {
	return use(h.repo.ReaderAt(ctx, h.files[name]))
}

func (h hubSnapshot) fetch(ctx context.Context, name, dir string, progress func(int64)) (string, error) {
	return h.repo.Download(ctx, h.files[name], dir, progress)
}

func (h hubSnapshot) missing(name, dir string) int64 { return h.repo.Missing(h.files[name], dir) }
