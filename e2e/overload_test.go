package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

// rush sends so many requests at once, and passes on the answers that come before hangUp is called.
func (r remote) rush(requests int, path, body string) (_ <-chan answer, hangUp func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	answers := make(chan answer, requests)
	var clients sync.WaitGroup
	for range requests {
		clients.Go(func() {
			req := must(http.NewRequestWithContext(ctx, http.MethodPost, r.URL+path, strings.NewReader(body)))
			req.Header.Set("Authorization", "Bearer "+r.Key)
			if resp, err := http.DefaultClient.Do(req); err == nil {
				_ = resp.Body.Close()
				answers <- answer{Response: resp}
			}
		})
	}
	return answers, func() {
		cancel()
		clients.Wait()
	}
}

func TestOverloadIsRefusedAtOnceAndClientsThatHangUpFreeTheirPlaces(t *testing.T) {
	t.Parallel()
	const bestOf, waiting, surplus = 16, 256, 5
	const running = enginetest.Slots / bestOf
	s := start(t, func(s *settings.Settings) { s.Arena.ReplyTimeout.Duration = patience })
	c := &contestant{Server: enginetest.New(t, engine.LlamaCpp), text: "Hi."}
	c.id = s.submit(fmt.Sprintf(`{endpoint: {url: %q, dialect: llama.cpp}, generation_params: {best_of: %d, max_output_tokens: 8}}`, c.URL, bestOf))
	s.await(c.id, lease.Deployed)

	for _, tt := range []struct {
		model          string
		atOnce, status int
	}{
		{"champion", 1000, http.StatusTooManyRequests},
		{"arena", 1000, http.StatusTooManyRequests},
		{"champion", 10, http.StatusServiceUnavailable},
	} {
		s.restart(func(s *settings.Settings) { s.Limits.RequestsAtOnce = tt.atOnce })
		c.behave()
		s.awaitChat(c.id) // the first request to an engine has it to itself
		reached, abandoned := make(chan bool, 1000), make(chan bool, 1000)
		c.SetReply(func(call enginetest.Call) enginetest.Answer {
			reached <- true
			defer func() { abandoned <- true }()
			return untilAbandoned(call)
		})
		answers, hangUp := s.rush(min(running+waiting, tt.atOnce)+surplus, "/v1/chat/completions", fmt.Sprintf(`{"model":%q,%s}`, tt.model, greeting))
		for range surplus {
			if got := <-answers; got.StatusCode != tt.status || got.Header.Get("Retry-After") == "" {
				t.Errorf("%+v: got %s with %v", tt, got.Status, got.Header)
			}
		}
		for range running {
			<-reached
		}
		if len(reached) > 0 {
			t.Errorf("%+v: the engine was given %d requests more than it has slots for", tt, len(reached))
		}
		c.behave()
		hangUp()
		for range running {
			<-abandoned
		}
		s.awaitChat(c.id)
		if failures := s.record(c.id).NumFailures; failures > 0 {
			t.Errorf("%+v: the contestant was blamed for %d failures", tt, failures)
		}
	}
}

// huma would allow a body 5 s of the 30 that the server does.
func TestABodyOnASlowLinkIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := start(t)
	body, link := io.Pipe()
	time.AfterFunc(6*time.Second, func() {
		_, err := io.WriteString(link, `{"owner": "ada", "role": "app"}`)
		link.CloseWithError(err)
	})
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/api/v1/keys", body))
	req.Header.Set("Authorization", "Bearer "+s.Key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Errorf("got %s, want the key made", resp.Status)
	}
}

func TestAFullQueueOfSubmissionsRefusesMoreUntilOneLeaves(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		retired := s.deploy("One.")[0]
		must(s.Teardown(t.Context(), retired.id))
		stalled, release := s.stallInStressCheck("Two.")

		wantWait(t, call(t, s.Client, http.MethodPost, "/api/v1/submissions", retired.recipe()), "queue_full", time.Minute, time.Minute)
		wantProblem(t, errOf(s.Redeploy(t.Context(), retired.id, "")), http.StatusTooManyRequests, "queue_full")
		if made := must(s.List(t.Context(), "")); len(made) != 2 {
			t.Errorf("got %d submissions, want the 2 that were accepted", len(made))
		}

		release()
		s.await(stalled.id, lease.Deployed)
		s.await(must(s.Redeploy(t.Context(), retired.id, "")).SubmissionID, lease.Deployed)
	}, func(s *settings.Settings) { s.Limits.PendingSubmissions = 1 })
}
