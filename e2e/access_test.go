package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
	"gauntlet/internal/web"
	"gauntlet/internal/web/api"
)

func TestTheOpenAPIDocumentIsCurrent(t *testing.T) {
	t.Parallel()
	served := call(t, client.Client{URL: start(t).URL}, http.MethodGet, "/api/v1/openapi.yaml", "")
	testenv.Golden(t, "../docs/openapi.yaml", served.body)
}

const accessLegend = `What each caller gets at each route: yes, or the status of the refusal. Where open voting
changes that, it follows a slash. The owner is the developer of the submission and the character
in the address, and the app began the battle. A misplaced admin sends a key to the console, or
a session's cookie to anything else. The voter has a key, and the invited a link to the owner's comparison.

`

// A new route adds a line to the golden table, so someone must look at whom it admits.
func TestEveryRouteAdmitsOnlyItsRoles(t *testing.T) {
	t.Parallel()
	callers := []string{"no key", "wrong key", "misplaced", "app", "developer", "owner", "admin", "voter", "invited"}
	closed, open := newTour(t, start(t)), newTour(t, start(t, openVoting))
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\t%s\n", accessLegend, strings.Join(callers, "\t"))
	for _, route := range closed.routes {
		row := []string{route}
		for _, caller := range callers {
			row = append(row, strings.Join(slices.Compact([]string{closed.admission(caller, route), open.admission(caller, route)}), "/"))
		}
		if row[3] != row[1] {
			t.Errorf("%s gives a misplaced admin %s, and someone with no key %s", route, row[3], row[1])
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // a builder cannot fail
	testenv.Golden(t, "testdata/access.txt", text.String())
}

func (tr *tour) admission(caller, route string) string {
	tr.compareReplies() // whose deletion would have signed the invited out
	switch got := tr.visit(caller, tr.specimen(route)); {
	case strings.HasPrefix(got.Header.Get("Location"), "/login"):
		return "401"
	case got.StatusCode < http.StatusBadRequest, got.StatusCode == http.StatusConflict: // which depends on those who came before
		return "yes"
	default:
		return strconv.Itoa(got.StatusCode)
	}
}

func TestNoOtherSiteCanMakeABrowserChangeAnything(t *testing.T) {
	t.Parallel()
	tr := newTour(t, start(t))
	for _, route := range tr.routes {
		if r := tr.specimen(route); r.method != http.MethodGet {
			wantInOrder(t, tr.visit("admin", r.with("Sec-Fetch-Site", "cross-site")).body, "cross_site")
		}
	}
}

func TestOnlyItsOwnerAndAdminsManageASubmission(t *testing.T) {
	t.Parallel()
	s, ctx := start(t), t.Context()
	id, other := s.deploy("Hi.")[0].id, s.as("other", account.Developer)
	for _, err := range []error{
		errOf(other.Logs(ctx, id, 0)), errOf(other.Chat(ctx, id, hello)), errOf(other.Deactivate(ctx, id)),
		errOf(other.Redeploy(ctx, id, "")), errOf(other.Teardown(ctx, id)), errOf(other.Resubmit(ctx, id, nil)),
	} {
		wantProblem(t, err, http.StatusForbidden, "not_owner")
	}
	if must(other.Get(ctx, id)).Status != lease.Deployed || len(must(other.List(ctx, ""))) != 0 {
		t.Error("want the record readable and unchanged, and not in another's list")
	}
}

func TestKeysAreShownOnceStoredHashedAndRevocable(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx := t.Context()
		key := must(s.CreateKey(ctx, account.NewKey{Owner: "dev", Role: account.Developer}))
		dev := client.Client{URL: s.URL, Key: key.Secret}
		must(dev.List(ctx, ""))
		wantNone(t, call(t, s.Client, http.MethodGet, "/api/v1/keys", "").body, key.Secret, s.Key)
		if stored(s.data, key.Secret) {
			t.Error("the database holds the key itself")
		}

		must(s.RevokeKey(ctx, key.ID))
		wantProblem(t, errOf(dev.List(ctx, "")), http.StatusUnauthorized, "bad_key")
		wantProblem(t, errOf(s.RevokeKey(ctx, "key-none")), http.StatusNotFound, "key_not_found")
		wantProblem(t, errOf(s.CreateKey(ctx, account.NewKey{Owner: "two words", Role: account.App})), http.StatusUnprocessableEntity, "invalid_key")

		for _, want := range []string{`"key":"gk_`, `"code":"key_already_made"`} {
			wantInOrder(t, call(t, s.Client, http.MethodPost, "/api/v1/keys", `{"owner": "app", "role": "app"}`, "Idempotency-Key", "once").body, want)
		}
	})
}

