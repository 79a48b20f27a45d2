package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"image/color"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/character/cardtest"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

const (
	// typed is text that a spreadsheet, a page, SQL or a template would each take for its own.
	typed = `=1+1<x-typed a="'--{memory}">`
	// forgedLine is typed text that would pass for a line of a log.
	forgedLine = "\nforged"

	hubToken, endpointKey, wrongKey = "hf_the-hub-token", "sk-the-endpoints-key", "gk_wrong"
)

// Parallel tests cannot use t.Setenv.
var _ = os.Setenv("TOUR_ENDPOINT_KEY", endpointKey)

// A tour is a server with one of everything, each named with [typed], and a sound request for each of its
// routes. Whatever it is asked, it checks that typed text stays text and that no secret comes back.
type tour struct {
	*server
	t       *testing.T
	logFile string
	inbox   *inbox

	keys     map[string]string // by caller
	browsers map[string]*browser
	secrets  []string
	ballots  map[string]string // by caller: a token for voting on the comparison
	link     string            // the token that invites "invited" to it

	contestants      []*contestant
	idle             submission.ID // which never answers, and so can be changed at will
	battle, spareKey string
	chat             string
	comparison       comparison.ID // the owner's, of ready replies that await people's votes
}

func newTour(t *testing.T, s *server) *tour {
	tr := &tour{server: s, t: t, logFile: filepath.Join(t.TempDir(), "log"), inbox: newInbox(t), browsers: map[string]*browser{}}
	tr.contestants = []*contestant{newContestant(t, typed), newContestant(t, typed), newContestant(t, "")}
	tr.contestants[2].hang()
	log := must(os.Create(tr.logFile))
	t.Cleanup(func() {
		s.stop()
		tr.checkWhatWasWritten()
		_ = log.Close() // it has been read
	})
	s.logTo = log
	s.restart(tr.configure)

	tr.keys = map[string]string{
		"no key": "", "wrong key": wrongKey, "misplaced": s.Key, "admin": s.Key, "app": s.as("app", account.App).Key,
		"developer": s.as("bob", account.Developer).Key, "owner": s.as("ada", account.Developer).Key,
		"voter": s.as("vic", account.Voter).Key, "invited": "",
	}
	tr.secrets = []string{hubToken, endpointKey, clientSecret, "hunter2"}
	for caller, key := range tr.keys {
		b := newBrowser(t, s.URL)
		b.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		if tr.browsers[caller] = b; key != "" {
			tr.secrets = append(tr.secrets, key)
		}
		tr.signIn(caller)
	}
	tr.furnish()
	return tr
}

func (tr *tour) configure(s *settings.Settings) {
	s.Server.LogLevel, s.Endpoints = slog.LevelDebug, map[string]settings.Endpoint{}
	s.Limits.VisitorRequestsPerMinute, s.Limits.FailedSignInsPerMinute = 0, 0
	for i, c := range tr.contestants {
		s.Endpoints[fmt.Sprint("engine", i)] = settings.Endpoint{URL: c.URL, Model: enginetest.Model, APIKeyEnv: "TOUR_ENDPOINT_KEY"}
	}
	s.Webhooks = map[string]settings.Webhook{"all": {URL: tr.inbox.URL}}
	// The provider's routes exist only if there is one. This one describes itself with an empty page.
	s.OIDC = settings.OIDC{
		Issuer: strings.TrimSuffix(newInbox(tr.t).URL, "/hunter2"), ClientID: clientID, ClientSecretEnv: "PROVIDER_SECRET",
		PublicURL: "http://127.0.0.1/", Admins: []string{"kim@example.com"},
	}
}

func (tr *tour) signIn(caller string) {
	b := tr.browsers[caller]
	if caller == "invited" {
		b.request(http.MethodPost, "/invitation", "token="+tr.link)
	} else {
		b.request(http.MethodPost, "/login", "key="+tr.keys[caller])
	}
	for _, cookie := range b.Cookies() {
		if cookie.Value != "" { // one that is being dropped
			tr.secrets = append(tr.secrets, cookie.Value)
		}
	}
}

