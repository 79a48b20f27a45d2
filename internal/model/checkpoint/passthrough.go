package checkpoint

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// passthroughCopy is the method that takes files as they are.
type passthroughCopy struct {
	source   *Source
	what     string
	from, to []string // each file's name in the source, and in the result
	weights  string
}

func (p passthroughCopy) tag() string      { return p.what }
func (p passthroughCopy) inputs() []string { return p.from }
func (p passthroughCopy) disk() int64      { return p.source.files.size(p.from) }

func (p passthroughCopy) make(ctx context.Context, b *build) (string, error) {
	inputs, err := b.startDownload().finish(ctx, p.from)
	if err != nil {
		return "", err
	}
	progress, done := b.report.meter("copy", p.disk()), int64(0)
	for i, name := range p.from {
		if err := b.place(ctx, inputs[name], p.to[i], func(n int64) { progress(done + n) }); err != nil {
			return "", err
		}
		done += p.source.files[name].size
	}
	progress(done)
	return p.weights, nil
}

// place puts an input into the build's folder. One of our own downloads is linked;
// a user's file is copied, so that it may change and the artifact not.
func (b *build) place(ctx context.Context, input io.ReaderAt, name string, progress func(done int64)) error {
	file, path := input.(*os.File), filepath.Join(b.dst, name) //nolint:forcetypeassert // a download opens only files
	if strings.HasPrefix(file.Name(), b.Downloads+string(filepath.Separator)) && os.Link(file.Name(), path) == nil {
		folder, err := os.Stat(b.dst)
		if err != nil {
			return err
		}
		return os.Chmod(path, folder.Mode().Perm()&^0o111) // a download is private, and the result as open as its folder
	}
	return writeFile(path, func(w io.Writer) error {
		for done := int64(0); ctx.Err() == nil; progress(done) {
			n, err := io.CopyN(w, file, 64<<20)
			if done += n; errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
