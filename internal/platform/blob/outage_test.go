package blob_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/testenv"
)

// everyCall makes each call on f, and returns how they ended. sound has a publication with a file named a.
func everyCall(t *testing.T, f, sound *blob.Folder) []error {
	ctx, o, dir, path := t.Context(), find(t, sound, "a"), files{"a": "2"}.dir(t), filepath.Join(t.TempDir(), "a")
	calls := []func() error{
		func() error { return errOf(f.CreateBucket(ctx)) },
		func() error { return errOf(f.List(ctx)) },
		func() error { return errOf(f.Folders(ctx)) },
		func() error { return errOf(f.Manifest(ctx)) },
		func() error { return f.Remove(ctx) },
		func() error { return errOf(f.Read(ctx, o)) },
		func() error { return errOf(f.ReaderAt(ctx, o).ReadAt([]byte{0}, 0)) },
		func() error { return f.Download(ctx, o, path, nil) },
		func() error { return errOf(f.Publish(ctx, dir, nil)) },
		func() error { return errOf(f.CopyFrom(ctx, sound, nil)) },
		func() error { return errOf(sound.Sub("copy").CopyFrom(ctx, f, nil)) },
	}
	errs := make([]error, len(calls))
	var group sync.WaitGroup
	for i, call := range calls {
		group.Go(func() { errs[i] = call() })
	}
	group.Wait()
	return errs
}

func aCutOrSilentStoreIsUnavailable(t *testing.T, b *bucket) {
	files{"a": "1"}.publish(t, b.direct)
	link := testenv.NewLink(t, b.Address())
	f := must(blob.OpenSmall(at(b.config, "http://"+link.Address), 50*time.Millisecond))(t)
	link.Cut()
	for _, err := range everyCall(t, f, b.direct) {
		wantFault(t, err, "store_unavailable", link.Address, f.URL())
	}
	link.Silence()
	for _, err := range everyCall(t, f, b.direct) {
		wantFault(t, err, "store_unavailable", link.Address, f.URL(), "silent")
	}
}

func anUploadSurvivesAnOutage(t *testing.T, b *bucket) {
	m := files{"weights": noise(5 * blob.SmallPart)}
	dir, link := m.dir(t), testenv.NewLink(t, b.Address())
	for name, outage := range map[string]func(){"cut": link.Cut, "silent": link.Silence} {
		f := must(blob.OpenSmall(at(b.config, "http://"+link.Address), 2*time.Second))(t).Sub(name)
		_, err := f.Publish(t.Context(), dir, func(done, _ int64) {
			if done > 0 {
				outage()
			}
		})
		wantFault(t, err, "store_unavailable", link.Address)
		wantAbsent(t, b.direct.Sub(name))
		link.Mend()
		f = open(t, at(b.config, "http://"+link.Address)).Sub(name)
		m.publish(t, f)
		m.wantIn(t, f)
	}
}

func aBriefFailureIsRiddenOut(t *testing.T, b *bucket) {
	var failed sync.Map
	b.watch(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if _, again := failed.LoadOrStore(r.Method, true); again {
			store.ServeHTTP(w, r)
		} else {
			refuse(w, http.StatusServiceUnavailable, "SlowDown", "")
		}
	})
	model().publish(t, b.root)
	model().wantIn(t, b.root)
}

func wrongKeysArePermanent(t *testing.T, b *bucket) {
	files{"a": "1"}.publish(t, b.direct)
	for _, keys := range []blob.Credentials{
		{AccessKey: b.config.Credentials.AccessKey, SecretKey: "hush"},
		{AccessKey: "nobody", SecretKey: "hush"},
	} {
		c := b.config
		c.Credentials = keys
		for _, err := range everyCall(t, open(t, c), b.direct) {
			wantFault(t, err, "store_denied", "check the access key")
		}
	}
}

func missingRightsArePermanent(t *testing.T, b *bucket) {
	m, c := files{"a": "1"}, b.config
	m.publish(t, b.direct)
	c.Credentials = b.ReadOnly()
	f := open(t, c)
	wantFault(t, errOf(f.Sub("m").Publish(t.Context(), m.dir(t), nil)), "store_denied", "cannot write", "policy")
	wantFault(t, f.Remove(t.Context()), "store_denied", "cannot delete", "policy")
	m.wantIn(t, f)
}

func aDenialMayMeanAbsence(t *testing.T, b *bucket) {
	b.watch(refusing("GET " + manifestName))
	wantAbsent(t, b.root)
	files{"a": "1"}.publish(t, b.direct)
	wantFault(t, errOf(b.root.Manifest(t.Context())), "store_denied")
}

func mock(t *testing.T, handler http.HandlerFunc) blob.Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return at(valid, server.URL)
}

func TestARefusalIsClassedAndKeepsSecrets(t *testing.T) {
	for _, c := range []struct {
		status int
		s3     string
		code   fault.Code
		hint   string
	}{
		{400, "ExpiredToken", "store_denied", "session token"},
		{403, "AccessDenied", "store_denied", "policy"},
		{403, "RequestTimeTooSkewed", "store_refused", "clock"},
		{301, "PermanentRedirect", "store_refused", "in place of us-east-1"},
		{405, "MethodNotAllowed", "store_refused", "an S3 service"},
		{429, "TooManyRequests", "store_unavailable", "healthy"},
		{500, "InternalError", "store_unavailable", "healthy"},
	} {
		f := open(t, mock(t, func(w http.ResponseWriter, r *http.Request) {
			refuse(w, c.status, c.s3, r.Header.Get("X-Amz-Security-Token"))
		}))
		_, err := f.List(t.Context())
		wantFault(t, err, c.code, c.s3, c.hint)
		wantNoSecret(t, fmt.Sprintf("%+v", err))
	}
}

func TestAWrongSchemeOrCertificateIsPermanent(t *testing.T) {
	plain := mock(t, http.NotFound)
	plain.Endpoint = strings.Replace(plain.Endpoint, "http", "https", 1)
	wantFault(t, errOf(open(t, plain).List(t.Context())), "store_refused", "TLS")

	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	wantFault(t, errOf(open(t, at(valid, untrusted.URL)).List(t.Context())), "store_refused", "certificate")
}

func TestAnAnswerThatFallsSilentKeepsWhatItBrought(t *testing.T) {
	t.Parallel()
	const idleTimeout, sent = time.Second, 30
	c := mock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") == "" {
			w.Header().Set("ETag", `"v"`)
			w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
			fmt.Fprint(w, strings.Repeat("x", sent))
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	})
	f := must(blob.OpenSmall(c, idleTimeout))(t)
	n, err := f.ReaderAt(t.Context(), blob.Object{Name: "a", Size: 100, Version: "v"}).ReadAt(make([]byte, 100), 0)
	same(t, n, sent)
	wantFault(t, err, "store_unavailable", "silent")
}