func (tr *tour) furnish() {
	for i, c := range tr.contestants {
		recipe := fmt.Sprintf(`{endpoint: engine%d, model_name: %q, formatter: ChatML, hf_token: %s}`, i, typed, hubToken)
		c.id = must(tr.client("owner").Submit(tr.t.Context(), []byte(recipe), "")).SubmissionID
		if tr.idle = c.id; i < 2 {
			tr.await(c.id, lease.Deployed)
		}
	}
	tr.compareReplies()
	tr.newArena("spare")
	tr.spareKey = string(must(tr.CreateKey(tr.t.Context(), account.NewKey{Owner: "spare", Role: account.App})).ID)
	tr.battle = battleID.FindString(tr.browsers["app"].open(tr.chatOfApp()))
	for _, got := range []answer{
		tr.visit("app", tr.specimen("POST /api/v1/battles/{id}/vote")),
		tr.visit("app", tr.specimen("POST /api/v1/battles/{id}/feedback")),
		tr.visit("admin", tr.specimen("POST /api/v1/votes")),
	} {
		if got.StatusCode != http.StatusOK {
			tr.t.Fatalf("%s: got %s", got.Request.URL, got.body)
		}
	}
}

var typedComparison = fmt.Sprintf(`{"judge": "people", "rubric": %[1]q, "budget": 5, "prompts": [{"id": "1", "prompt": %[1]q, "tags": [%[1]q]}], "models": [
	{"name": %[1]q, "replies": [{"id": "1", "reply": %[1]q}]}, {"name": "other", "replies": [{"id": "1", "reply": "Plain."}]}]}`, typed)

// compareReplies returns the owner's comparison, which an earlier request may have deleted.
func (tr *tour) compareReplies() comparison.ID {
	if tr.comparison == "" || errOf(tr.Comparison(tr.t.Context(), tr.comparison)) != nil {
		var spec comparison.Spec
		must(0, json.Unmarshal([]byte(typedComparison), &spec))
		tr.comparison = remote{Client: tr.client("owner"), t: tr.t}.compare(spec).ID
		_, tr.link, _ = strings.Cut(tr.invite(tr.comparison, typed).URL, "=")
		tr.signIn("invited")
		tr.secrets, tr.ballots = append(tr.secrets, tr.link), map[string]string{}
		for _, caller := range []string{"invited", "owner", "admin"} {
			tr.ballots[caller] = ballotToken.FindStringSubmatch(tr.browsers[caller].open("/comparisons/" + string(tr.comparison) + "/vote"))[1]
		}
	}
	return tr.comparison
}

// chatOfApp returns the address of the app's chat, which an earlier request may have deleted.
func (tr *tour) chatOfApp() string {
	b := tr.browsers["app"]
	if b.open(tr.chat); tr.chat == "" || b.StatusCode != http.StatusOK {
		tr.chat = tr.visit("app", tr.specimen("POST /chats")).Header.Get("Location")
	}
	return tr.chat
}

func (tr *tour) client(caller string) client.Client {
	return client.Client{URL: tr.URL, Key: tr.keys[caller]}
}

// A request is one call of a route.
type request struct {
	route, method, path, query, body string
	headers                          []string // names and values in turn
}

func (r request) with(header, value string) request {
	r.headers = slices.Concat(r.headers, []string{header, value})
	return r
}

var protocols = regexp.MustCompile(`^/(api/|v1/|chaiverse/|metrics|healthz|readyz)`)

func (r request) toConsole() bool { return !protocols.MatchString(r.path) }

var (
	wildcard = regexp.MustCompile(`(\w+)/\{id\}|\{[^}]*\}`)
	changing = regexp.MustCompile(`/(deactivate|redeploy|teardown|resubmit|promote|\{action\})$`)
)

