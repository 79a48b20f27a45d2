package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// ReadFile returns a file's content, checked against its hash. The caller limits f.Size.
func (r *Repo) ReadFile(ctx context.Context, f File) ([]byte, error) {
	if path, ok := r.fromCache(ctx, f, func(int64) {}); ok {
		return os.ReadFile(path)
	}
	var content bytes.Buffer
	sum := newChecksum(f, func(int64) {})
	if err := r.copy(ctx, io.MultiWriter(&content, sum), f, 0, f.Size); err != nil {
		return nil, err
	}
	if !sum.matches() {
		return nil, r.corrupt(f)
	}
	return content.Bytes(), nil
}

// ReaderAt reads parts of a file with a request for each. No hash covers a part.
func (r *Repo) ReaderAt(ctx context.Context, f File) io.ReaderAt {
	return readerAtFunc(func(p []byte, offset int64) (int, error) {
		filled := bytes.NewBuffer(p[:0])
		err := r.copy(ctx, filled, f, offset, min(offset+int64(len(p)), f.Size))
		if err == nil && filled.Len() < len(p) {
			err = io.EOF
		}
		return filled.Len(), err
	})
}

type readerAtFunc func(p []byte, offset int64) (int, error)

func (f readerAtFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

// copy writes bytes [from, to) of f to w. It gives up only after several tries in a row bring nothing.
func (r *Repo) copy(ctx context.Context, w io.Writer, f File, from, to int64) error {
	for from < to {
		err := r.client.retry(ctx, func() error {
			n, err := r.copyOnce(ctx, w, f, from, to)
			from += n
			if n > 0 && isTransient(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyOnce writes as much of [from, to) as one request brings. The request always
// has a bounded range, since the Hub refuses to send its largest files whole.
func (r *Repo) copyOnce(ctx context.Context, w io.Writer, f File, from, to int64) (int64, error) {
	end := min(to, from+r.client.rangeSize)
	req := r.request("/" + r.ID + "/resolve/" + r.Commit + "/" + strings.ReplaceAll(url.PathEscape(f.Name), "%2F", "/"))
	req.byteRange = fmt.Sprintf("bytes=%d-%d", from, end-1)
	resp, err := r.client.get(ctx, req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()

	var n int64
	if resp.StatusCode == http.StatusOK { // The range was ignored, and the whole file follows.
		end = to
		_, err = io.CopyN(io.Discard, resp.Body, from)
	} else if !strings.HasPrefix(resp.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", from)) {
		return 0, r.client.badAnswer("the wrong part of " + f.Name)
	}
	if err == nil {
		// Hiding w's ReadFrom keeps a bytes.Buffer from moving to a larger array.
		n, err = io.CopyN(struct{ io.Writer }{w}, resp.Body, end-from)
	}
	if errors.Is(err, io.EOF) {
		err = &transientError{error: r.client.badAnswer(f.Name + " ends early")}
	}
	return n, err
}
