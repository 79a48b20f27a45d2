package e2e

import (
	"html"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"testing"

	"gauntlet/internal/account"
)

// browser keeps cookies, follows redirects and submits the form of the page that it is on.
type browser struct {
	t    *testing.T
	base string
	http *http.Client
	page string
}

func newBrowser(t *testing.T, base string) *browser {
	return &browser{t: t, base: base, http: &http.Client{Jar: must(cookiejar.New(nil))}}
}

func (b *browser) open(path string) string {
	b.page = send(b.t, b.http, http.MethodGet, b.base+path, "").body
	return b.page
}

var (
	formAction  = regexp.MustCompile(`(?s)<main>.*<form [^>]*action="([^"]*)"`)
	hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)"`)
)

func (b *browser) submit(field, value string) string {
	b.t.Helper()
	action := formAction.FindStringSubmatch(b.page)
	if action == nil {
		b.t.Fatalf("there is no form on:\n%s", b.page)
	}
	form := url.Values{field: {value}}
	for _, hidden := range hiddenField.FindAllStringSubmatch(b.page, -1) {
		form.Set(hidden[1], html.UnescapeString(hidden[2]))
	}
	b.page = send(b.t, b.http, http.MethodPost, b.base+action[1], form.Encode()).body
	return b.page
}

func TestAVisitorChatsVotesAndGoesOnFromTheWinner(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	b := newBrowser(t, s.URL)
	b.open("/?character=basil")
	wantInOrder(t, b.submit("message", "Anyone there?"), "no submission is ready", `value="Anyone there?"`)

	all := s.deploy("<script>one</script>")
	wantInOrder(t, b.submit("message", "<b>Eggs</b>"), "&lt;b&gt;Eggs", "&lt;script&gt;one", "nothing to vote on")

	all = append(all, s.deploy("Two.")...)
	turn := regexp.MustCompile(`(?s)id="turn".*`)
	ballot := turn.FindString(b.submit("message", "And then?"))
	wantNone(t, ballot, "fake-model", "<script>")
	winner := "b"
	if regexp.MustCompile(`(?s)Two\..*A is better`).MatchString(ballot) {
		winner = "a"
	}
	wantInOrder(t, turn.FindString(b.submit("winner", winner)), "Two.", string(all[1].id), "your pick")
	wantInOrder(t, b.submit("message", "More!"), "And then?", "<b>Basil</b>Two.", "More!", "A is better")

	if wins := s.record(all[1].id).NumWins; wins != 1 {
		t.Errorf("the pick has %d wins, want 1", wins)
	}
	eventually(t, "the board has ratings", func() bool { return s.record(all[0].id).Rating != nil })
	wantInOrder(t, b.open("/leaderboard"), string(all[1].id), "provisional", string(all[0].id))
	wantNone(t, b.open("/models/"+string(all[0].id)), "Running pipeline stage", all[0].URL)
}

func TestAClosedConsoleAsksForAKeyAndShowsLogsToTheirOwner(t *testing.T) {
	t.Parallel()
	s := start(t)
	page := "/models/" + string(s.deploy("Hi.")[0].id)

	b := newBrowser(t, s.URL)
	wantInOrder(t, b.open(page), "<h1>Sign in")
	wantInOrder(t, b.submit("key", "gk_wrong"), "unknown or revoked")
	wantInOrder(t, b.submit("key", s.as("other", account.Developer).Key), "<h1>Leaderboard")
	wantInOrder(t, b.open(page), "developer_uid")
	wantNone(t, b.page, "Running pipeline stage")

	b.open("/login")
	b.submit("key", s.Key)
	wantInOrder(t, b.open(page), "Running pipeline stage")
	if got := send(t, b.http, http.MethodPost, s.URL+"/logout", "", "Sec-Fetch-Site", "cross-site"); got.StatusCode != http.StatusForbidden {
		t.Errorf("another site's post got %s", got.Status)
	}
	wantInOrder(t, send(t, b.http, http.MethodPost, s.URL+"/logout", "").body, "<h1>Sign in")
}
