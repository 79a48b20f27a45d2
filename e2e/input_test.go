package e2e

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

// noise is text that does not compress, as PostgreSQL would try to before it put a long value in an index.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "%x", sha256.Sum256([]byte(text.String())))
	}
	return text.String()[:size]
}

var (
	oddTexts   = []string{"a\x00b", "a\xffb", noise(10_000), typed + forgedLine, "-1", "2147483648", "9223372036854775807"}
	oddStrings = []string{`"a\u0000b"`, "\"a\xffb\\ud800\"", `"` + noise(10_000) + `"`, fmt.Sprintf("%q", typed+forgedLine), `""`, `null`, `[]`}
	oddNumbers = []string{"-1", "2147483648", "9223372036854775807", "1e400", `"1"`}
)

// Each value in each route's address, query, form, JSON and headers is spoilt in turn. The tour checks every answer, and then the log.
func TestNoInputToAnyRouteIsAnInternalError(t *testing.T) {
	t.Parallel()
	database := storetest.NewPostgres(t) // which refuses much that SQLite takes
	s := start(t, func(s *settings.Settings) { s.Database.URL = database })
	tr := newTour(t, s)
	document := gjson.Parse(call(t, s.Client, http.MethodGet, "/api/v1/openapi.json", "").body)
	sent := 0
	for _, route := range tr.routes {
		sound := tr.specimen(route)
		_, path, _ := strings.Cut(route, " ")
		parameters := document.Get("paths").Map()[path].Get(strings.ToLower(sound.method) + ".parameters")
		for _, r := range slices.Concat(sound.oddAddresses(), sound.oddQueries(parameters), sound.oddBodies(), sound.oddHeaders()) {
			if changing.MatchString(route) { // or a redeploy would be refused before its token is read
				must(s.Teardown(t.Context(), tr.idle))
			}
			caller := "admin"
			if strings.Contains(route, "/battles/") || strings.Contains(route, "/chats/") {
				caller = "app"
			}
			tr.visit(caller, r)
			sent++
		}
	}
	for _, route := range tr.routes { // what was accepted must not have broken a page
		tr.visit("admin", tr.specimen(route))
	}
	for route := range specimens {
		if !slices.Contains(tr.routes, route) {
			t.Errorf("%s has a specimen, and is no route", route)
		}
	}
	t.Logf("%d odd requests to %d routes", sent, len(tr.routes))
}

func (r request) oddAddresses() (odd []request) {
	_, pattern, _ := strings.Cut(r.route, " ")
	for i, step := range strings.Split(pattern, "/") {
		if !strings.HasPrefix(step, "{") || step == "{$}" {
			continue
		}
		for _, text := range oddTexts {
			changed, steps := r, strings.Split(r.path, "/")
			steps[i] = url.PathEscape(text)
			changed.path = strings.Join(steps, "/")
			odd = append(odd, changed)
		}
	}
	return odd
}

func (r request) oddQueries(documented gjson.Result) (odd []request) {
	query := must(url.ParseQuery(r.query))
	names := slices.Sorted(maps.Keys(query))
	for _, name := range documented.Get(`#(in=="query")#.name`).Array() {
		names = append(names, name.String())
	}
	for _, spoilt := range oddForms(query, names) {
		r.query = spoilt
		odd = append(odd, r)
	}
	return odd
}

func (r request) oddBodies() (odd []request) {
	var bodies []string
	switch form, err := url.ParseQuery(r.body); {
	case r.body == "":
		return nil
	case gjson.Valid(r.body):
		bodies = oddJSON(r.body, "", gjson.Parse(r.body))
	case err == nil && !strings.Contains(r.body, typedCard):
		bodies = oddForms(form, slices.Sorted(maps.Keys(form)))
	}
	for _, spoilt := range append(bodies, "", "null", "\x00\xff%", r.body[:len(r.body)/2], strings.Repeat("[", 100_000)) {
		r.body = spoilt
		odd = append(odd, r)
	}
	return odd
}

func (r request) oddHeaders() (odd []request) {
	for _, text := range []string{"a\xffb", noise(3000)} { // HTTP has no way to send a NUL
		changed := r
		for _, name := range []string{"Idempotency-Key", "Developer_key", "X-Forwarded-For", "Accept", "Accept-Encoding", "Range"} {
			changed = changed.with(name, text)
		}
		odd = append(odd, changed, r.with("Gauntlet-Arena", text))
	}
	return odd
}

func oddForms(sound url.Values, names []string) (odd []string) {
	for _, name := range names {
		for _, text := range oddTexts {
			values := maps.Clone(sound)
			values.Set(name, text)
			odd = append(odd, values.Encode())
		}
	}
	return odd
}

// oddJSON returns copies of whole, each with one value at or under path spoilt.
func oddJSON(whole, path string, value gjson.Result) (odd []string) {
	spoilers := []string{"null", "1"}
	switch value.Type {
	case gjson.String:
		spoilers = oddStrings
	case gjson.Number:
		spoilers = oddNumbers
	case gjson.JSON:
		value.ForEach(func(key, child gjson.Result) bool {
			odd = append(odd, oddJSON(whole, strings.TrimPrefix(path+"."+key.String(), "."), child)...)
			return true
		})
	default:
	}
	for _, raw := range spoilers {
		if path != "" {
			odd = append(odd, must(sjson.SetRaw(whole, path, raw)))
		}
	}
	return odd
}

// The tour checks each answer. This makes sure that there was something to find, where it is most likely to be.
func TestTypedTextStaysTextAndSecretsStayHidden(t *testing.T) {
	t.Parallel()
	tr := newTour(t, start(t))
	tr.contestants[0].SetReply(func(enginetest.Call) enginetest.Answer {
		return enginetest.Answer{Status: http.StatusInternalServerError, Message: "Incorrect API key provided: " + endpointKey + " " + typed + forgedLine}
	})
	tr.visit("app", tr.specimen("POST /api/v1/battles"))
	failed := tr.await(must(tr.Resubmit(t.Context(), tr.contestants[0].id, nil)).SubmissionID, lease.Failed).SubmissionID
	log := tr.log(failed) // only a stress check's failure quotes the engine
	wantInOrder(t, log, "Incorrect API key provided")
	wantNone(t, log, endpointKey, forgedLine)
	tr.contestants[0].behave()

	shown := map[string]string{}
	for _, route := range tr.routes {
		if r := tr.specimen(route); r.method == http.MethodGet {
			shown[route] = tr.visit("admin", r).body + tr.visit("app", r).body
		}
	}
	const escaped = "=1+1&lt;x-typed a=&#34;&#39;--{memory}&#34;&gt;"
	for route, want := range map[string]string{
		"GET /{$}": escaped, "GET /chats": escaped, "GET /chats/{id}": escaped, "GET /characters": escaped, "GET /leaderboard": escaped,
		"GET /models/{id}": escaped, "GET /models/{id}/battles": escaped, "GET /models/{id}/log": "Failed to answer a battle",
		"GET /leaderboard.csv": `'=1+1<x-typed`, "GET /api/v1/export": "'-1-1_v1", "GET /metrics": "gauntlet_votes_total 1",
	} {
		wantInOrder(t, shown[route], want)
	}
	for search, want := range map[string]int{typed: 2, "%": 0, "' or ''='": 0} {
		if found := must(tr.Leaderboard(t.Context(), url.Values{"search": {search}})); len(found) != want {
			t.Errorf("a search for %q found %d submissions, want %d", search, len(found), want)
		}
	}
	tr.inbox.await(t, "deployed")
}
