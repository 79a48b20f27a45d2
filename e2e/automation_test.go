package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/lease"
)

// inbox receives webhooks. While it is busy, it asks for two seconds' peace.
type inbox struct {
	URL  string
	busy atomic.Bool

	mu      sync.Mutex
	letters []letter
}

type letter struct {
	header  http.Header
	body    string
	at      time.Time
	refused bool
}

func newInbox(t *testing.T) *inbox {
	in := new(inbox)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a sender may be killed
		l := letter{r.Header, string(body), time.Now(), in.busy.Load()}
		if l.refused {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.letters = append(in.letters, l)
	}))
	t.Cleanup(server.Close)
	in.URL = server.URL + "/hunter2"
	return in
}

func (in *inbox) all() []letter {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.letters)
}

// await returns the first letter that was accepted and holds text.
func (in *inbox) await(t *testing.T, text string) letter {
	t.Helper()
	var found int
	eventually(t, "a webhook says "+text, func() bool {
		found = slices.IndexFunc(in.all(), func(l letter) bool { return !l.refused && strings.Contains(l.body, text) })
		return found >= 0
	})
	return in.all()[found]
}

func TestEachWebhookHearsItsKindsOfEventInItsFormatFromWhenItWasAdded(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		slack, discord, ours := newInbox(t), newInbox(t), newInbox(t)
		s.restart(func(s *settings.Settings) {
			s.Webhooks = map[string]settings.Webhook{
				"slack":   {URL: slack.URL, Format: "slack", Events: []string{"verdict"}},
				"discord": {URL: discord.URL, Format: "discord"},
			}
		})
		champion := s.deploy("Good.")[0]
		wantInOrder(t, discord.await(t, "is now the champion").body, `{"content":`, `"allowed_mentions":{"parse":[]}`)

		s.restart(func(s *settings.Settings) { s.Webhooks["ours"] = settings.Webhook{URL: ours.URL} })
		challenger := s.deploy("Bad.")[0]
		s.decide(challenger, liking(champion))
		for _, kind := range []string{"pending", "deployed", "inactive"} {
			ours.await(t, `"type":"submission.`+kind)
		}
		got := gjson.Get(ours.await(t, "submission.verdict").body, "data.[submission_id,developer_uid,verdict,champion]").Raw
		if want := fmt.Sprintf(`[%q,"admin","worse",%q]`, challenger.id, champion.id); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		wantInOrder(t, slack.await(t, "verdict worse").body, `{"text":"`+string(challenger.id)+": Trial against")
		if len(ours.all()) != 4 || len(slack.all()) != 1 {
			t.Errorf("want the challenger's four events, and its verdict; got:\n%v\n%v", ours.all(), slack.all())
		}
	}, quickTrials)
}

func TestASignedDeliveryOutlivesAKillAndTheLogIsJSONWithNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "whsec_Z2F1bnRsZXQncyBvd24gdGVzdCBzZWNyZXQ="
	in := newInbox(t)
	in.busy.Store(true)
	p := launch(t, []string{
		"GAUNTLET_WEBHOOKS_CI_URL=" + in.URL, "GAUNTLET_WEBHOOKS_CI_EVENTS=deployed", "GAUNTLET_WEBHOOKS_CI_SECRET_ENV=SECRET", "SECRET=" + secret,
		"GAUNTLET_SERVER_LOG_FORMAT=json", "GAUNTLET_SERVER_LOG_LEVEL=DEBUG",
	}, "serve")
	id := p.deploy("One.")[0].id
	call(t, p.Client, http.MethodDelete, "/api/v1/keys/"+p.Key, "")
	eventually(t, "it is tried again", func() bool { return len(in.all()) > 1 })
	p.signal(syscall.SIGKILL)

	log := p.output()
	wantNone(t, log, "hunter2", secret, p.Key)
	wantInOrder(t, log, `"event":"pending"`, fmt.Sprintf(`"event":"deployed","submission":%q,"owner":"admin"`, id))
	wantInOrder(t, log, `"webhook":"ci"`, "429 Too Many Requests")
	wantInOrder(t, log, `"route":"DELETE /api/v1/keys/{id}","status":"404"`)
	for line := range strings.Lines(log) {
		if strings.HasSuffix(line, "\n") && !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}

	in.busy.Store(false)
	p.run()
	last, tries := in.await(t, "submission.deployed"), in.all()
	if err := must(standardwebhooks.NewWebhook(secret)).Verify([]byte(last.body), last.header); err != nil {
		t.Error(err)
	}
	if last.header.Get("Webhook-Id") != tries[0].header.Get("Webhook-Id") || tries[1].at.Sub(tries[0].at) < 1900*time.Millisecond {
		t.Errorf("want one id, and the pause that was asked for; got %v", tries)
	}
}

// wantWait checks for a 429 with the code, and a Retry-After within the bounds.
func wantWait(t *testing.T, a answer, code string, least, most time.Duration) {
	t.Helper()
	seconds, _ := strconv.Atoi(a.Header.Get("Retry-After"))
	wait := time.Duration(seconds) * time.Second
	if a.StatusCode != http.StatusTooManyRequests || !strings.Contains(a.body, code) || wait < least || wait > most {
		t.Errorf("got %s with Retry-After %s and %s, want %s and %s to %s", a.Status, wait, a.body, code, least, most)
	}
}

