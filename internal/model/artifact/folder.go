package artifact

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Folder is a store in the data folder, which one server has to itself.
type Folder struct {
	*Store
	ready, partial, downloads string

	mu       sync.Mutex
	building map[string]Key // by download: artifacts that share one take turns
}

// OpenFolder returns the store under dir, with nothing half-made left in it.
func OpenFolder(ctx context.Context, db *store.DB, dir string, budget int64) (*Folder, error) {
	f := &Folder{
		building: map[string]Key{},
		ready:    filepath.Join(dir, "artifacts"), partial: filepath.Join(dir, "building"), downloads: filepath.Join(dir, "downloads"),
	}
	f.Store = &Store{db: db, budget: budget, backend: f}
	for _, folder := range []string{f.ready, f.partial, f.downloads} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	return f, f.Sweep(ctx)
}

// A BuildFunc fills the empty folder dst. What it keeps in downloads survives,
// a restart too, for as long as any submission waits for an artifact that is made from it.
type BuildFunc func(dst, downloads string) (checkpoint.Built, error)

// Build calls build unless the artifact is stored already, and again if evicting others frees the
// disk that it lacked. It returns ErrBusy while someone else builds from the same download.
func (f *Folder) Build(ctx context.Context, key Key, build BuildFunc) error {
	if !f.claim(key) {
		return ErrBusy
	}
	defer f.release(key)
	if _, err := f.stored(ctx, key); !errors.Is(err, ErrAbsent) {
		return err
	}
	err := f.buildAside(ctx, key, build)
	if short, ok := errors.AsType[checkpoint.Shortfall](err); ok && f.free(ctx, int64(short)) {
		return f.buildAside(ctx, key, build)
	}
	return err
}

func (f *Folder) buildAside(ctx context.Context, key Key, build BuildFunc) error {
	dst, final := filepath.Join(f.partial, string(key)), filepath.Join(f.ready, string(key))
	if err := os.Mkdir(dst, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(dst)
	built, err := build(dst, filepath.Join(f.downloads, key.download()))
	if err != nil {
		return err
	}
	if err := errors.Join(flush(dst), os.RemoveAll(final)); err != nil {
		return err
	}
	if err := os.Rename(dst, final); err != nil {
		return err
	}
	if err := flush(f.ready); err != nil {
		return err
	}
	// The work is done, so it is kept even if whoever asked has just left.
	return f.Record(context.WithoutCancel(ctx), key, built)
}

// flush makes a folder's entries durable, so that no row outlives its weights in a power cut.
func flush(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (f *Folder) claim(key Key) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, taken := f.building[key.download()]
	if !taken {
		f.building[key.download()] = key
	}
	return !taken
}

func (f *Folder) release(key Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.building, key.download())
}

func (f *Folder) busy(_ context.Context, key Key) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, taken := f.building[key.download()]
	return taken, nil
}

func (f *Folder) locate(_ context.Context, row query.Artifact) (string, error) {
	weights := filepath.Join(f.ready, row.Key, row.Weights)
	_, err := os.Stat(weights)
	if errors.Is(err, fs.ErrNotExist) {
		return "", ErrAbsent
	}
	return weights, err
}

func (f *Folder) removeOrphans(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	stored, awaited, err := claimed(ctx, f.db)
	if err != nil {
		return err
	}
	building, downloads := map[string]bool{}, map[string]bool{}
	for key := range awaited {
		downloads[Key(key).download()] = true
	}
	for download, key := range f.building {
		stored[string(key)], building[string(key)], downloads[download] = true, true, true
	}
	return errors.Join(keepOnly(f.ready, stored), keepOnly(f.partial, building), keepOnly(f.downloads, downloads))
}

func keepOnly(folder string, names map[string]bool) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if !names[entry.Name()] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}