// specimen returns a request that the route takes from those whom it admits.
func (tr *tour) specimen(route string) request {
	r := request{route: route, method: http.MethodGet, path: route + "nothing"}
	if method, path, ok := strings.Cut(route, " "); ok {
		r.method, r.path = method, strings.Replace(path, "/static/", "/static/base.css", 1)
	}
	r.path = wildcard.ReplaceAllStringFunc(r.path, func(part string) string {
		switch kind, isID := strings.CutSuffix(part, "{id}"); {
		case part == "{comparison}":
			return string(tr.compareReplies())
		case part == "{reply}":
			return gjson.Get(tr.visit("app", tr.specimen("POST /v1/chat/completions")).body, "id").Str
		case part == "{invitation}":
			return string(tr.invite(tr.compareReplies(), "").ID)
		case !isID:
			return map[string]string{"{action}": "redeploy", "{version}": "1", "{arena}": "spare", "{model...}": "champion"}[part]
		case kind == "battles/":
			return kind + tr.battle
		case kind == "chats/":
			return strings.TrimPrefix(tr.chatOfApp(), "/")
		case kind == "keys/":
			return kind + tr.spareKey
		case kind == "characters/": // which an earlier request may have deleted
			return kind + string(must(tr.client("owner").ImportCharacter(tr.t.Context(), []byte(typedCard))).ID)
		case changing.MatchString(route):
			return kind + string(tr.idle)
		default:
			return kind + string(tr.contestants[0].id)
		}
	})
	switch sent := specimens[route]; {
	case r.method == http.MethodGet:
		r.query = sent
	case route == "POST /characters/import":
		r.body = "--part\r\nContent-Disposition: form-data; name=card; filename=card.png\r\n\r\n" + sent + "\r\n--part--\r\n"
		r = r.with("Content-Type", "multipart/form-data; boundary=part")
	default:
		r.body = sent
	}
	return r
}

// visit sends a request with the caller's key, or to the console with their session.
func (tr *tour) visit(caller string, r request) answer {
	tr.t.Helper()
	via := &http.Client{CheckRedirect: tr.browsers[caller].http.CheckRedirect}
	if r.toConsole() != (caller == "misplaced") || caller == "invited" {
		via = tr.browsers[caller].http
	} else if key := tr.keys[caller]; key != "" {
		r = r.with("Authorization", "Bearer "+key)
	}
	r.body = strings.Replace(r.body, "BALLOT", tr.ballots[caller], 1)
	got := send(tr.t, via, r.method, strings.TrimSuffix(tr.URL+r.path+"?"+r.query, "?"), r.body, r.headers...)
	if r.path == "/logout" {
		tr.signIn(caller)
	}

	what, kind := fmt.Sprintf("%s %.200q as %s", r.route, r.path+"?"+r.query+" "+r.body, caller), got.Header.Get("Content-Type")
	if got.StatusCode == http.StatusInternalServerError {
		tr.t.Errorf("%s: got %s", what, got.Status)
	}
	tr.wantNoSecret(what, fmt.Sprint(got.Header)+got.body)
	switch {
	case got.Header.Get("X-Content-Type-Options") != "nosniff":
		tr.t.Errorf("%s: a browser may take the answer for a page", what)
	case strings.HasPrefix(kind, "text/html") && got.Header.Get("Content-Disposition") != "":
		wantInOrder(tr.t, got.Header.Get("Content-Security-Policy"), "default-src 'none'; style-src 'sha256-")
		wantNone(tr.t, got.body, "<x-typed", `a="'`)
	case strings.HasPrefix(kind, "text/html") && got.Header.Get("Location") == "":
		wantInOrder(tr.t, got.Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';")
		wantNone(tr.t, got.body, "<x-typed", `a="'`)
	case strings.HasPrefix(kind, "text/csv"):
		if cells := slices.Concat(must(csv.NewReader(strings.NewReader(got.body)).ReadAll())...); slices.Contains(cells, typed) {
			tr.t.Errorf("%s: a spreadsheet would run a formula in %q", what, cells)
		}
	case strings.HasPrefix(kind, "text/plain"):
		wantNone(tr.t, got.body, forgedLine)
	}
	return got
}

func (tr *tour) wantNoSecret(what, text string) {
	for _, secret := range tr.secrets {
		if i := strings.Index(text, secret); i >= 0 {
			tr.t.Errorf("%s gives away a secret in %q", what, text[max(0, i-200):i+len(secret)])
		}
	}
}

func (tr *tour) checkWhatWasWritten() {
	log := string(must(os.ReadFile(tr.logFile)))
	tr.wantNoSecret("the server's log", log)
	for line := range strings.Lines(log) {
		if !strings.HasPrefix(line, "time=") || strings.Contains(line, "level=ERROR") {
			tr.t.Errorf("the server logged %.500s", line)
		}
	}
	for _, l := range tr.inbox.all() {
		tr.wantNoSecret("a webhook", fmt.Sprint(l.header)+l.body)
	}
}

// spell puts [typed] in place of TYPED in JSON.
func spell(text string) string {
	return strings.ReplaceAll(text, "TYPED", string(must(json.Marshal(typed))))
}

// fields encodes names and values in turn.
func fields(pairs ...string) string {
	values := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
	}
	return values.Encode()
}

