package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"gauntlet/internal/platform/fault"
)

// cache is the folder of Gauntlet's own llama.cpp. A conda environment cannot be
// moved into place, so a marker file, written last, says that the install is whole.
type cache string

func openCache() (cache, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fault.New(fault.Blocked, "no_cache_folder", "there is no cache folder for llama.cpp (%v)", err).
			WithHint("set HOME")
	}
	return cache(filepath.Join(dir, "gauntlet", "llama.cpp")), nil
}

func (c cache) bin() string    { return filepath.Join(string(c), "bin") }
func (c cache) marker() string { return filepath.Join(string(c), ".complete") }

func (c cache) find() (Install, bool) {
	if _, err := os.Stat(c.marker()); err != nil {
		return Install{}, false
	}
	return firstIn(c.bin())
}

func (c cache) markComplete() error { return os.WriteFile(c.marker(), nil, 0o644) }

// clear removes the marker first, since it may itself be interrupted.
func (c cache) clear() error {
	if err := os.Remove(c.marker()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(string(c))
}

// lock keeps other installers out until the result is closed or this process dies.
func (c cache) lock(ctx context.Context, progress io.Writer) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(string(c)), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(string(c) + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		fmt.Fprintln(progress, "Waiting for another install of llama.cpp to finish")
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	return lock, err
}

// isCached reports whether Gauntlet installed i, and so may replace it.
func (i Install) isCached() bool {
	c, err := openCache()
	return err == nil && filepath.Dir(i.Server) == c.bin()
}

// reinstall says how to replace a cached install that still runs.
func (i Install) reinstall() string {
	return "delete " + filepath.Dir(filepath.Dir(i.Server)) + " and run `gauntlet engine install`"
}
