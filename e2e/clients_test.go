package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
)

// A recorded is a request that a real chat client sent, with its long prompts and its list of tools shortened.
type recorded struct {
	Chat, Action string
	Headers      map[string]string
	Request      json.RawMessage
	Reply        string // what the model said
	Ends         string // "error", "stopped" by the user, or a finish_reason other than stop
	Wins         string // the earlier reply that this request is a vote for
}

// playback makes every contestant give the recorded reply, and notes who was asked.
type playback struct {
	mu     sync.Mutex
	step   recorded
	author map[string]int // by reply
}

func (p *playback) expect(step recorded) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step = step
}

func (p *playback) authorOf(reply string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.author[reply]
}

func (p *playback) contestant(i int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		streamed := gjson.GetBytes(must(io.ReadAll(r.Body)), "stream").Bool()
		p.mu.Lock()
		step := p.step
		p.author[step.Reply] = i
		p.mu.Unlock()
		text, finish := asJSON(step.Reply), cmp.Or(step.Ends, "stop")
		switch {
		case step.Ends == "error":
			http.Error(w, "out of memory", http.StatusInternalServerError)
		case step.Ends == "stopped":
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s}}]}`+"\n\n", text)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case streamed:
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s},"finish_reason":%q}]}`+"\n\ndata: [DONE]\n\n", text, finish)
		default:
			fmt.Fprintf(w, `{"choices":[{"message":{"content":%s},"finish_reason":%q}]}`, text, finish)
		}
	}
}

// send sends the request again, and checks that the client gets the reply.
func (step recorded) send(t *testing.T, app client.Client) {
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, app.URL+"/v1/chat/completions", strings.NewReader(string(step.Request))))
	req.Header.Set("Authorization", "Bearer "+app.Key)
	for name, value := range step.Headers {
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if step.Ends == "stopped" {
		return
	}
	got := answer{resp, string(must(io.ReadAll(resp.Body)))}
	if text, _, _, _ := firstChoice(got); strings.TrimSpace(text) != strings.TrimSpace(step.Reply) {
		t.Fatalf("%s, %s: got %s, want %q", step.Chat, step.Action, got.body, step.Reply)
	}
}

func TestRealChatClientsCastTheVotesThatTheirUsersMeant(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sillytavern", "open-webui"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, p := start(t, endlessTrials), &playback{step: recorded{Reply: "Hello."}, author: map[string]int{}}
			var ids [2]submission.ID
			for i := range ids {
				endpoint := httptest.NewServer(p.contestant(i))
				t.Cleanup(endpoint.Close)
				ids[i] = s.submit(fmt.Sprintf(`{endpoint: {url: %q, dialect: openai, model: m}}`, endpoint.URL))
				s.await(ids[i], lease.Deployed)
			}
			app := s.as(name, account.App)
			var wins [2]int64
			for line := range strings.Lines(string(must(os.ReadFile("testdata/clients/" + name + ".jsonl")))) {
				var step recorded
				must(0, json.Unmarshal([]byte(line), &step))
				p.expect(step)
				step.send(t, app)
				if step.Wins != "" {
					wins[p.authorOf(step.Wins)]++
				}
				if got := s.record(ids[0]); got.NumWins != wins[0] || got.NumBattles != wins[0]+wins[1] {
					t.Fatalf("%s, %s for %q: the first model has %d wins in %d votes, want the score %v", step.Chat, step.Action, step.Reply, got.NumWins, got.NumBattles, wins)
				}
			}
			if wins[0]+wins[1] == 0 {
				t.Error("the recording has no vote")
			}
		})
	}
}

func TestToolsThatAChatClientOnlyOffersShutOutNoChampion(t *testing.T) {
	t.Parallel()
	presets, small := start(t), start(t)
	presets.deploy("No tools.")
	small.deployAssistant(engine.VLLM, "No tools.", "generation_params: {max_input_tokens: 256}")
	many := strings.Replace(askWeather, "Oslo", strings.Repeat("Oslo ", 300), 1)
	for s, request := range map[*server]string{presets: askWeather, small: many} {
		got := chatWith(t, s.Client, "arena:swipe", request)
		if text, _, _, _ := firstChoice(got); text != "No tools." || got.Header.Get("Gauntlet-Ignored-Parameters") != "tools" {
			t.Errorf("got %s", got.body)
		}
	}
	want400(t, chatWith(t, presets.Client, "arena:swipe", askWeather+`,"tool_choice":"required"`), "unsupported")
	want400(t, chatWith(t, presets.Client, "arena", askWeather+`,"n":1`), "unsupported")
	wantInOrder(t, chatWith(t, small.Client, "arena:swipe", askWeather).body, "tool_calls")
}
