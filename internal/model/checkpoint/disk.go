package checkpoint

import (
	"cmp"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"gauntlet/internal/platform/fault"
)

// spareBytes covers a GGUF file's header, and leaves the database room to record what happened.
const spareBytes = 64 << 20

// Disk returns the most that a build takes, with everything downloaded.
func (p Plan) Disk() int64 {
	if _, linked := p.method.(passthroughCopy); linked {
		return p.method.disk() + spareBytes
	}
	return p.source.files.size(p.method.inputs()) + p.method.disk() + spareBytes
}

// checkDisk refuses a build whose downloads, conversion and result would not fit at once.
func (b *build) checkDisk() error {
	if err := os.MkdirAll(b.Downloads, 0o750); err != nil {
		return err
	}
	var missing, kept int64
	for _, name := range b.method.inputs() {
		f := b.source.files[name]
		missing += f.missing(f.path, f.folderIn(b.Downloads))
		kept += f.keptIn(b.Downloads)
	}
	downloads, err := diskOf(b.Downloads)
	if err != nil {
		return err
	}
	dst, err := diskOf(b.dst)
	if err != nil {
		return err
	}
	_, linked := b.method.(passthroughCopy)
	switch {
	case downloads.device != dst.device:
		return cmp.Or(b.checkRoom(downloads, missing), b.checkRoom(dst, b.method.disk()))
	case linked: // a download becomes the result, and anything else is copied
		return b.checkRoom(dst, b.method.disk()-kept)
	default:
		return b.checkRoom(dst, missing+b.method.disk())
	}
}

func (b *build) checkRoom(d disk, need int64) error {
	if total := uint64(need + spareBytes); total > d.free {
		return fault.New(fault.DiskFull.Kind, fault.DiskFull.Code, "building %s needs %s of disk, and the server has %s free",
			b.source.name, humanize.Bytes(total), humanize.Bytes(d.free)).
			WithHint("%s", fault.DiskFull.Hint).WithCause(Shortfall(total - d.free))
	}
	return nil
}

// Shortfall is the cause of a build's refusal for want of disk: how many more bytes it needs.
type Shortfall int64

func (s Shortfall) Error() string { return humanize.Bytes(uint64(s)) + " more disk is needed" }

type disk struct {
	device, free uint64
}

func diskOf(dir string) (disk, error) {
	var file unix.Stat_t
	var system unix.Statfs_t
	if err := unix.Stat(dir, &file); err != nil {
		return disk{}, fmt.Errorf("stat %s: %w", dir, err)
	}
	if err := unix.Statfs(dir, &system); err != nil {
		return disk{}, fmt.Errorf("statfs %s: %w", dir, err)
	}
	return disk{device: uint64(file.Dev), free: system.Bavail * uint64(system.Bsize)}, nil //nolint:unconvert // Dev is an int32 on macOS.
}
