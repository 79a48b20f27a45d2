package checkpoint

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"gauntlet/internal/fault"
)

// spareBytes covers a GGUF file's header, and leaves the database room to record what happened.
const spareBytes = 64 << 20

// checkDisk refuses a build whose downloads, conversion and result would not fit at once.
func (b *build) checkDisk() error {
	if err := os.MkdirAll(b.downloads, 0o750); err != nil {
		return err
	}
	var downloaded int64
	for _, name := range b.inputs() {
		downloaded += b.source.files.missing(name, b.downloads)
	}
	downloads, err := diskOf(b.downloads)
	if err != nil {
		return err
	}
	dst, err := diskOf(b.dst)
	if err != nil {
		return err
	}
	if downloads.device == dst.device {
		return b.checkRoom(dst, downloaded+b.writtenBytes())
	}
	if err := b.checkRoom(downloads, downloaded); err != nil {
		return err
	}
	return b.checkRoom(dst, b.writtenBytes())
}

// writtenBytes returns the most that a build's own folder holds at any moment.
func (p Plan) writtenBytes() int64 {
	switch {
	case p.model == nil:
		return p.source.files.sizes()[p.source.weights[0]]
	case p.quantize:
		return p.model.Size() + int64(float64(p.source.Facts.Parameters)*quantizedBits[p.Quantization]/8)
	default:
		return p.model.Size()
	}
}

func (b *build) checkRoom(d disk, need int64) error {
	if total := uint64(need + spareBytes); total > d.free {
		return fault.New(fault.DiskFull.Kind, fault.DiskFull.Code, "building %s needs %s of disk, and the server has %s free",
			b.source.name, humanize.Bytes(total), humanize.Bytes(d.free)).
			WithHint("%s", fault.DiskFull.Hint)
	}
	return nil
}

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
