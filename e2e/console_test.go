package e2e

import (
	"encoding/csv"
	"html"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
)

// A browser runs no script. It keeps cookies, follows redirects and posts forms.
type browser struct {
	t    *testing.T
	base string
	http *http.Client
	answer
}

func newBrowser(t *testing.T, base string) *browser {
	return &browser{t: t, base: base, http: &http.Client{Jar: must(cookiejar.New(nil))}}
}

// browserOf signs in with the key, unless it is empty.
func browserOf(t *testing.T, base, key string) *browser {
	b := newBrowser(t, base)
	if key != "" {
		b.request(http.MethodPost, "/login", "key="+key)
	}
	return b
}

func (b *browser) request(method, path, body string, headers ...string) string {
	b.answer = send(b.t, b.http, method, b.base+path, body, headers...)
	return b.body
}

func (b *browser) open(path string) string { return b.request(http.MethodGet, path, "") }

var (
	postedForm  = regexp.MustCompile(`(?s)<main.*?<form [^>]*method="post" action="([^"]*)"(.*?)</form>`)
	hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)"`)
)

// submit sends the page's first form, with names and values in turn.
func (b *browser) submit(fields ...string) string {
	b.t.Helper()
	form := postedForm.FindStringSubmatch(b.body)
	if form == nil {
		b.t.Fatalf("there is no form on:\n%s", b.body)
	}
	values := url.Values{}
	for _, hidden := range hiddenField.FindAllStringSubmatch(form[2], -1) {
		values.Set(hidden[1], html.UnescapeString(hidden[2]))
	}
	for pair := range slices.Chunk(fields, 2) {
		values.Set(pair[0], pair[1])
	}
	return b.request(http.MethodPost, form[1], values.Encode())
}

func TestWithNoScriptPeopleVoteAndOwnersReadOnlyWhatWasShared(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		champion := s.deploy("One.")[0]
		rival := newContestant(t, "Two.")
		owner := s.as("ada", account.Admin) // only an admin may give a URL
		id := must(owner.Submit(t.Context(), []byte(rival.recipe()), "")).SubmissionID
		s.await(id, lease.Deployed)

		visitor := newBrowser(t, s.URL)
		visitor.open("/")
		visitor.submit("message", "My secret.")
		wantInOrder(t, visitor.submit("winner", "tie"), "A tie.")
		visitor.submit("message", "For all to see.", "shared", "on")
		wantInOrder(t, visitor.submit("winner", "tie"), "My secret.", "For all to see.")
		visitor.open("/")
		visitor.submit("message", "Not shared.")
		visitor.submit("winner", "a")

		page := "/models/" + string(id)
		ada := browserOf(t, s.URL, s.as("ada", account.Developer).Key)
		wantInOrder(t, ada.open(page), "Running pipeline stage")
		wantInOrder(t, ada.open(page+"/log"), "INFO Running pipeline stage")
		wantInOrder(t, ada.open(page+"/battles"), "For all to see.")
		wantNone(t, ada.body, "Not shared.")
		wantInOrder(t, browserOf(t, s.URL, s.Key).open(page+"/battles"), "Not shared.")

		for _, other := range []*browser{visitor, browserOf(t, s.URL, s.as("bob", account.Developer).Key)} {
			for _, path := range []string{page, page + "/log", page + "/battles", page + "/chat", "/submit?from=" + string(id), "/models", "/compare"} {
				wantNone(t, other.open(path), "Running pipeline stage", "For all to see.", rival.URL, champion.URL)
			}
			other.request(http.MethodPost, page+"/teardown", "")
		}
		wantInOrder(t, ada.request(http.MethodPost, page+"/promote", ""), "only a submission whose verdict")
		if r := s.record(id); r.Status != lease.Deployed || r.IsChampion {
			t.Errorf("it is %s, and champion: %t", r.Status, r.IsChampion)
		}
		if browserOf(t, s.URL, s.Key).request(http.MethodPost, page+"/promote", ""); !s.record(id).IsChampion {
			t.Error("an admin could not promote it")
		}
	}, openVoting)
}

func TestASubmissionsPageHasEveryFieldOfChaiversesRecords(t *testing.T) {
	t.Parallel()
	record := string(must(os.ReadFile(testenv.Shared(t, "records", "001.txt"))))
	s := start(t, openVoting)
	page := newBrowser(t, s.URL).open("/models/" + string(s.deploy("Hi.")[0].id))
	head, _, _ := strings.Cut(record, "Resubmit model")
	for line := range strings.Lines(head) {
		name, _, _ := strings.Cut(line, ":")
		wantInOrder(t, page, "<dt>"+name+"</dt>")
	}
}

func TestTheLeaderboardsCSVRunsNoFormula(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	s.await(s.submit(strings.Replace(newContestant(t, "Hi.").recipe(), "{", `{model_name: "=1+1;@é", `, 1)), lease.Deployed)
	rows := must(csv.NewReader(strings.NewReader(newBrowser(t, s.URL).open("/leaderboard.csv"))).ReadAll())
	if len(rows) != 2 || rows[0][0] != "\uFEFFrank" || rows[1][2] != "'=1+1;'@é" || rows[1][slices.Index(rows[0], "rating")] != "" {
		t.Errorf("got %q", rows)
	}
}

func TestAFormPressedTwiceSubmitsOnceAndNeverShowsItsToken(t *testing.T) {
	t.Parallel()
	s := start(t)
	b := browserOf(t, s.URL, s.Key)
	b.open("/submit")
	wantNone(t, b.submit("model_repo", "test/none", "top_p", "7", "hf_token", "hf_secret"), "hf_secret")
	wantInOrder(t, b.body, `value="test/none"`, `id="problem-top_p"`, "at most 1")
	form := b.answer
	for range 2 {
		b.answer = form
		wantNone(t, b.submit("model_repo", "test/none", "hf_token", "hf_secret"), "hf_secret")
	}
	if made := must(s.List(t.Context(), "")); len(made) != 1 {
		t.Errorf("got %d submissions, want 1", len(made))
	}
}
