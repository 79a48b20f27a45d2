package blob_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"gauntlet/internal/platform/blob"
)

func rangesReadAsFromAFile(t *testing.T, b *bucket) {
	const content = "0123456789"
	b.Put(t, b.config, "a", content)
	r := b.root.ReaderAt(t.Context(), find(t, b.root, "a"))
	check(t, iotest.TestReader(io.NewSectionReader(r, 0, int64(len(content))), []byte(content)))
	if n, err := r.ReadAt(make([]byte, 5), 8); n != 2 || !errors.Is(err, io.EOF) {
		t.Errorf("across the end: got %d, %v", n, err)
	}

	b.watch(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("ETag", r.Header.Get("If-Match"))
		w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
		fmt.Fprint(w, content)
	})
	wantFault(t, errOf(r.ReadAt(make([]byte, 2), 5)), "store_refused", "Range")
}

// breaking ends every answer after 100 bytes.
var breaking = rewriting(func(_ http.Header, body string) string { return body[:min(len(body), 100)] })

// interrupt stops a download once it has begun, and returns how far it got.
func interrupt(t *testing.T, b *bucket, o blob.Object, path string) (saved int64) {
	t.Helper()
	b.watch(breaking)
	defer b.watch(nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := b.root.Download(ctx, o, path, func(done int64) {
		if saved = done; done > 0 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the cancellation", err)
	}
	return saved
}

func wantOnly(t *testing.T, path, content string) {
	t.Helper()
	same(t, must(filepath.Glob(path+"*"))(t), []string{path})
	same(t, string(must(os.ReadFile(path))(t)) == content, true)
}

func aDownloadResumes(t *testing.T, b *bucket) {
	m, path := model(), filepath.Join(t.TempDir(), "sub", "weights")
	m.publish(t, b.direct)
	o := find(t, b.direct, "weights")
	saved := interrupt(t, b, o, path)
	same(t, errors.Is(errOf(os.Stat(path)), os.ErrNotExist), true)

	ranges := make(chan string, 10)
	b.watch(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		ranges <- r.Header.Get("Range")
		store.ServeHTTP(w, r)
	})
	for range 2 {
		var last int64
		check(t, b.root.Download(t.Context(), o, path, func(done int64) { last = done }))
		same(t, last, o.Size)
		wantOnly(t, path, m["weights"])
	}
	same(t, <-ranges, fmt.Sprintf("bytes=%d-%d", saved, o.Size-1))
	same(t, len(ranges), 0)
}

func aDownloadNeverMixesVersions(t *testing.T, b *bucket) {
	old, path := noise(1000), filepath.Join(t.TempDir(), "a")
	b.Put(t, b.config, "a", old)
	interrupt(t, b, find(t, b.root, "a"), path)
	for _, content := range []string{"!" + old[1:], "?" + old[1:], ""} {
		b.Put(t, b.config, "a", content)
		check(t, b.root.Download(t.Context(), find(t, b.root, "a"), path, nil))
		wantOnly(t, path, content)
	}
}

func aChangedObjectIsRefused(t *testing.T, b *bucket) {
	b.Put(t, b.config, "a", "first")
	o := find(t, b.root, "a")
	for _, change := range []func(){
		func() { b.Put(t, b.config, "a", "other") },
		func() { b.Put(t, b.config, "a", "x") },
		func() { check(t, b.direct.Remove(t.Context())) },
		func() { // The store ignores If-Match.
			b.Put(t, b.config, "a", "first")
			b.watch(rewriting(func(h http.Header, body string) string { h.Set("ETag", `"other"`); return body }))
		},
	} {
		change()
		wantFault(t, errOf(b.root.Read(t.Context(), o)), "model_changed", b.root.URL()+"/a")
		wantFault(t, errOf(b.root.ReaderAt(t.Context(), o).ReadAt(make([]byte, 2), 2)), "model_changed")
		wantFault(t, b.root.Download(t.Context(), o, filepath.Join(t.TempDir(), "a"), nil), "model_changed")
	}
}

func aBrokenAnswerIsContinued(t *testing.T, b *bucket) {
	content := noise(1000)
	b.Put(t, b.config, "a", content)
	o := find(t, b.root, "a")
	b.watch(breaking)
	same(t, string(must(b.root.Read(t.Context(), o))(t)), content)
}
