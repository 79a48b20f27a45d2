package blob_test

import (
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/blob/blobtest"
)

// A bucket is a fresh one on the real store. Its root goes through a proxy, and its direct folder does not.
type bucket struct {
	*blobtest.Server
	config       blob.Config
	proxy        string
	root, direct *blob.Folder

	mu      sync.Mutex
	writes  []string // as by describe
	meddler meddler
}

// A meddler answers a request in the store's place, and may pass it on.
type meddler func(w http.ResponseWriter, r *http.Request, store http.Handler)

func newBucket(t testing.TB, s *blobtest.Server) *bucket {
	b := &bucket{Server: s, config: s.Config(t)}
	b.direct = open(t, b.config)
	must(b.direct.CreateBucket(t.Context()))(t)

	store := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: s.Address()})
			r.Out.Host = r.In.Host // It is signed.
		},
		ErrorLog: log.New(t.Output(), "", 0),
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		if r.Method != http.MethodGet {
			b.writes = append(b.writes, describe(r))
		}
		meddle := b.meddler
		b.mu.Unlock()
		if meddle == nil {
			store.ServeHTTP(w, r)
		} else {
			meddle(w, r, store)
		}
	}))
	t.Cleanup(proxy.Close)
	b.proxy, b.root = proxy.URL, open(t, at(b.config, proxy.URL))
	return b
}

// describe gives, say, "PUT m/config.json", "PUT m/weights 2" for a part, or "JOIN m/weights".
func describe(r *http.Request) string {
	_, key, _ := strings.Cut(r.URL.Path[1:], "/")
	verb := r.Method
	if r.URL.Query().Has("uploadId") && verb == http.MethodPost {
		verb = "JOIN"
	}
	return strings.TrimSpace(verb + " " + key + " " + r.URL.Query().Get("partNumber"))
}

// watch sets the meddler, which may be nil, and returns the writes since the last call.
func (b *bucket) watch(m meddler) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	writes := b.writes
	b.writes, b.meddler = nil, m
	return writes
}

// refusing denies the requests that are described so.
func refusing(requests ...string) meddler {
	return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if slices.Contains(requests, describe(r)) {
			refuse(w, http.StatusForbidden, "AccessDenied", "")
		} else {
			store.ServeHTTP(w, r)
		}
	}
}

// rewriting lets edit change each answer's header, and gives the body that it returns.
func rewriting(edit func(h http.Header, body string) string) meddler {
	return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		answer := httptest.NewRecorder()
		store.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		body := edit(w.Header(), answer.Body.String())
		w.WriteHeader(answer.Code)
		fmt.Fprint(w, body)
	}
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

func (b *bucket) wantKeys(t *testing.T, want ...string) {
	t.Helper()
	same(t, b.Leftovers(t, b.config), want)
}