func TestAnAdminKeyThatCouldBeGuessedEarnsAWarning(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]bool{"hunter2": true, account.NewSecret(): false} {
		var log strings.Builder
		s := settings.Default()
		s.Server.Listen, s.Server.Data, s.Runtime.Kind = "127.0.0.1:0", t.TempDir(), settings.NoRuntime
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		opened := must(app.Open(t.Context(), s, app.Environment{AdminKey: key, Log: s.Server.Logger(&log)}))
		if strings.Contains(log.String(), "short enough to guess") != want || strings.Contains(log.String(), key) {
			t.Errorf("with the key %s, the log says %q", key, log.String())
		}
		_ = opened.Run(ended) // which only releases what it claimed
	}
}

// stored reports whether any of SQLite's files holds the text.
func stored(data, text string) bool {
	return slices.ContainsFunc(must(filepath.Glob(filepath.Join(data, "gauntlet.db*"))), func(path string) bool {
		return bytes.Contains(must(os.ReadFile(path)), []byte(text))
	})
}

func TestListsArePagedByCursor(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		s.deploy("One.", "Two.", "Three.")
		s.as("a", account.App)
		s.as("b", account.App)
		for _, path := range []string{"/submissions", "/leaderboard", "/keys"} {
			var sizes []int
			seen := map[string]bool{}
			for cursor := new(""); cursor != nil; {
				var page api.Page[json.RawMessage]
				if err := json.Unmarshal([]byte(call(t, s.Client, http.MethodGet, api.Prefix+path+"?limit=2&cursor="+*cursor, "").body), &page); err != nil {
					t.Fatal(err)
				}
				for _, row := range page.Rows {
					seen[string(row)] = true
				}
				sizes, cursor = append(sizes, len(page.Rows)), page.NextCursor
			}
			if !slices.Equal(sizes, []int{2, 1}) || len(seen) != 3 {
				t.Errorf("%s came in pages of %v with %d distinct rows, want 2 and 1", path, sizes, len(seen))
			}
		}
	})
}

func TestBadRequestsGetProblemDocuments(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		for _, tc := range []struct {
			method, path, body string
			status             int
		}{
			{http.MethodGet, "/nothing", "", http.StatusNotFound},
			{http.MethodGet, "/submissions/a%00b", "", http.StatusNotFound},
			{http.MethodGet, "/submissions?cursor=x", "", http.StatusUnprocessableEntity},
			{http.MethodGet, "/export?voter=100%", "", http.StatusUnprocessableEntity},
			{http.MethodPost, "/submissions", "", http.StatusBadRequest},
			{http.MethodPost, "/submissions", `{"model_repo": `, http.StatusUnprocessableEntity},
			{http.MethodPost, "/submissions/x/redeploy", `{"hf_token": "hf_secret", "extra": 1}`, http.StatusUnprocessableEntity},
			{http.MethodPost, "/battles", `{"voter": `, http.StatusBadRequest},
			{http.MethodPost, "/battles", `{"voter": "a\u0000", "conversation": {"bot_name": "Ada"}}`, http.StatusUnprocessableEntity},
			{http.MethodPost, "/battles", `{"voter": "v", "conversation": {"bot_name": " "}}`, http.StatusUnprocessableEntity},
			{http.MethodPost, "/battles", `{"voter": "v", "conversation": {"bot_name": "` + strings.Repeat("a", 999) + `"}}`, http.StatusRequestEntityTooLarge},
		} {
			got := call(t, s.Client, tc.method, api.Prefix+tc.path, tc.body)
			var problem web.ProblemDetails
			err := json.Unmarshal([]byte(got.body), &problem)
			if err != nil || got.StatusCode != tc.status || problem.Status != tc.status || problem.Code == "" || problem.Detail == "" ||
				got.Header.Get("Content-Type") != "application/problem+json" {
				t.Errorf("%s %s: got %d %s %s, want a problem with status %d", tc.method, tc.path, got.StatusCode, got.Header.Get("Content-Type"), got.body, tc.status)
			}
			wantNone(t, got.body, "hf_secret")
		}
	})
}
