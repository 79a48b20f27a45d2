package blob

import (
	"context"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"

	"gauntlet/internal/platform/fault"
)

// Read returns the whole of o, whose Size the caller has found fit for memory.
// Like ReaderAt and Download, it fails with model_changed unless the store still has o's version.
func (f *Folder) Read(ctx context.Context, o Object) ([]byte, error) {
	data := make([]byte, o.Size)
	if err := f.fetch(ctx, o, 0, o.Size, &filler{data}); err != nil {
		return nil, err
	}
	return data, nil
}

// ReaderAt reads o with one request for each call, until ctx ends.
func (f *Folder) ReaderAt(ctx context.Context, o Object) io.ReaderAt {
	return io.NewSectionReader(readerAt(func(p []byte, offset int64) (int, error) {
		if len(p) == 0 {
			return 0, nil
		}
		to := filler{p}
		err := f.fetch(ctx, o, offset, offset+int64(len(p)), &to)
		return len(p) - len(to.rest), err
	}), 0, o.Size)
}

type readerAt func(p []byte, offset int64) (int, error)

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) { return r(p, offset) }

// A filler writes into a slice that has room for all that it will be given.
type filler struct{ rest []byte }

func (f *filler) Write(p []byte) (int, error) {
	n := copy(f.rest, p)
	f.rest = f.rest[n:]
	return n, nil
}

// fetch writes the bytes of o from start up to end. After a broken answer it asks for the rest, for as long as that
// gains anything.
func (f *Folder) fetch(ctx context.Context, o Object, start, end int64, to io.Writer) error {
	if !safe(o.Name) {
		return f.unsafeName(o.Name)
	}
	for {
		before := start
		err := f.call(ctx, "read", o.Name, func() error {
			body, err := f.get(ctx, o, start, end)
			if err != nil {
				return err
			}
			defer body.Close()
			n, err := io.CopyN(to, body, end-start)
			start += n
			return err
		})
		if err == nil || start == before || !isTransient(err) {
			return err
		}
	}
}

// get checks the answer as well as asking for the version, since a store may ignore If-Match or Range.
func (f *Folder) get(ctx context.Context, o Object, start, end int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	options.Set("If-Match", `"`+o.Version+`"`)
	if end-start < o.Size {
		if err := options.SetRange(start, end-1); err != nil {
			return nil, err
		}
	}
	body, info, _, err := f.s3.GetObject(ctx, f.bucket, f.prefix+o.Name, options)
	switch s := status(err); {
	case s == http.StatusPreconditionFailed, s == http.StatusRequestedRangeNotSatisfiable, s == http.StatusNotFound:
		return nil, f.changed(o.Name)
	case err != nil:
		return nil, err
	case info.ETag != o.Version:
		err = f.changed(o.Name)
	case info.Size >= 0 && info.Size != end-start:
		err = fault.New(fault.Blocked, codeRefused, "%s sent %d bytes of %s/%s when asked for %d",
			f.endpoint, info.Size, f.URL(), o.Name, end-start).WithHint("check that any proxy before it passes Range on")
	default:
		return body, nil
	}
	_ = body.Close()
	return nil, err
}

func (f *Folder) changed(name string) error { return changed(f.URL() + "/" + name) }

func changed(what string) error {
	return fault.New(fault.Conflict, codeChanged, "%s changed while Gauntlet was working on it", what).
		WithHint("submit the model again")
}
