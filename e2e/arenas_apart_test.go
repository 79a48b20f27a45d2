package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web"
	"gauntlet/internal/web/api"
)

// neighbours are the callers of a second arena. They have the same names as those of the first.
var neighbours = []string{"app", "owner", "admin", "voter", "invited"}

// neighbour returns a tour of a second arena on the same server, with two contestants of its own.
func (tr *tour) neighbour() *tour {
	n := &tour{server: tr.server, t: tr.t, keys: map[string]string{}, browsers: map[string]*browser{}, secrets: tr.secrets, ballots: tr.ballots}
	second := tr.newArena("second")
	n.contestants = second.deploy("Plain.", "Other.")
	for caller, key := range map[string]account.NewKey{
		"app": {Owner: "app", Role: account.App}, "owner": {Owner: "ada", Role: account.Developer},
		"admin": {Owner: "admin", Role: account.Admin}, "voter": {Owner: "vic", Role: account.Voter},
	} {
		key.Arena = "second"
		n.keys[caller] = must(tr.CreateKey(tr.t.Context(), key)).Secret
	}
	_, n.link, _ = strings.Cut(second.invite("", "Kim").URL, "=")
	for _, caller := range neighbours {
		n.browsers[caller] = newBrowser(tr.t, tr.URL)
		n.browsers[caller].http.CheckRedirect = tr.browsers[caller].http.CheckRedirect
		n.signIn(caller)
	}
	return n
}

// contents returns all that the operator can read of the default arena.
func (tr *tour) contents() string {
	get := func(route string) string { return call(tr.t, tr.Client, http.MethodGet, api.Prefix+route, "").body }
	parts := []string{gjson.Get(get("/keys"), `rows.#(arena=="default")#`).Raw}
	for _, list := range []string{"/submissions", "/characters", "/export?name_voters=true", "/voters", "/invitations", "/rewards", "/comparisons"} {
		parts = append(parts, get(list))
	}
	for _, c := range tr.contestants {
		parts = append(parts, get("/submissions/"+string(c.id)+"/battles"), get("/submissions/"+string(c.id)+"/feedback"))
	}
	for _, part := range []string{"/report", "/invitations"} {
		parts = append(parts, get("/comparisons/"+string(tr.comparison)+part))
	}
	return drifting.ReplaceAllString(strings.Join(parts, "\n"), "")
}

// drifting matches the figures that change with the time alone: a forecast, and those that are stored a second late.
var drifting = regexp.MustCompile(`"(days_left|cut_off_share)":[^,}]*|"live":\{[^}]*\}`)

// traces matches the ids of what the first arena holds, and its typed text.
func traces(contents string, more ...string) *regexp.Regexp {
	for _, id := range regexp.MustCompile(`"(?:submission_id|id)":"([^"]*[-_][^"]*)"`).FindAllStringSubmatch(contents, -1) {
		more = append(more, regexp.QuoteMeta(id[1]))
	}
	return regexp.MustCompile(`x-typed|(?:^|[^\w-])(` + strings.Join(more, "|") + `)`)
}

// The second arena sends y-typed where the first has x-typed, so that nothing of its own can pass for the first's.
var retyped = strings.NewReplacer(typedCard, `{"name": "y-typed"}`, "x-typed", "y-typed")

