// Package hubtest is a Hugging Face Hub on loopback, for tests. Like the real one
// it pages its file lists, hides private repos, guards gated ones, and redirects
// to a second origin for weights. That origin serves only ranges, under an ETag
// that is not the file's hash, and fails the test if it is ever sent a token.
package hubtest

import (
	"crypto/sha1" //nolint:gosec // Git names its files by SHA-1.
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"sync"
	"testing"
)

// Server is a Hub that lasts as long as its test. It is safe for concurrent use.
type Server struct {
	// URL is the value for HF_ENDPOINT.
	URL string

	t   testing.TB
	cdn string

	mu             sync.Mutex
	repos          map[string]*repo
	blobs          map[string]file // by hash
	requests       []string
	weightBytes    int64
	weightRequests int
	hold           *Hold
	intercept      func(http.ResponseWriter, *http.Request) bool
}

type repo struct {
	main           string
	commits        map[string][]file
	gated, private bool
	token          string
}

type file struct {
	name    string
	content []byte
	hash    string
	lfs     bool
}

// New starts a Hub with no repos.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, repos: map[string]*repo{}, blobs: map[string]file{}}
	s.URL, s.cdn = s.listen(s.hubRoutes()), s.listen(http.HandlerFunc(s.serveBlob))
	return s
}

func (s *Server) listen(routes http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.URL.Path)
		intercept := s.intercept
		s.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			routes.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// AddRepo makes the files now in dir and its subfolders the main branch of the repo owner/name.
// If the repo exists, its earlier commits stay. Weights go in LFS, and other files in git.
func (s *Server) AddRepo(id, dir string) {
	s.t.Helper()
	files, err := readFiles(dir)
	if err != nil {
		s.t.Fatal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var tree []byte
	for _, f := range files {
		tree = fmt.Appendf(tree, "%s %s\n", f.hash, f.name)
		s.blobs[f.hash] = f
	}
	if s.repos[id] == nil {
		s.repos[id] = &repo{commits: map[string][]file{}}
	}
	r := s.repos[id]
	r.main = gitHash(tree)
	r.commits[r.main] = files
}

func readFiles(dir string) (files []file, err error) {
	tree := os.DirFS(dir)
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		f := file{name: name, content: content, hash: gitHash(content)}
		if slices.Contains([]string{".safetensors", ".gguf", ".bin"}, path.Ext(name)) {
			f.hash, f.lfs = fmt.Sprintf("%x", sha256.Sum256(content)), true
		}
		files = append(files, f)
		return err
	})
	return files, err
}

func gitHash(content []byte) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))) //nolint:gosec // See the import.
}

// Gate lets anyone list an added repo, and only the holder of token read its files.
func (s *Server) Gate(id, token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos[id].gated, s.repos[id].token = true, token
}

// MakePrivate makes an added repo look missing to all but the holder of token.
func (s *Server) MakePrivate(id, token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos[id].private, s.repos[id].token = true, token
}

// Intercept shows every request, to either origin, to f first. If f returns true, it has answered.
func (s *Server) Intercept(f func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = f
}

// Requests returns the path of every request so far. Those to the second origin start with /cdn/.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// WeightBytes returns how many bytes of weight files have been sent. Reads of a safetensors header alone do not count.
func (s *Server) WeightBytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.weightBytes
}

// WeightRequests returns how many requests [Server.WeightBytes] has counted.
func (s *Server) WeightRequests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.weightRequests
}

// Hold stops downloads of weights at the middle of their file.
type Hold struct {
	// Reached is closed once a download has been sent all that it will get before Release.
	Reached <-chan struct{}
	// Release lets held and later downloads finish. It may be called more than once.
	Release func()

	reach    func()
	released chan struct{}
}

// HoldWeights starts a [Hold].
func (s *Server) HoldWeights() *Hold {
	reached, released := make(chan struct{}), make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold = &Hold{
		Reached: reached, reach: sync.OnceFunc(func() { close(reached) }),
		released: released, Release: sync.OnceFunc(func() { close(released) }),
	}
	return s.hold
}
