package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store/storetest"
)

// runWith runs the command against a server, and returns its two streams as one.
func runWith(c client.Client, args ...string) (string, error) {
	cmd := exec.Command("gauntlet", args...)
	cmd.Env = append(os.Environ(), "GAUNTLET_URL="+c.URL, "GAUNTLET_KEY="+c.Key, "GORACE=atexit_sleep_ms=0")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

type ratings map[string]float64

// awaitRatings compares only differences, since a server and `rate` put 1000 in different
// places. A model is known by its id or, once it has been imported elsewhere, by its name.
func (r remote) awaitRatings(want ratings, controlled bool) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint("the ratings are ", want), func() bool {
		var offsets []float64
		for _, record := range must(r.Leaderboard(r.t.Context(), nil)) {
			if controlled {
				record.Rating = record.ControlledRating
			}
			if record.Rating != nil {
				offsets = append(offsets, record.Rating.Value-cmp.Or(want[string(record.SubmissionID)], want[record.DisplayName]))
			}
		}
		return len(offsets) == len(want) && slices.Max(offsets)-slices.Min(offsets) < 0.02
	})
}

func rateFile(t *testing.T, args ...string) (all ratings, votes int) {
	t.Helper()
	var rated struct {
		Votes  int
		Models []struct {
			Model  string
			Rating float64
		}
	}
	if err := json.Unmarshal(must(exec.Command("gauntlet", append([]string{"rate", "--json"}, args...)...).Output()), &rated); err != nil {
		t.Fatal(err)
	}
	all = ratings{}
	for _, m := range rated.Models {
		all[m.Model] = m.Rating
	}
	return all, rated.Votes
}

func TestAnExportGivesTheServersOwnRatingsAndImportsElsewhere(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all, app, ctx := s.deploy("Dull.", "A good deal wittier."), s.as("app", account.App), t.Context()
		for i := range 12 {
			b := battleFor(t, app, []string{"ann", "shy", "rigger"}[i%3])
			must(app.Vote(ctx, *b.ID, voteFor([]string{all[1].text, all[1].text, all[0].text, "neither"}[i%4], b)))
		}
		battleFor(t, app, "undecided")
		must(s.Void(ctx, arena.Voter{App: "app", Name: "rigger"}))
		must(s.Forget(ctx, arena.Voter{App: "app", Name: "shy"}))
		must(s.Import(ctx, battle.Batch{Source: "old", Votes: []battle.ImportedVote{
			{A: "old", B: string(all[0].id), Winner: arena.WinnerA, Count: 30, ALength: 10, BLength: 90},
			{A: string(all[1].id), B: "old", Winner: arena.BothBad, Count: 7, Voter: "ann"},
		}}))

		for _, args := range [][]string{{"votes.jsonl"}, {"votes.csv"}, {"votes.jsonl.gz", "--counts", "--name-voters"}} {
			file := filepath.Join(t.TempDir(), args[0])
			must(runWith(s.Client, append([]string{"export", "-o", file}, args[1:]...)...))
			plain, votes := rateFile(t, file)
			controlled, _ := rateFile(t, file, "--controlled")
			if len(plain) != 3 || votes != 45 {
				t.Fatalf("%v: got %d votes on %v, want 45 on three", args, votes, plain)
			}
			s.awaitRatings(plain, false)
			s.awaitRatings(controlled, true)

			elsewhere := start(t)
			wantInOrder(t, must(runWith(elsewhere.Client, "import", file)), "Added 45 votes")
			elsewhere.awaitRatings(plain, false)
		}
	})
}

// damaged returns a server whose export fails after more rows than any buffer holds.
func damaged(t *testing.T) *server {
	s := start(t)
	s.deploy("One.", "Two.")
	voteOnce(t, s.Client, liking(&contestant{text: "One."}))
	must(s.Import(t.Context(), battle.Batch{Source: "old", Votes: []battle.ImportedVote{{A: "x", B: "y", Winner: arena.Tie, Count: 5000, Time: new(time.Now().Add(-time.Hour))}}}))
	must(storetest.Open(t, filepath.Join(s.data, "gauntlet.db")).Pool().Exec("update conversations set conversation = 'damaged'"))
	return s
}

// hidingCuts is a proxy that passes on whatever it got as a whole body.
func hidingCuts(t *testing.T, c client.Client) client.Client {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req := must(http.NewRequest(r.Method, c.URL+r.URL.RequestURI(), nil))
		req.Header = r.Header
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Error(err)
			return
		}
		defer resp.Body.Close()
		maps.Copy(w.Header(), resp.Header)
		_, _ = io.Copy(w, resp.Body)
	}))
	t.Cleanup(proxy.Close)
	return client.Client{URL: proxy.URL, Key: c.Key}
}

func TestAnExportThatBreaksOffIsNeverTakenForWhole(t *testing.T) {
	t.Parallel()
	s := damaged(t)
	for _, via := range []client.Client{s.Client, hidingCuts(t, s.Client)} {
		for _, format := range []string{"votes", "pairs"} { // late, and before the first row
			file := filepath.Join(t.TempDir(), "kept")
			if err := os.WriteFile(file, []byte("earlier"), 0o600); err != nil {
				t.Fatal(err)
			}
			said, err := runWith(via, "export", "--format", format, "-o", file)
			if err == nil || string(must(os.ReadFile(file))) != "earlier" || len(must(os.ReadDir(filepath.Dir(file)))) != 1 {
				t.Errorf("%s: got %v, want a failure that leaves only the earlier file", format, err)
			}
			wantInOrder(t, said, "the export broke off before its end", "run it again")
		}
		poured, err := runWith(via, "export")
		if err == nil {
			t.Error("an export to standard output succeeded")
		}
		wantInOrder(t, poured, `"winner":"tie"`, export.BrokenOff)
	}

	plain := call(t, hidingCuts(t, s.Client), http.MethodGet, "/api/v1/export", "", "Accept-Encoding", "identity")
	if !strings.HasSuffix(plain.body, export.BrokenOff) {
		t.Errorf("an uncompressed export ends in %q", plain.body[len(plain.body)-50:])
	}
}

func TestAMistakenExportIsRefusedBeforeItStarts(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := string(s.deploy("Hi.")[0].id)
	for query, code := range map[string]fault.Code{
		"format=xml":                          "invalid_request",
		"limit=-1":                            "invalid_request",
		"since=yesterday":                     "invalid_date",
		"since=2026-03-29&until=2026-03-28":   "invalid_date",
		"submission=" + id + "&against=" + id: "invalid_filter",
	} {
		wantProblem(t, errOf(s.Export(t.Context(), must(url.ParseQuery(query)))), http.StatusUnprocessableEntity, code)
	}
	wantProblem(t, errOf(s.Export(t.Context(), url.Values{"against": {"none"}})), http.StatusNotFound, "submission_not_found")
}
