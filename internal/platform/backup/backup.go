// Package backup writes and reads backups. Whichever database it came from, a backup is
// a SQLite file in gzip, whose checksum and length show any damage or missing end.
package backup

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"

	"gauntlet/internal/platform/job"
)

// Write backs up the arena at location as it stands now, and keeps none of its servers waiting.
// Meanwhile it needs room for a copy of the database in the folder scratch.
func Write(ctx context.Context, w io.Writer, location, scratch string) error {
	private, err := os.MkdirTemp(scratch, ".gauntlet-backup.*.partial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(private)
	packer, path := gzip.NewWriter(w), filepath.Join(private, "gauntlet.db")
	packer.Name, packer.ModTime = filepath.Base(path), time.Now()
	if err := job.Dump(ctx, location, path); err != nil {
		return err
	}
	dump, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dump.Close()
	if _, err := io.Copy(packer, interruptible{ctx, dump}); err != nil {
		return err // and with no checksum, what was written passes for no backup
	}
	return packer.Close()
}

// interruptible ends a long copy when its context does.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
