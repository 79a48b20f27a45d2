package blob

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Download saves o at path, which appears only once it is whole. It goes on from what an earlier call saved of the
// same version, and so calls for one path must not overlap. progress, which may be nil, is told how many bytes are on disk.
func (f *Folder) Download(ctx context.Context, o Object, path string, progress func(done int64)) error {
	if progress == nil {
		progress = func(int64) {}
	}
	stamp := stampOf(o)
	if info, err := os.Stat(path); err == nil && info.Size() == o.Size && info.ModTime().Equal(stamp) {
		progress(o.Size)
		return nil
	}
	partial := fmt.Sprintf("%s%s%d", path, partialMark, stamp.Unix())
	file, done, err := openPartial(path, partial, o.Size)
	if err != nil {
		return err
	}
	defer file.Close()
	progress(done)
	if done < o.Size || o.Size == 0 {
		if err := f.fetch(ctx, o, done, o.Size, &counter{file, done, progress}); err != nil {
			return err
		}
	}
	if err := errors.Join(file.Sync(), os.Chtimes(partial, time.Time{}, stamp)); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

const partialMark = ".partial-"

// stampOf turns a version into a moment in the past. As a saved file's time of modification, it tells which version
// that is, with no second file in the model's folder.
func stampOf(o Object) time.Time {
	return time.Unix(int64(crc32.ChecksumIEEE([]byte(o.Version))>>2), 0)
}

// openPartial opens partial at its end, and removes what was saved of other versions.
func openPartial(path, partial string, size int64) (file *os.File, done int64, err error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, 0, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, 0, err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), filepath.Base(path)+partialMark) {
			continue
		}
		if info, err := entry.Info(); err == nil && entry.Name() == filepath.Base(partial) && info.Size() <= size {
			done = info.Size()
		} else if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
			return nil, 0, err
		}
	}
	file, err = os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	return file, done, err
}

type counter struct {
	to     io.Writer
	done   int64
	report func(done int64)
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	c.done += int64(n)
	c.report(c.done)
	return n, err
}
