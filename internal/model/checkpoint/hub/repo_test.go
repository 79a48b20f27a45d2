package hub_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/checkpoint/hubtest"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/testenv"
)

const (
	repoID  = "org/model"
	weights = "model.safetensors"
	small   = "a config #1.json"
	token   = "hf_secret"
)

// fixture is a Hub with one repo of several pages.
type fixture struct {
	*hubtest.Server
	dir     string
	content map[string][]byte
}

func newFixture(t *testing.T) fixture {
	f := fixture{Server: hubtest.New(t), dir: t.TempDir(), content: map[string][]byte{
		weights: make([]byte, 100_000), small: []byte(`{"a":1}`), "empty": {},
	}}
	_, _ = rand.NewChaCha8([32]byte{}).Read(f.content[weights])
	for i := range 5 {
		f.content[fmt.Sprint("note", i)] = []byte{byte(i)}
	}
	for name, content := range f.content {
		write(t, filepath.Join(f.dir, name), content)
	}
	f.AddRepo(repoID, f.dir)
	return f
}

func (f fixture) client() *hub.Client {
	return hub.New(hub.Config{Endpoint: f.URL + "/"}).WithShortBackoff()
}

func open(t *testing.T, client *hub.Client) *hub.Repo {
	repo, err := client.Open(t.Context(), repoID, "")
	check(t, err)
	return repo
}

func file(t *testing.T, repo *hub.Repo, name string) hub.File {
	i := slices.IndexFunc(repo.Files, func(f hub.File) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("%s is not among %v", name, repo.Files)
	}
	return repo.Files[i]
}

func write(t *testing.T, path string, content []byte) {
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, content, 0o644))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, retryable bool) {
	t.Helper()
	if !fault.Is(err, code) || fault.Retryable(err) != retryable {
		t.Fatalf("got %v (%s), want %s with retryable=%t", err, fault.From(err).Code, code, retryable)
	}
}

func TestEveryPageOfFilesIsListedAndReadable(t *testing.T) {
	f := newFixture(t)
	repo := open(t, f.client())
	for name, want := range f.content {
		got, err := repo.ReadFile(t.Context(), file(t, repo, name))
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %d bytes and %v, want %d bytes", name, len(got), err, len(want))
		}
	}
}

func TestRepoStaysAtItsCommitWhenTheBranchMoves(t *testing.T) {
	f := newFixture(t)
	before := open(t, f.client())
	write(t, filepath.Join(f.dir, small), []byte(`{"a":2}`))
	f.AddRepo(repoID, f.dir)

	got, err := before.ReadFile(t.Context(), file(t, before, small))
	if err != nil || !bytes.Equal(got, f.content[small]) {
		t.Errorf("got %s and %v, want the first content", got, err)
	}
	if open(t, f.client()).Commit == before.Commit {
		t.Error("the branch did not move")
	}
}

func TestGatedAndMissingReposAreToldApartAndNotRetried(t *testing.T) {
	for _, c := range []struct {
		name, repo, revision, token string
		code                        fault.Code
		says                        string
		requests                    int
	}{
		{"gated", "org/gated", "", "", "repo_gated", "accept its terms", 2},
		{"gated for this token", "org/gated", "", "hf_other", "repo_gated", "accept its terms", 2},
		{"private", "org/private", "", "", "repo_not_found", "missing or private", 1},
		{"private, with an expired token", "org/private", "", hubtest.ExpiredToken, "hub_token_invalid", "expired", 2},
		{"gated, with an expired token", "org/gated", "", hubtest.ExpiredToken, "hub_token_invalid", "expired", 4},
		{"missing", "org/nothing", "", token, "repo_not_found", "missing or private", 1},
		{"no such revision", repoID, "refs/pr/1", "", "revision_not_found", "refs/pr/1", 1},
		{"a path for a name", "../api/x", "", "", "repo_name_invalid", "owner/name", 0},
		{"a query in the name", "org/x?y", "", "", "repo_name_invalid", "owner/name", 0},
		{"a path for a revision", repoID, "..", "", "revision_invalid", "branch", 0},
		{"a token of two lines", repoID, "", "hf_a\nb", "hub_token_invalid", "not valid", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			f.AddRepo("org/gated", f.dir)
			f.Gate("org/gated", token)
			f.AddRepo("org/private", f.dir)
			f.MakePrivate("org/private", token)

			_, err := f.client().WithToken(c.token).Open(t.Context(), c.repo, c.revision)
			wantFault(t, err, c.code, false)
			if !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "hf_") {
				t.Errorf("got %q, want %q and no token", err, c.says)
			}
			if got := f.Requests(); len(got) != c.requests {
				t.Errorf("requests: %q, want %d", got, c.requests)
			}
		})
	}
}

func TestExpiredTokenDoesNotHideAPublicRepo(t *testing.T) {
	f := newFixture(t)
	f.mustDownload(t, f.client().WithToken(hubtest.ExpiredToken), t.TempDir())
}