func (r remote) limited(owner string, own account.Overrides) client.Client {
	return client.Client{URL: r.URL, Key: must(r.CreateKey(r.t.Context(), account.NewKey{Owner: owner, Role: account.Developer, Overrides: own})).Secret}
}

func TestAKeyOverItsRateIsToldHowLongToWait(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) { s.Limits.RequestsPerMinute = 1 })
	usual, exempt := s.as("ada", account.Developer), s.limited("ada", account.Overrides{RequestsPerMinute: new(0)})
	began := time.Now()
	for _, c := range []client.Client{usual, exempt, exempt, s.Client, s.Client} {
		must(c.List(t.Context(), ""))
	}
	for _, path := range []string{"/api/v1/submissions", "/metrics"} {
		refusal := call(t, usual, http.MethodGet, path, "")
		wantWait(t, refusal, "rate_limited", time.Minute-time.Since(began), time.Minute)
	}
	wantInOrder(t, call(t, s.Client, http.MethodGet, "/api/v1/keys", "").body, `"requests_per_minute":0`)
	wantInOrder(t, call(t, s.Client, http.MethodPost, "/api/v1/keys", `{"owner": "a", "role": "app", "active_submissions": -1}`).body, "must be at least 0")
}

func TestQuotasAreExactWhenSubmissionsRace(t *testing.T) {
	t.Parallel()
	const recipe = `{endpoint: one, formatter: ChatML}`
	quotas := func(t *testing.T) option {
		url := newContestant(t, "One.").URL
		return func(s *settings.Settings) {
			s.Endpoints = map[string]settings.Endpoint{"one": {URL: url}}
			s.Limits.SubmissionsPerDay, s.Limits.ActiveSubmissions = 3, 2
		}
	}
	test := func(t *testing.T, replicas [2]*server) {
		ctx, dev, began := t.Context(), replicas[0].as("ada", account.Developer), time.Now()
		var racers sync.WaitGroup
		for i := range 8 {
			racers.Go(func() { _, _ = client.Client{URL: replicas[i%2].URL, Key: dev.Key}.Submit(ctx, []byte(recipe), "") })
		}
		racers.Wait()
		made := must(dev.List(ctx, ""))
		if len(made) != 2 {
			t.Fatalf("got %d submissions, want 2", len(made))
		}
		wantWait(t, call(t, dev, http.MethodPost, "/api/v1/submissions", recipe), "active_quota", time.Minute, time.Minute)

		must(dev.Deactivate(ctx, made[0].SubmissionID))
		if third := must(dev.Submit(ctx, []byte(recipe), "k")); must(dev.Submit(ctx, []byte(recipe), "k")).SubmissionID != third.SubmissionID {
			t.Error("a repeated request made another submission")
		}
		wantProblem(t, errOf(dev.Redeploy(ctx, made[0].SubmissionID, "")), http.StatusTooManyRequests, "active_quota")
		refusal := call(t, dev, http.MethodPost, "/api/v1/submissions", recipe)
		wantWait(t, refusal, "daily_quota", 24*time.Hour-time.Since(began)-time.Second, 24*time.Hour)

		must(replicas[0].as("bob", account.Developer).Submit(ctx, []byte(recipe), ""))
		must(replicas[0].limited("ada", account.Overrides{SubmissionsPerDay: new(4), ActiveSubmissions: new(3)}).Submit(ctx, []byte(recipe), ""))
	}
	t.Run("sqlite", func(t *testing.T) {
		s := start(t, quotas(t))
		test(t, [2]*server{s, s})
	})
	t.Run("postgres", func(t *testing.T) { test(t, twoReplicas(t, storetest.NewPostgres(t), quotas(t))) })
}

func TestMetricsNeedAKeyAndTellWhatHappened(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		favourite := s.deploy("One.", "Two.")[0]
		battleFor(t, s.Client, "undecided")
		b := battleFor(t, s.Client, "eager")
		for range 2 {
			must(s.Vote(t.Context(), *b.ID, voteFor(favourite.text, b)))
		}
		stalled, release := s.stallInStressCheck("Three.")
		call(t, s.Client, "BREW", "/hunter2", "")
		wantInOrder(t, call(t, client.Client{URL: s.URL}, http.MethodGet, "/metrics", "").body, "key_required")

		scraped := call(t, s.as("prometheus", account.App), http.MethodGet, "/metrics", "").body
		wantInOrder(t, scraped,
			"gauntlet_battles_total 2\n", `gauntlet_engines{state="ready"} 0`,
			`gauntlet_http_request_duration_seconds_count{route="POST /api/v1/battles",status="200"} 2`,
			`gauntlet_http_requests_total{route="GET /metrics",status="401"} 1`,
			`gauntlet_http_requests_total{route="POST /api/v1/battles/{id}/vote",status="200"} 2`,
			`gauntlet_stage_submissions{stage="StressChecker"} 1`, `gauntlet_submissions{status="deployed"} 2`, `gauntlet_submissions{status="pending"} 1`,
			"gauntlet_votes_total 1\n", "go_goroutines")
		wantNone(t, scraped, "hunter2", "BREW", *b.ID)
		release()
		s.await(stalled.id, lease.Deployed)
	}, openVoting)
}