var (
	typedCard = string(cardtest.PNG(color.White, cardtest.Text("chara", spell(
		`{"name": TYPED, "tagline": TYPED, "description": TYPED, "scenario": TYPED, "first_mes": TYPED}`))))
	typedChat     = spell(`{"bot_name": TYPED, "user_name": "You", "memory": TYPED, "prompt": TYPED, "chat_history": [{"sender": "You", "message": TYPED}]}`)
	typedMessages = spell(`[{"role": "user", "name": TYPED, "content": TYPED}]`)
	typedVoter    = spell(`{"app": "nobody", "voter": TYPED}`)
	typedRecipe   = spell(`{"endpoint": "engine2", "model_name": TYPED, "hf_token": "` + hubToken + `", "reward_model": "likelihood",
		"formatter": {"preset": "ChatML", "memory_template": "{memory}"}, "generation_params": {"best_of": 1, "stopping_words": [TYPED]}}`)
	recipeForm = fields("endpoint", "engine2", "model_name", typed, "formatter", "ChatML", "stopping_words", typed, "best_of", "1", "hf_token", hubToken, "once", "")
	typedArena = spell(`"title": TYPED, "opens_at": "2020-01-01T00:00:00Z", "closes_at": "2999-01-01T00:00:00Z",
		"trial": {"preset": "fixed", "margin": 0.1, "error_rate": 0.05, "budget": 100, "promotion": "auto"}`)
	arenaForm  = fields("title", typed, "opens_at", "2020-01-01T00:00", "closes_at", "", "preset", "", "margin", "", "budget", "", "promotion", "")
	turnForm   = fields("conversation", typedChat, "message", typed)
	boardQuery = fields("search", "", "status", "", "ranking_group", "", "roll_up", "", "sort", "", "page", "")
	sampling   = spell(`"model": "champion", "n": 1, "max_tokens": 8, "temperature": 1, "top_k": 1, "stop": ["!"], "user": TYPED, "stream": false`)
)