func TestNoRouteShowsOrChangesAnotherArena(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		first := newTour(t, s)
		first.invite("", typed)
		must(first.Teardown(t.Context(), first.idle)) // or its pipeline would go on changing it
		unvoted := *battleFor(t, first.client("app"), typed).ID
		second := first.neighbour()
		requests := first.requestsFor(second.contestants[0].id, unvoted)
		eventually(t, "the first arena's votes are rated", func() bool { return len(first.byRating()) == 4 })
		before := first.contents()
		trace := traces(before, first.battle, unvoted, path.Base(first.chat))
		if !strings.Contains(before, "x-typed") || !trace.MatchString(`"`+string(first.idle)) || !trace.MatchString(string(first.comparison)) {
			t.Fatalf("%s would find nothing of %s", trace, before)
		}

		// One browser is used in both arenas, so only the arena keeps its chats apart.
		site := must(url.Parse(first.URL))
		browserName := slices.DeleteFunc(first.browsers["app"].http.Jar.Cookies(site), func(c *http.Cookie) bool { return !strings.HasPrefix(c.Value, "browser-") })

		admitted := map[string]int{}
		for _, r := range requests {
			second.browsers["app"].http.Jar.SetCookies(site, browserName)
			sent := must(url.PathUnescape(r.path+"?"+r.query)) + r.body
			for _, caller := range neighbours {
				got := second.visit(caller, r)
				refused := got.StatusCode >= http.StatusBadRequest
				if !refused {
					admitted[caller]++
				}
				for _, found := range trace.FindAllStringSubmatch(fmt.Sprint(got.Header)+got.body, -1) {
					if echo := strings.Contains(sent, found[0]) || found[1] != "" && strings.Contains(sent, found[1]); !refused || !echo {
						t.Errorf("%s %.200s as the second arena's %s: got %s with %q", r.method, sent, caller, got.Status, found[0])
						break
					}
				}
				// Chaiverse answers for any id, with no thumbs.
				if (trace.MatchString(r.path) || strings.Contains(r.route, "{reply}")) && !refused && !strings.HasPrefix(got.body, `{"thumbs_up":0,"thumbs_down":0,"feedback":{}}`) {
					t.Errorf("%s %s as the second arena's %s: got %s", r.method, r.path, caller, got.Status)
				}
			}
		}
		for _, caller := range neighbours {
			if admitted[caller] < 10 {
				t.Errorf("the second arena's %s got only %d answers, so the walk shows little", caller, admitted[caller])
			}
		}
		after := strings.Split(first.contents(), "\n")
		for i, line := range strings.Split(before, "\n") {
			if !slices.Contains(after, line) {
				t.Errorf("the first arena has changed from\n%s\nto\n%s", line, after[min(i, len(after)-1)])
			}
		}
		if got := strings.Count(first.contents(), "y-typed"); got > 0 {
			t.Errorf("the first arena shows the second's text %d times", got)
		}
		if chat := first.browsers["app"].open(first.chat); !strings.Contains(chat, "x-typed") || strings.Contains(chat, "y-typed") {
			t.Errorf("the first arena's chat has become %s", chat)
		}
		must(first.client("app").Vote(t.Context(), unvoted, api.Vote{Winner: "b"}))
		first.await(first.contestants[0].id, lease.Deployed)
	})
}

// requestsFor returns what a second arena tries: each route with this tour's ids, and
// with one of its own, and then every other place where an id, a name or an arena can go.
func (tr *tour) requestsFor(own submission.ID, unvoted string) (requests []request) {
	id, name := string(tr.contestants[0].id), url.PathEscape(typed)
	for _, route := range tr.routes {
		if strings.Contains(route, "openapi") {
			continue
		}
		r := tr.specimen(route)
		r.query, r.body = retyped.Replace(r.query), retyped.Replace(r.body)
		requests = append(requests, r)
		for _, swap := range [][2]string{{id, string(own)}, {id, name}, {id, string(tr.contestants[1].id)}, {string(tr.idle), id}, {tr.battle, unvoted}, {"/champion", "/" + id}} {
			if other := r; strings.Contains(r.path, swap[0]) {
				other.path = strings.Replace(r.path, swap[0], swap[1], 1)
				requests = append(requests, other)
			}
		}
		if r.method == http.MethodGet && !strings.Contains(route, "/{") {
			requests = append(requests, r.with(web.ArenaHeader, "default"), r.with("Cookie", "gauntlet_arena_"+must(url.Parse(tr.URL)).Port()+"=default"))
		}
	}
	character := strings.TrimPrefix(tr.specimen("GET /api/v1/characters/{id}").path, "/api/v1/characters/")
	for _, try := range [][2]string{
		{"GET /leaderboard", "arena=default"},
		{"GET /compare", fields("a", id, "b", string(own))},
		{"GET /submit", fields("from", id)},
		{"GET /{$}", fields("character", character)},
		{"GET /api/v1/export", fields("submission", id)},
		{"GET /api/v1/export", fields("against", typed)},
		{"GET /api/v1/leaderboard", fields("search", "x-typed")},
		{"POST /api/v1/keys", `{"owner": "spy", "role": "admin", "arena": "default"}`},
		{"POST /v1/chat/completions", `{"model": "` + id + `", ` + greeting + `}`},
		{"POST /v1/chat/completions", spell(`{"model": TYPED, ` + greeting + `}`)},
		{"POST /v1/chat/completions", `{"model": "arena", "user": "u", ` + greeting + `}`},
		{"POST /api/v1/comparisons", `{"judge": "people", "prompts": [{"prompt": "Hi"}], "models": [{"submission": "champion"}, {"submission": "` + id + `"}]}`},
		{"POST /api/v1/voters/void", spell(`{"app": "app", "voter": TYPED}`)},
		{"POST /api/v1/voters/forget", spell(`{"app": "app", "voter": TYPED}`)},
		{"POST /api/v1/voters/void", spell(`{"app": "(import)", "voter": TYPED}`)},
		{"POST /api/v1/votes", `{"source": "other", "offset": 0, "votes": [{"model_a": "` + id + `", "model_b": "engine1_v1", "winner": "a"}]}`},
	} {
		r := tr.specimen(try[0])
		if r.method == http.MethodGet {
			r.query = try[1]
		} else {
			r.body = try[1]
		}
		requests = append(requests, r)
	}
	return requests
}
