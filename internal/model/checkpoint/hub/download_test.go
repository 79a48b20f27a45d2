package hub_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/fault"
)

func ignore(int64) {}

// mustDownload fails the test unless the weights arrive whole.
func (f fixture) mustDownload(t *testing.T, client *hub.Client, dir string) string {
	t.Helper()
	repo := open(t, client)
	var done int64
	path, err := repo.Download(t.Context(), file(t, repo, weights), dir, func(n int64) { done = n })
	check(t, err)
	got, err := os.ReadFile(path)
	check(t, err)
	if !bytes.Equal(got, f.content[weights]) || done != int64(len(got)) {
		t.Fatalf("got %d bytes, with progress at %d, that are not the weights", len(got), done)
	}
	return path
}

// onCDN answers the first n requests to the file server with serve.
func (f fixture) onCDN(n int32, serve http.HandlerFunc) {
	var seen atomic.Int32
	f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		taken := strings.HasPrefix(r.URL.Path, "/cdn/") && seen.Add(1) <= n
		if taken {
			serve(w, r)
		}
		return taken
	})
}

func TestWeightsComeInBoundedRangesAndTheTokenStaysWithTheHub(t *testing.T) {
	f := newFixture(t)
	f.MakePrivate(repoID, token)
	f.mustDownload(t, f.client().WithToken(token).WithToken(""), t.TempDir())
	if f.WeightRequests() != 3 || f.WeightBytes() != 100_000 {
		t.Errorf("%d requests for %d bytes, want 3 for 100000", f.WeightRequests(), f.WeightBytes())
	}
}

// stalling leaves a response marked X-Stall open for ever. That wait is no network read, so synctest's clock can pass it.
type stalling struct{}

func (stalling) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	if err == nil && resp.Header.Get("X-Stall") != "" {
		never, w := io.Pipe()
		context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
		resp.Body = io.NopCloser(io.MultiReader(resp.Body, never))
	}
	return resp, err
}

func TestStalledDownloadResumesWhereItStopped(t *testing.T) {
	f := newFixture(t)
	f.onCDN(1, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Range", "bytes 0-39999/100000")
		w.Header().Set("X-Stall", "true")
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(f.content[weights][:30_000])
	})
	synctest.Test(t, func(t *testing.T) { f.mustDownload(t, f.client().WithTransport(stalling{}), t.TempDir()) })
	if f.WeightBytes() != 70_000 {
		t.Errorf("%d bytes were sent after the stall, want 70000", f.WeightBytes())
	}
}

func TestAnotherProcessContinuesADownload(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	hold := f.HoldWeights()
	repo := open(t, f.client())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := repo.Download(ctx, file(t, repo, weights), dir, func(done int64) {
		if done == 50_000 {
			<-hold.Reached
			cancel()
		}
	})
	if missing := repo.Missing(file(t, repo, weights), dir); !errors.Is(err, context.Canceled) || missing != 50_000 {
		t.Fatalf("got %v with %d bytes missing, want a cancellation half-way", err, missing)
	}

	later := newFixture(t)
	later.mustDownload(t, later.client(), dir)
	later.mustDownload(t, later.client(), dir)
	if later.WeightBytes() != 50_000 {
		t.Errorf("%d more bytes were sent, want the second half once", later.WeightBytes())
	}
}

func TestDamagedLeftoverIsReplaced(t *testing.T) {
	for _, size := range []int{10, 100_000, 100_001} {
		f, dir := newFixture(t), t.TempDir()
		write(t, filepath.Join(dir, weights), make([]byte, size))
		f.mustDownload(t, f.client(), dir)
	}
}

func TestOneFlippedByteFailsEitherKindOfFile(t *testing.T) {
	for _, name := range []string{weights, small} {
		f, dir := newFixture(t), t.TempDir()
		repo := open(t, f.client())
		flipped := bytes.Clone(f.content[name])
		flipped[3] ^= 1
		f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(flipped))
			return true
		})
		_, err := repo.ReadFile(t.Context(), file(t, repo, name))
		wantFault(t, err, "download_corrupt", true)
		_, err = repo.Download(t.Context(), file(t, repo, name), dir, ignore)
		wantFault(t, err, "download_corrupt", true)
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%v was left behind", left)
		}
	}
}

func TestDownloadSurvivesAFileServerThatMisbehaves(t *testing.T) {
	for name, status := range map[string]int{
		"expired address": http.StatusForbidden, "outage": http.StatusBadGateway, "ignored range": http.StatusOK,
	} {
		t.Run(name, func(t *testing.T) {
			f, dir := newFixture(t), t.TempDir()
			write(t, filepath.Join(dir, weights), f.content[weights][:1000])
			f.onCDN(3, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(status)
				_, _ = w.Write(f.content[weights])
			})
			f.mustDownload(t, f.client(), dir)
		})
	}
}

func TestDeadFileServerIsGivenUpOnWithoutShowingItsSignedAddress(t *testing.T) {
	f := newFixture(t)
	f.onCDN(1000, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	repo := open(t, f.client())
	_, err := repo.Download(t.Context(), file(t, repo, weights), t.TempDir(), ignore)
	wantFault(t, err, hub.CodeUnreachable, true)
	if strings.Contains(err.Error(), "Signature") {
		t.Error(err)
	}
}

func TestUsersCacheIsUsedOnlyWhenIntactAndPermitted(t *testing.T) {
	f, cache := newFixture(t), t.TempDir()
	blob := filepath.Join(cache, "models--org--model", "blobs", fmt.Sprintf("%x", sha256.Sum256(f.content[weights])))
	client := hub.New(hub.Config{Endpoint: f.URL, CacheDir: cache})

	write(t, blob, f.content[weights])
	if path := f.mustDownload(t, client, t.TempDir()); path != blob || f.WeightBytes() != 0 {
		t.Errorf("got %s after %d bytes, want the cached file", path, f.WeightBytes())
	}

	damaged := make([]byte, 100_000)
	write(t, blob, damaged)
	f.mustDownload(t, client, t.TempDir())
	if now, _ := os.ReadFile(blob); !bytes.Equal(now, damaged) {
		t.Error("the cache was written to")
	}

	f.Gate(repoID, token)
	if _, err := client.Open(t.Context(), repoID, ""); !fault.Is(err, "repo_gated") {
		t.Errorf("got %v for a gated repo that is cached", err)
	}
}

func TestReaderAtStopsAtTheEndOfTheFile(t *testing.T) {
	f := newFixture(t)
	repo := open(t, f.client())
	got := make([]byte, 60_000)
	n, err := repo.ReaderAt(t.Context(), file(t, repo, weights)).ReadAt(got, 45_000)
	if !errors.Is(err, io.EOF) || !bytes.Equal(got[:n], f.content[weights][45_000:]) {
		t.Errorf("got %d bytes and %v, want the last 55000 and EOF", n, err)
	}
}