// specimens has the body of each route that takes one, and the query of each page. The API's queries are in its document.
var specimens = map[string]string{
	"POST /api/v1/keys":                      `{"owner": "new", "role": "app", "requests_per_minute": 1, "submissions_per_day": 1, "active_submissions": 1}`,
	"POST /api/v1/submissions":               typedRecipe,
	"POST /api/v1/submissions/{id}/redeploy": `{"hf_token": "` + hubToken + `"}`,
	"POST /api/v1/submissions/{id}/resubmit": `{"set": ["hf_token=` + hubToken + `"]}`,
	"POST /api/v1/submissions/{id}/chat":     typedChat,
	"POST /api/v1/battles":                   spell(`{"voter": TYPED, "public": true, "conversation": ` + typedChat + `}`),
	"POST /api/v1/battles/{id}/vote":         `{"winner": "a"}`,
	"POST /api/v1/battles/{id}/feedback":     spell(`{"side": "a", "thumbs_up": true, "text": TYPED, "public": true}`),
	"POST /api/v1/replies/{reply}/feedback":  spell(`{"voter": TYPED, "thumbs_up": true, "text": TYPED}`),
	"POST /api/v1/characters":                typedCard,
	"POST /api/v1/voters/void":               typedVoter,
	"POST /api/v1/voters/forget":             typedVoter,
	"POST /api/v1/comparisons":               typedComparison,
	"POST /api/v1/comparisons/plan":          typedComparison,
	"POST /api/v1/votes": spell(`{"source": "file", "offset": 0, "votes": [{"model_a": "=1+1", "model_b": "<x-typed>", "winner": "a", "voter": TYPED,
		"count": 1, "a_length": 1, "b_length": 1, "time": "2026-01-02T03:04:05Z"}]}`),
	"GET /api/v1/export": "format=csv&name_voters=true&counts=true",

	"POST /api/v1/arenas":          `{"name": "new", ` + typedArena + `}`,
	"PATCH /api/v1/arenas/{arena}": `{` + typedArena + `}`,
	"POST /arenas":                 "name=newer&" + arenaForm,
	"POST /arenas/{arena}":         arenaForm,
	"GET /chaiverse/competitions":  fields("status", ""),

	"POST /chaiverse/models/submit":       typedRecipe,
	"POST /chaiverse/models/submit_blend": `{"submissions": ["engine0_v1", "engine1_v1"], "weights": [1, 1], "override": {}}`,
	"POST /chaiverse/models/{id}/chat":    typedChat,
	"GET /chaiverse/leaderboard":          fields("start_date", "", "end_date", ""),

	"POST /api/v1/invitations":                          spell(`{"names": [TYPED], "count": 1}`),
	"POST /api/v1/comparisons/{comparison}/invitations": spell(`{"names": [TYPED], "count": 1}`),
	"POST /api/v1/comparisons/{comparison}/votes":       spell(`{"token": "BALLOT", "winner": "a", "reason": TYPED}`),
	"POST /comparisons/{comparison}/vote":               fields("token", "BALLOT", "winner", "a", "reason", typed),
	"GET /comparisons/{comparison}/invitations":         fields("after", ""),
	"POST /comparisons/{comparison}/invitations":        fields("names", typed, "once", ""),
	"POST /invitations/{invitation}/revoke":             fields("remove_votes", "on"),
	"GET /invitation":                                   fields("token", wrongKey),
	"POST /invitation":                                  fields("token", wrongKey),

	"POST /api/v1/comparisons/{comparison}/submit": `{"hf_token": "` + hubToken + `"}`,
	"POST /comparisons/{comparison}/submit":        fields("hf_token", hubToken),
	"GET /comparisons":                             fields("before", ""),

	"POST /v1/chat/completions": `{"messages": ` + typedMessages + `, ` + sampling + `}`,
	"POST /v1/completions":      spell(`{"prompt": TYPED, ` + sampling + `}`),

	"GET /{$}":                   fields("character", "", "name", typed, "new", "on"),
	"POST /chats":                fields("chat", "", "character", "wren", "name", typed, "message", typed, "again", "", "shared", "on"),
	"POST /chats/{id}/vote":      fields("battle", "", "winner", "a"),
	"GET /characters":            fields("after", ""),
	"POST /characters":           fields("name", typed, "tagline", typed, "persona", typed, "scenario", typed, "greeting", typed),
	"POST /characters/import":    typedCard,
	"GET /leaderboard":           boardQuery,
	"GET /leaderboard/matrix":    boardQuery,
	"GET /leaderboard/tradeoffs": boardQuery,
	"GET /leaderboard.csv":       boardQuery,
	"GET /compare":               fields("a", "", "b", ""),
	"GET /models":                fields("status", "", "before", ""),
	"GET /models/{id}/battles":   fields("outcome", "", "cursor", ""),
	"GET /models/{id}/chat":      fields("character", ""),
	"POST /models/{id}/chat":     turnForm,
	"POST /models/{id}/{action}": fields("hf_token", hubToken),
	"GET /submit":                fields("from", ""),
	"POST /submit/fill":          fields("read", "", "pasted", typedRecipe, "sampling", ""),
	"POST /submit/preview":       recipeForm,
	"POST /submit":               recipeForm,
	"GET /operator":              fields("after", "", "q", typed),
	"POST /operator/keys":        fields("owner", "new", "role", "app", "once", ""),
	"GET /login":                 fields("next", "/"),
	"POST /login":                fields("key", wrongKey, "next", "/"),
	"GET /login/link":            fields("token", wrongKey, "next", "/"),
	"GET /login/oidc":            fields("next", "/"),
	"GET /login/oidc/callback":   fields("state", "", "code", "", "error", "", "error_description", typed),
}
