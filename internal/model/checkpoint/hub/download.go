package hub

import (
	"context"
	"crypto/sha1" //nolint:gosec // Git names its files by SHA-1.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gauntlet/internal/platform/fault"
)

const lockPoll = 100 * time.Millisecond

// Download returns the path of a whole copy of f that matches its hash: the one in
// the user's cache, which must not be changed, or else one in dir. What an earlier
// call left in dir is continued, and calls at the same time take turns, even from
// different processes. progress is told how many of f's bytes are in hand.
func (r *Repo) Download(ctx context.Context, f File, dir string, progress func(done int64)) (string, error) {
	if path, ok := r.fromCache(ctx, f, progress); ok {
		return path, nil
	}
	path := filepath.Join(dir, f.Name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", err
	}
	kept, err := r.resume(ctx, f, path, progress)
	if kept > 0 && fault.Is(err, codeCorrupt) { // The fault may lie in what was kept.
		_, err = r.resume(ctx, f, path, progress)
	}
	if err != nil {
		return "", err
	}
	return path, nil
}

// Missing returns how many bytes [Repo.Download] is likely to add to dir.
func (r *Repo) Missing(f File, dir string) int64 {
	if _, ok := r.cachePath(f); ok {
		return 0
	}
	if info, err := os.Stat(filepath.Join(dir, f.Name)); err == nil {
		return max(0, f.Size-info.Size())
	}
	return f.Size
}

// resume completes the file at path, and removes it if its hash is then wrong.
// Bytes that were there are hashed again, so a crash can leave nothing that is trusted.
func (r *Repo) resume(ctx context.Context, f File, path string, progress func(int64)) (kept int64, err error) {
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return 0, err
	}
	defer lock.Close()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	sum := newChecksum(f, progress)
	if err := sum.hashAll(ctx, file); err != nil {
		return 0, err
	}
	kept = sum.size
	if err := r.copy(ctx, io.MultiWriter(file, sum), f, kept, f.Size); err != nil {
		return kept, err
	}
	if !sum.matches() {
		return kept, errors.Join(r.corrupt(f), os.Remove(path))
	}
	return kept, nil
}

const codeCorrupt fault.Code = "download_corrupt"

func (r *Repo) corrupt(f File) error {
	return fault.New(fault.Unavailable, codeCorrupt, "%s of %s arrived with the wrong hash", f.Name, r.ID).
		WithHint("try again; if it keeps happening, suspect a proxy or mirror on the way")
}

// cachePath finds a file of f's size where Hugging Face's tools would have put f.
func (r *Repo) cachePath(f File) (string, bool) {
	if r.client.config.CacheDir == "" {
		return "", false
	}
	root := filepath.Join(r.client.config.CacheDir, "models--"+strings.ReplaceAll(r.ID, "/", "--"))
	for _, path := range []string{
		filepath.Join(root, "blobs", f.hash),
		filepath.Join(root, "snapshots", r.Commit, f.Name), // on a disk without symbolic links
	} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == f.Size {
			return path, true
		}
	}
	return "", false
}

// fromCache returns the path of f in the user's cache, if it is there and intact.
func (r *Repo) fromCache(ctx context.Context, f File, progress func(int64)) (string, bool) {
	path, ok := r.cachePath(f)
	if !ok {
		return "", false
	}
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	sum := newChecksum(f, progress)
	return path, sum.hashAll(ctx, file) == nil && sum.matches()
}

// checksum hashes a file's bytes as the Hub did, and reports how many it has seen.
type checksum struct {
	want     string
	hash     hash.Hash
	size     int64
	progress func(int64)
}

func newChecksum(f File, progress func(int64)) *checksum {
	sum := &checksum{want: f.hash, hash: sha256.New(), progress: progress}
	if !f.lfs {
		sum.hash = sha1.New() //nolint:gosec // See the import.
		sum.hash.Write(fmt.Appendf(nil, "blob %d\x00", f.Size))
	}
	return sum
}

func (c *checksum) Write(p []byte) (int, error) {
	c.size += int64(len(p))
	c.progress(c.size)
	return c.hash.Write(p)
}

// hashAll hashes the rest of r, unless ctx ends first.
func (c *checksum) hashAll(ctx context.Context, r io.Reader) error {
	for ctx.Err() == nil {
		if _, err := io.CopyN(c, r, 16<<20); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *checksum) matches() bool { return hex.EncodeToString(c.hash.Sum(nil)) == c.want }
