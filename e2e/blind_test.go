package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// lookalikes deploys contestants that differ in name, format, pace, sampling and count of
// tokens, and in whether they are cut off. The one thing that they share is their reply.
func lookalikes(t *testing.T, s *server) (all []*contestant, behave func()) {
	for i, recipe := range []string{
		`model_name: slow, formatter: ChatML, generation_params: {best_of: 2}`,
		`model_name: stopped, formatter: Llama3, generation_params: {best_of: 1, stopping_words: [" could"]}`,
		`model_name: spaced, formatter: Vicuna, generation_params: {best_of: 3, max_input_tokens: 512}`,
	} {
		c := newContestant(t, []string{"I", "I could go on", "  I "}[i])
		c.id = s.await(s.submit(fmt.Sprintf(`{endpoint: {url: %q}, %s}`, c.URL, recipe)), lease.Deployed).SubmissionID
		all = append(all, c)
	}
	behave = func() {
		all[1].behave()
		all[0].SetReply(func(enginetest.Call) enginetest.Answer {
			time.Sleep(5 * time.Millisecond)
			return enginetest.Answer{Texts: []string{all[0].text}}
		})
	}
	behave()
	return all, behave
}

var (
	// battleID has a time, and then only random bits.
	battleID = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}`)
	// incidental is what else changes from one answer to the next.
	incidental = regexp.MustCompile(`chatcmpl-[\w-]{59}|/chats/\w{26}|"created":\d+|Date:\[[^\]]*\]`)
)

// surfaces returns each way to ask for a battle. All are one app, and so its key can vote on any.
func surfaces(t *testing.T, app client.Client) map[string]func() answer {
	post := func(path, body string) func() answer {
		return func() answer { return call(t, app, http.MethodPost, path, body) }
	}
	const openAI = `{"model": "arena", "user": "v", "max_tokens": 32, ` + greeting
	b := browserOf(t, app.URL, app.Key)
	return map[string]func() answer{
		"the API":  post("/api/v1/battles", `{"voter": "v", "conversation": {"bot_name": "Ada"}}`),
		"OpenAI's": post("/v1/chat/completions", openAI+`}`),
		"a stream": post("/v1/chat/completions", openAI+`, "stream": true, "stream_options": {"include_usage": true}}`),
		"the console": func() answer {
			b.request(http.MethodPost, "/chats", fields("character", "wren", "message", "Hello!"))
			b.request(http.MethodGet, b.Request.URL.Path, "", "HX-Trigger", "poll") // the turn, without the list of chats
			return b.answer
		},
	}
}

// witness keeps all that a voter could see of some answers.
type witness struct {
	seen    map[string]bool
	battles []string
}

func (w *witness) see(a answer) {
	whole := fmt.Sprintln(a.Request.URL, a.Status, a.Header, a.Trailer, a.body)
	if id := battleID.FindString(whole); id != "" {
		w.battles = append(w.battles, id)
	}
	w.seen[battleID.ReplaceAllString(incidental.ReplaceAllString(whole, ""), "ID")] = true
}

// wantAlike checks that nothing tells the answers apart, and that they are of the kind that was meant.
func (w *witness) wantAlike(t *testing.T, what string, parts ...string) {
	t.Helper()
	seen := slices.Sorted(maps.Keys(w.seen))
	if len(seen) != 1 {
		t.Fatalf("%s can be told apart:\n%s", what, strings.Join(seen, "\n"))
	}
	wantInOrder(t, seen[0], parts...)
	wantNone(t, seen[0], enginetest.Model, "CUDA")
	clear(w.seen)
}

// Since the replies are the same, any difference between two answers is a clue to who gave them.
func TestNothingInABattleNamesAContestant(t *testing.T) {
	t.Parallel()
	s := start(t)
	all, behave := lookalikes(t, s)
	app, w := s.as("chat-app", account.App), &witness{seen: map[string]bool{}}
	ways := surfaces(t, app)
	for name, ask := range ways {
		for range 25 {
			w.see(ask())
		}
		w.wantAlike(t, "the battles of "+name, "200 OK")
	}
	battles := slices.Clone(w.battles)
	for _, id := range battles {
		w.see(call(t, app, http.MethodPost, "/api/v1/battles/"+id+"/feedback", `{"side": "a", "thumbs_up": true}`))
	}
	w.wantAlike(t, "the answers to feedback before a vote", "not_voted")
	w.battles = nil

	must(s.Deactivate(t.Context(), all[2].id))
	for name, ask := range ways {
		askWithout := func(failing ...*contestant) {
			for _, c := range failing {
				c.fail()
			}
			w.see(ask())
			behave()
			ask() // which ends their run of failures
		}
		askWithout(all[0])
		askWithout(all[1])
		w.wantAlike(t, "the lone replies of "+name, "200 OK")
		askWithout(all[0], all[1])
		w.wantAlike(t, "the failures of "+name, map[bool]string{true: "200 OK", false: "503"}[name == "the console"], "contestant could answer")
	}
	if len(battles) != 25*len(ways) || len(w.battles) > 0 {
		t.Fatalf("got %d battles, and %d more though a side failed", len(battles), len(w.battles))
	}

	left, right := map[submission.ID]int{}, map[submission.ID]int{}
	for _, id := range battles {
		sides := must(app.Vote(t.Context(), id, api.Vote{Winner: arena.Tie}))
		left[sides.A.SubmissionID]++
		right[sides.B.SubmissionID]++
	}
	for _, c := range all {
		// That is six standard deviations, which a fair coin passes once in 500 million runs.
		if l, r := left[c.id], right[c.id]; l+r == 0 || (l-r)*(l-r) > 36*(l+r) {
			t.Errorf("%s was on the left %d times, and on the right %d", c.id, l, r)
		}
	}
}