func TestHubAnswersBecomeFaults(t *testing.T) {
	for _, c := range []struct {
		status              int
		header, value, body string
		code                fault.Code
		retryable           bool
	}{
		{403, "X-Error-Message", "Access to this resource is disabled.", "", "repo_disabled", false},
		{401, "X-Error-Message", "Invalid credentials in Authorization header", "", "hub_token_invalid", false},
		{401, "X-Error-Message", `User Access Token "laptop" is expired`, "", "hub_token_invalid", false},
		{402, "X-Error-Code", "EgressLimitReached", "", "hub_allowance_used", false},
		{403, "X-Any", "", "", "repo_forbidden", false},
		{503, "X-Any", "", "", hub.CodeUnreachable, true},
		{302, "Location", "/again", "", hub.CodeUnreachable, true},
		{429, "RateLimit", `"api";r=0;t=290`, "", "hub_rate_limited", true},
		{429, "Retry-After", "0", "", "hub_rate_limited", true},
		{200, "X-Any", "", "<html>Sign in to this network", "hub_bad_answer", true},
		{200, "X-Any", "", `{"sha":"../.."}`, "hub_bad_answer", true},
	} {
		t.Run(fmt.Sprint(c.status, " ", c.code), func(t *testing.T) {
			f := newFixture(t)
			f.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
				w.Header().Set(c.header, c.value)
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
				return true
			})
			_, err := f.client().Open(t.Context(), repoID, "")
			wantFault(t, err, c.code, c.retryable)
		})
	}
}

func TestARefusalNamesThePermissionThatATokenLacks(t *testing.T) {
	const said = "Please enable access to public gated repositories in your fine-grained token settings"
	f := newFixture(t)
	f.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("X-Error-Message", said)
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	if _, err := f.client().Open(t.Context(), repoID, ""); err == nil || !strings.Contains(err.Error(), said) {
		t.Errorf("got %v, want the Hub's own words", err)
	}
}

func TestShortRateLimitIsWaitedOut(t *testing.T) {
	f := newFixture(t)
	var requests atomic.Int32
	f.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if requests.Add(1)%3 == 0 {
			return false
		}
		w.Header().Set("RateLimit", `"api";r=0;t=0`)
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	if got := open(t, f.client()).Files; len(got) != len(f.content) {
		t.Errorf("got %v, want %d files", got, len(f.content))
	}
}

func TestLostHubIsReportedAfterOneTry(t *testing.T) {
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	_, err := hub.New(hub.Config{Endpoint: closed.URL}).Open(t.Context(), repoID, "")
	wantFault(t, err, hub.CodeUnreachable, true)

	silent := newFixture(t)
	silent.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	})
	_, err = silent.client().WithShortTimeout().Open(t.Context(), repoID, "")
	wantFault(t, err, hub.CodeUnreachable, true)
	if fault.From(err).Kind != fault.Unavailable || !strings.Contains(err.Error(), "did not answer") || len(silent.Requests()) > 1 {
		t.Errorf("got %v after %q", err, silent.Requests())
	}
}

func TestCancellationIsNotBlamedOnTheHub(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	f.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		cancel()
		<-r.Context().Done()
		return true
	})
	if _, err := f.client().Open(ctx, repoID, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestListingCannotNameAPathOutsideTheRepo(t *testing.T) {
	hash := strings.Repeat("a", 40)
	for entry, code := range map[string]fault.Code{
		`"path":"../escape","oid":"` + hash + `"`: "repo_unsafe_path",
		`"path":"/escape","oid":"` + hash + `"`:   "repo_unsafe_path",
		`"path":"config.json","oid":"../escape"`:  "hub_bad_answer",
	} {
		f := newFixture(t)
		f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			listing := strings.Contains(r.URL.Path, "/tree/")
			if listing {
				fmt.Fprintf(w, `[{"type":"file","size":1,%s}]`, entry)
			}
			return listing
		})
		if _, err := f.client().Open(t.Context(), repoID, ""); !fault.Is(err, code) {
			t.Errorf("%s: got %v, want %s", entry, err, code)
		}
	}
}

func TestRealHubSpeaksTheSameProtocol(t *testing.T) {
	config := hub.ConfigFromEnv()
	config.Endpoint, config.CacheDir = testenv.Hub(t), ""
	repo, err := hub.New(config).Open(t.Context(), testenv.SmallModel, "")
	check(t, err)
	content, err := repo.ReadFile(t.Context(), file(t, repo, "config.json"))
	if err != nil || !bytes.Contains(content, []byte("LlamaForCausalLM")) {
		t.Errorf("config.json: %s, %v", content, err)
	}
	brace := make([]byte, 1)
	if _, err := repo.ReaderAt(t.Context(), file(t, repo, weights)).ReadAt(brace, 8); err != nil || brace[0] != '{' {
		t.Errorf("the header starts with %q, %v", brace, err)
	}
}
