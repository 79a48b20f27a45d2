package checkpoint

import (
	"context"
	"os"
	"time"

	"gauntlet/internal/model/checkpoint/weights"
)

// download gets a build's inputs one by one, and reports them as a single step.
type download struct {
	*build
	done     int64
	progress func(done int64)
	remote   bool
	start    time.Time
	shards   weights.Files
}

func (b *build) startDownload() *download {
	d := &download{build: b, start: time.Now(), progress: b.report.meter("download", b.source.files.size(b.method.inputs()))}
	for _, place := range []string{b.source.Origin.Repo, b.source.Origin.Base} {
		if place != "" && !isPath(place) {
			d.remote = true
			b.report.logf("Downloading snapshot of %s...", place)
		}
	}
	return d
}

// open returns a whole input, which stays open until the build ends.
func (d *download) open(ctx context.Context, name string) (*os.File, error) {
	f := d.source.files[name]
	path, err := f.fetch(ctx, f.path, f.folderIn(d.Downloads), func(done int64) { d.progress(d.done + done) })
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	d.done += f.size
	d.opened = append(d.opened, file)
	return file, nil
}

// finish opens the last of the inputs.
func (d *download) finish(ctx context.Context, names []string) (_ weights.Files, err error) {
	opened := weights.Files{}
	for _, name := range names {
		if opened[name], err = d.open(ctx, name); err != nil {
			return nil, err
		}
	}
	if d.remote {
		d.report.logf("Downloaded in %s", since(d.start))
	}
	return opened, nil
}

func (b *build) closeInputs() {
	for _, file := range b.opened {
		_ = file.Close() // They were only read.
	}
}
