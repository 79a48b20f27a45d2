package checkpoint

import (
	"context"
	"os"
	"time"
)

// download gets a build's inputs one by one, and reports them as a single step.
type download struct {
	*build
	sizes       map[string]int64
	done, total int64
	progress    func(done int64)
	remote      bool
	start       time.Time
	opened      []*os.File
}

func (b *build) startDownload() *download {
	d := &download{build: b, sizes: b.source.files.sizes(), start: time.Now()}
	for _, name := range b.inputs() {
		d.total += d.sizes[name]
	}
	d.progress = b.report.meter("download", d.total)
	if _, d.remote = b.source.files.(hubSnapshot); d.remote {
		b.report.logf("Downloading snapshot of %s...", b.source.name)
	}
	return d
}

// open returns a whole input, which stays open until close.
func (d *download) open(ctx context.Context, name string) (*os.File, error) {
	path, err := d.source.files.fetch(ctx, name, d.downloads, func(done int64) { d.progress(d.done + done) })
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	d.done += d.sizes[name]
	d.opened = append(d.opened, file)
	return file, nil
}

func (d *download) finish() {
	if d.remote {
		d.report.logf("Downloaded in %s", since(d.start))
	}
}

func (d *download) close() {
	for _, file := range d.opened {
		_ = file.Close() // They were only read.
	}
}
