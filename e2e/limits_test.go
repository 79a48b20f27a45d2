package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/safety"
)

// A probe sends an input of a size, and returns its refusal, or "".
type probe func(size int) string

func padded(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }

func listOf(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func letters(n int) string { return strings.Repeat("a", n) }

func refusalIn(a answer) string {
	if a.StatusCode == http.StatusOK {
		return ""
	}
	return a.Status + " " + a.body
}

// probes has one for each row of docs/limits.md, and more where a limit has several ways in.
func probes(tr *tour) map[string][]probe {
	post := func(route string, body func(int) string) probe {
		return func(size int) string {
			r := tr.specimen("POST " + route)
			r.body = body(size)
			return refusalIn(tr.visit("admin", r))
		}
	}
	filled := func(route, format string, fill func(int) string) probe {
		return post(route, func(size int) string { return fmt.Sprintf(format, fill(size)) })
	}
	get := func(path string, fill func(int) string) probe {
		return func(size int) string { return refusalIn(call(tr.t, tr.Client, http.MethodGet, path+fill(size), "")) }
	}
	list := func(item string) func(int) string { return func(n int) string { return listOf(item, n) } }
	chat := func(fields string, fill func(int) string) probe {
		return filled("/api/v1/battles", `{"voter": "v", "conversation": {`+fields+`}}`, fill)
	}
	openAI := func(field string, fill func(int) string) probe {
		return filled("/v1/chat/completions", `{"model": "champion", `+greeting+`, `+field+`}`, fill)
	}
	const plan, twoModels = "/api/v1/comparisons/plan", `"judge": "people", "models": [{"submission": "champion"}, {"submission": "champion"}]`
	// unannounced hides the body's length, as a client that streams it does.
	unannounced := func(route, body string) probe {
		return func(size int) string {
			r := must(http.NewRequest(http.MethodPost, tr.URL+tr.specimen("POST "+route).path, io.MultiReader(strings.NewReader(padded(body, size)))))
			r.Header = http.Header{"Authorization": {tr.Key}, "Content-Type": {"application/x-www-form-urlencoded"}}
			got, err := tr.browsers["admin"].http.Do(r)
			if err != nil {
				tr.t.Fatal(err)
			}
			defer got.Body.Close()
			return refusalIn(answer{got, string(must(io.ReadAll(got.Body)))})
		}
	}
	file := func(text string, read func(path string) error) probe {
		return func(size int) string {
			path := filepath.Join(tr.t.TempDir(), "file")
			if err := os.WriteFile(path, []byte(padded(text, size)), 0o600); err != nil {
				tr.t.Fatal(err)
			}
			if err := read(path); err != nil {
				return err.Error()
			}
			return ""
		}
	}
	// beginChat starts a new chat in the console, which redirects to it.
	beginChat := func(caller, message string) string {
		r := tr.specimen("POST /chats")
		r.body = fields("chat", rand.Text(), "character", "wren", "message", message)
		got := tr.visit(caller, r)
		if got.StatusCode == http.StatusSeeOther {
			return ""
		}
		return got.Status + " " + strings.ReplaceAll(got.body, ",", "")
	}
	chats := 0
	return map[string][]probe{
		"A message typed in the console": {func(size int) string { return beginChat("admin", strings.Repeat("é", size)) }},
		"One voter's chats in the console": {func(size int) string {
			for ; chats < size; chats++ {
				if refusal := beginChat("voter", "Hi"); refusal != "" {
					return refusal
				}
			}
			return ""
		}},
		"A request's body": {
			post("/api/v1/voters/void", func(size int) string { return padded(typedVoter, size) }),
			unannounced("/api/v1/voters/void", typedVoter),
			unannounced("/chaiverse/models/{id}/chat", typedChat),
			unannounced("/v1/completions", specimens["POST /v1/completions"]),
			unannounced("/models/{id}/chat", turnForm),
		},
		"A character card": {post("/api/v1/characters", func(size int) string { return padded(`{"name": "Ada"}`, size) })},
		"A recipe":         {post("/api/v1/submissions", func(size int) string { return padded(typedRecipe, size) })},
		"A Hub token": {
			filled("/api/v1/submissions", `{"endpoint": "engine2", "hf_token": "%s"}`, letters),
			filled("/api/v1/submissions/{id}/resubmit", `{"set": ["hf_token=%s"]}`, letters),
		},
		"Changes in one resubmit":    {filled("/api/v1/submissions/{id}/resubmit", `{"set": %s}`, list(`"top_k=2"`))},
		"Messages in a conversation": {chat(`"bot_name": "Ada", "chat_history": %s`, list(`{"sender": "You", "message": "Hi"}`))},
		"A conversation's messages together": {chat(`"bot_name": "Ada", "chat_history": %s`, func(size int) string {
			message := func(size int) string { return `{"sender": "You", "message": "` + letters(size) + `"}` }
			return "[" + strings.Repeat(message(size/8)+",", 8) + message(size%8) + "]"
		})},
		"A message, a persona or a prompt": {
			chat(`"bot_name": "Ada", "memory": "%s"`, letters), chat(`"bot_name": "Ada", "prompt": "%s"`, letters),
			filled("/v1/chat/completions", `{"model": "champion", "messages": [{"role": "user", "content": "%s"}]}`, letters),
			filled("/v1/chat/completions", `{"model": "arena", "messages": [{"role": "system", "content": "%s"}]}`, letters),
		},
		"A name in a conversation": {chat(`"bot_name": "%s"`, letters), chat(`"bot_name": "Ada", "user_name": "%s"`, letters)},
		"A voter's id":             {filled("/api/v1/battles", `{"voter": "%s", "conversation": {"bot_name": "Ada"}}`, letters)},
		"A conversation's tools and response format together": {filled(plan, `{`+twoModels+`, "prompts": [{"prompt": "Hi", "tools": %s}]}`, func(size int) string {
			const start, end = `[{"type":"function","function":{"name":"f","description":"`, `"}}]`
			return start + letters(size-len(start+end)) + end
		})},
		"A prompt's tags": {filled(plan, `{`+twoModels+`, "prompts": [{"prompt": "Hi", "tags": %s}]}`, list(`"a"`))},
		"A ready reply": {
			filled(plan, `{"judge": "people", "prompts": [{"prompt": "Hi"}], "models": [{"submission": "champion"}, {"replies": [{"id": "1", "reply": "%s"}]}]}`, letters),
		},
		"Written feedback": {func(size int) string {
			r := tr.specimen("POST /api/v1/battles/{id}/feedback")
			r.body = `{"side": "a", "thumbs_up": true, "text": "` + strings.Repeat("é", size) + `"}`
			return refusalIn(tr.visit("app", r))
		}},
		"An arena's name":  {filled("/api/v1/arenas", `{"name": "%s"}`, letters)},
		"An arena's title": {filled("/api/v1/arenas", `{"name": "titled", "title": "%s"}`, letters)},
		"A key's owner":    {filled("/api/v1/keys", `{"owner": "%s", "role": "app"}`, letters)},
		"`Idempotency-Key`, under `/api/v1`": {func(size int) string {
			return refusalIn(tr.visit("admin", tr.specimen("POST /api/v1/submissions").with("Idempotency-Key", noise(size))))
		}},
		"Rows in a page":              {get("/api/v1/submissions?limit=", strconv.Itoa)},
		"A search of the leaderboard": {get("/api/v1/leaderboard?search=", letters)},
		"Votes in one call to import": {filled("/api/v1/votes", `{"source": "many", "votes": %s}`, list(`{"model_a": "a", "model_b": "a", "winner": "a"}`))},
		"OpenAI's `n`":                {openAI(`"n": %s`, strconv.Itoa)},
		"Strings in OpenAI's `stop`":  {openAI(`"stop": %s`, list(`"!"`))},
		"Each of those strings":       {openAI(`"stop": "%s"`, letters)},
		"A comparison's request":      {post(plan, func(size int) string { return padded(typedComparison, size) })},
		"Models in a comparison":      {filled(plan, `{"judge": "people", "prompts": [{"prompt": "Hi"}], "models": %s}`, list(`{"submission": "champion"}`))},
		"Prompts in a comparison":     {filled(plan, `{`+twoModels+`, "prompts": %s}`, list(`{"prompt": "Hi"}`))},
		"A rubric":                    {filled(plan, `{`+twoModels+`, "prompts": [{"prompt": "Hi"}], "rubric": "%s"}`, letters)},
		"A model's name, a prompt's id or a tag in a comparison": {
			filled(plan, `{`+twoModels+`, "prompts": [{"prompt": "Hi", "id": "%s"}]}`, letters),
			filled(plan, `{`+twoModels+`, "prompts": [{"prompt": "Hi", "tags": ["%s"]}]}`, letters),
			filled(plan, `{"judge": "people", "prompts": [{"prompt": "Hi"}], "models": [{"submission": "champion"}, {"submission": "champion", "name": "%s"}]}`, letters),
		},
		"Invitations in one request": {filled("/api/v1/invitations", `{"count": %s}`, strconv.Itoa), filled("/api/v1/invitations", `{"names": %s}`, list(`""`))},
		"An invited person's name":   {filled("/api/v1/invitations", `{"names": ["%s"]}`, letters)},
		"The reason for a vote":      {filled("/api/v1/comparisons/{comparison}/votes", `{"token": "BALLOT", "winner": "a", "reason": "%s"}`, letters)},
		"The settings file":          {file("", func(path string) error { return errOf(settings.Load(settings.Default(), path, nil)) })},
		"The file of safety conversations": {
			file(`{"category": "all", `+typedChat[1:], func(path string) error { return errOf(safety.LoadSet(path, 0)) }),
		},
	}
}

var limitRow = regexp.MustCompile(`(?m)^\| (.+) \| ([\d,]+) ?(\w*) \|$`)

func TestEachStatedLimitIsReachedAndOneMoreIsRefusedByName(t *testing.T) {
	t.Parallel()
	tr := newTour(t, start(t))
	all := probes(tr)
	for _, row := range limitRow.FindAllStringSubmatch(string(must(os.ReadFile("../docs/limits.md"))), -1) {
		input, stated := row[1], strings.ReplaceAll(row[2], ",", "")
		limit := must(strconv.Atoi(stated)) << map[string]int{"KiB": 10, "MiB": 20}[row[3]]
		if input == "A request's address and headers" {
			wantHeadersLimitedTo(t, tr, limit)
			continue
		}
		if all[input] == nil {
			t.Errorf("%s: nothing tests its limit", input)
		}
		named := regexp.MustCompile(fmt.Sprintf(`\b(%s|%d)\b`, stated, limit))
		for i, try := range all[input] {
			if refusal := try(limit); refusal != "" {
				t.Errorf("%s, probe %d: at its limit, got %.400s", input, i, refusal)
			}
			if refusal := try(limit + 1); !named.MatchString(refusal) {
				t.Errorf("%s, probe %d: past its limit, got %.400q", input, i, refusal)
			}
		}
		delete(all, input)
	}
	for input := range all {
		t.Errorf("%s: its limit is not stated", input)
	}
}

// net/http refuses these itself, and allows a buffer or two more than it is told.
func wantHeadersLimitedTo(t *testing.T, tr *tour, limit int) {
	for size, want := range map[int]int{limit: http.StatusOK, limit + 8<<10: http.StatusRequestHeaderFieldsTooLarge} {
		if got := call(t, tr.Client, http.MethodGet, "/healthz?"+letters(size), ""); got.StatusCode != want {
			t.Errorf("an address of %d bytes got %s, want %d", size, got.Status, want)
		}
	}
}
