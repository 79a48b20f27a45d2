package hub_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gauntlet/internal/model/checkpoint/hub"
)

func TestPauseIsTheOneThatTheHubAsksFor(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	later := now.Add(40 * time.Second).Format(http.TimeFormat)
	for _, c := range []struct {
		header http.Header
		want   time.Duration
	}{
		{http.Header{"Retry-After": {"7"}}, 7 * time.Second},
		{http.Header{"Retry-After": {later}, "Date": {now.Format(http.TimeFormat)}}, 40 * time.Second},
		{http.Header{"Retry-After": {"7"}, "Ratelimit": {`"api";r=0;t=55`}}, 55 * time.Second},
		{http.Header{"Retry-After": {"7"}, "Ratelimit": {`"api";r=10;t=55`}}, 7 * time.Second},
		{http.Header{"Retry-After": {"-1"}}, 0},
		{http.Header{}, 0},
	} {
		if got, asked := hub.RetryAfter(c.header); got != c.want || asked != (c.want > 0) {
			t.Errorf("%v: got %s and %t, want %s", c.header, got, asked, c.want)
		}
	}
}

func TestRateLimitOfMinutesIsLeftToTheCallerAndLosesNoBytes(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	repo := open(t, f.client())
	var resolves atomic.Int32
	f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		limited := strings.Contains(r.URL.Path, "/resolve/") && resolves.Add(1) == 2
		if limited {
			w.Header().Set("RateLimit", `"resolvers";r=0;t=290`)
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return limited
	})
	_, err := repo.Download(t.Context(), file(t, repo, weights), dir, ignore)
	wantFault(t, err, "hub_rate_limited", true)
	f.mustDownload(t, f.client(), dir)
	if f.WeightBytes() != 100_000 {
		t.Errorf("%d bytes were sent, want 100000", f.WeightBytes())
	}
}

func TestTokenDoesNotFollowALinkOrRedirectToAnotherPort(t *testing.T) {
	for header, status := range map[string]int{"Link": http.StatusOK, "Location": http.StatusPermanentRedirect} {
		seen := make(chan string, 1)
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			seen <- r.Header.Get("Authorization")
			fmt.Fprint(w, "[]")
		}))
		t.Cleanup(other.Close)
		f := newFixture(t)
		f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			listing := strings.Contains(r.URL.Path, "/tree/")
			if listing {
				w.Header().Set(header, map[string]string{"Link": "<" + other.URL + `>; rel="next"`, "Location": other.URL}[header])
				w.WriteHeader(status)
				fmt.Fprint(w, "[]")
			}
			return listing
		})
		open(t, f.client().WithToken(token))
		if len(seen) == 0 || <-seen != "" {
			t.Errorf("%s: the other server was not asked, or was sent the token", header)
		}
	}
}

func TestTokenThatTheHubEchoesIsNotShown(t *testing.T) {
	for _, status := range []int{200, 400, 401, 403, 404, 429, 500} {
		f := newFixture(t)
		f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			conn, _, err := http.NewResponseController(w).Hijack()
			if err != nil {
				return false
			}
			defer conn.Close()
			fmt.Fprintf(conn, "HTTP/1.0 %d %s\r\nX-Error-Message: %[2]s\r\n\r\n%[2]s", status, r.Header.Get("Authorization"))
			return true
		})
		_, err := f.client().WithToken(token).Open(t.Context(), repoID, "")
		if err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("%d: got %v", status, err)
		}
	}
}

func TestListingThatNeverEndsIsRefused(t *testing.T) {
	f := newFixture(t)
	f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		listing := strings.Contains(r.URL.Path, "/tree/")
		if listing {
			w.Header().Set("Link", `<?again>; rel="next"`)
			fmt.Fprint(w, "[]")
		}
		return listing
	})
	_, err := f.client().Open(t.Context(), repoID, "")
	wantFault(t, err, "repo_too_large", false)
}

func TestDownloadsOfOneFileTakeTurnsAndFetchItOnce(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	hold := f.HoldWeights()
	repo := open(t, f.client())
	wanted, results := file(t, repo, weights), make(chan error)
	for range 3 {
		go func() {
			_, err := repo.Download(t.Context(), wanted, dir, ignore)
			results <- err
		}()
	}
	<-hold.Reached
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := repo.Download(ctx, wanted, dir, ignore); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v from a download that ran out of time as it waited", err)
	}
	hold.Release()
	check(t, errors.Join(<-results, <-results, <-results))
	f.mustDownload(t, f.client(), dir)
	if f.WeightBytes() != 100_000 {
		t.Errorf("%d bytes were sent, want 100000", f.WeightBytes())
	}
}
