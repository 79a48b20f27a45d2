package reply_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/reply"
)

// A damage sends something in place of a sound answer.
type damage func(w http.ResponseWriter, sound string)

// faulty is an engine that damages one of its answers.
type faulty struct {
	*httptest.Server
	dialect engine.Dialect

	mu     sync.Mutex
	picks  func(*http.Request) bool
	damage damage
}

func newFaulty(t *testing.T, dialect engine.Dialect) *faulty {
	f, sound := &faulty{dialect: dialect}, http.Handler(http.HandlerFunc(hostedModel))
	if dialect != engine.OpenAI {
		sound = enginetest.New(t, dialect)
	}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		sound.ServeHTTP(answer, r)
		w.WriteHeader(answer.Code)
		f.damageFor(r)(w, answer.Body.String())
	}))
	t.Cleanup(f.Close)
	return f
}

func hostedModel(w http.ResponseWriter, r *http.Request) {
	var request struct{ Stream bool }
	if _ = json.NewDecoder(r.Body).Decode(&request); request.Stream {
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", enginetest.DefaultText)
		fmt.Fprint(w, "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
		return
	}
	fmt.Fprintf(w, `{"choices":[{"message":{"content":%q},"finish_reason":"stop","logprobs":{"content":[{"logprob":-1}]}}]}`, enginetest.DefaultText)
}

func (f *faulty) damageFor(r *http.Request) damage {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.picks == nil || !f.picks(r) {
		return func(w http.ResponseWriter, sound string) { fmt.Fprint(w, sound) }
	}
	f.picks = nil
	return f.damage
}

// replyWithFault returns a new client, and what comes of its first reply if d is applied to the first request that picks chooses.
func (f *faulty) replyWithFault(t *testing.T, r reply.Request, picks func(*http.Request) bool, d damage) (*engine.Client, reply.Reply, error) {
	set := func(picks func(*http.Request) bool) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.picks, f.damage = picks, d
	}
	set(picks)
	defer set(nil)
	client := engine.NewPool().Client(engine.Target{URL: f.URL, Dialect: f.dialect, Model: enginetest.Model})
	got, err := reply.Generate(t.Context(), client, r)
	return client, got, err
}

func eachDialect(t *testing.T, test func(*testing.T, engine.Dialect)) {
	for _, dialect := range engine.Dialects {
		t.Run(string(dialect), func(t *testing.T) { test(t, dialect) })
	}
}

func at(path string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, path) }
}

func saying(text string) damage {
	return func(w http.ResponseWriter, _ string) { fmt.Fprint(w, text) }
}

func forEver(text string) damage {
	return func(w http.ResponseWriter, _ string) {
		for err := error(nil); err == nil; {
			fmt.Fprint(w, text)
			err = http.NewResponseController(w).Flush()
		}
	}
}

func firstHalf(w http.ResponseWriter, sound string) { fmt.Fprint(w, sound[:len(sound)/2]) }

func crash(w http.ResponseWriter, sound string) {
	firstHalf(w, sound)
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func TestAnEngineThatMisbehavesFailsOneReplyAndNoMore(t *testing.T) {
	const unreachable, bad, timeout = "engine_unreachable", "engine_bad_answer", "engine_timeout"
	const more = "data: {\"choices\":[{\"text\":\"on and \"}]}\n\n"
	tests := map[string]struct {
		path   string
		stream bool
		damage damage
		want   fault.Code
	}{
		"it crashes midway":       {"/completions", false, crash, unreachable},
		"half of its JSON":        {"/completions", false, firstHalf, bad},
		"no choices":              {"/completions", false, saying(`{"choices":[]}`), bad},
		"an endless body":         {"/completions", false, forEver(strings.Repeat(" ", 1<<20)), bad},
		"a body that trickles":    {"/completions", false, forEver(" "), timeout},
		"no tokens":               {"/tokenize", false, saying(`{}`), bad},
		"an empty list of tokens": {"/tokenize", false, saying(`{"tokens":[]}`), bad},
		"far too much text": {"/completions", false, func(w http.ResponseWriter, sound string) {
			fmt.Fprint(w, strings.ReplaceAll(sound, "there", strings.Repeat("on and ", 10_000)))
		}, bad},

		"it crashes in a stream":  {"/completions", true, crash, unreachable},
		"a stream cut short":      {"/completions", true, saying(more), bad},
		"an endless stream":       {"/completions", true, forEver(more), bad},
		"a stream of heartbeats":  {"/completions", true, forEver(": alive\n\n"), timeout},
		"a stream that loses one": {"/completions", true, func(w http.ResponseWriter, sound string) { fmt.Fprint(w, "data: {\"choi\n\n", sound) }, bad},
	}
	eachDialect(t, func(t *testing.T, dialect engine.Dialect) {
		for name, tt := range tests {
			if tt.path == "/tokenize" && dialect == engine.OpenAI {
				continue
			}
			r := request(1, 1)
			if tt.stream {
				r.OnText = func(string) {}
			}
			if tt.want == timeout {
				r.Timeout = 30 * time.Millisecond
			}
			// An engine of its own, or a request that timed out on its way could take the next case's damage.
			client, _, err := newFaulty(t, dialect).replyWithFault(t, r, at(tt.path), tt.damage)
			if !fault.Is(err, tt.want) {
				t.Errorf("%s: got %v, want %s", name, err, tt.want)
			}
			if next, err := reply.Generate(t.Context(), client, request(1, 1)); next.Text != enginetest.DefaultText {
				t.Errorf("%s: the next reply is %q, %v", name, next.Text, err)
			}
		}
	})
}

func TestAnEngineThatSendsRetryAfterGetsNoRequestMeanwhile(t *testing.T) {
	eachDialect(t, func(t *testing.T, dialect engine.Dialect) {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		defer server.Close()
		client := engine.NewPool().Client(engine.Target{URL: server.URL, Dialect: dialect, Model: enginetest.Model})
		for range 2 {
			if _, err := reply.Generate(t.Context(), client, request(1, 1)); !fault.Is(err, "engine_busy") || requests.Load() != 1 {
				t.Errorf("got %v after %d requests, want a refusal after one", err, requests.Load())
			}
		}
	})
}

var (
	jsonValue = regexp.MustCompile(`"[^"]*"|-?\d+(\.\d+)?|\[[^\[\]]*\]|\{[^{}]*\}`)
	oddValues = []string{
		"", "null", "0", "-1", "1e308", "-1e308", "1e999", "9223372036854775807", "NaN", "true", "[]", "[null]", "[[]]", "{}", "[{}]",
		`""`, `"\u0000"`, `"\ud800"`, "\"\xff\xfe\"", `"<|im_end|>"`, `"\n"`, "<html>",
	}
)

// anyDamage puts an odd value in the place of one in the answer.
func anyDamage(t *rapid.T) damage {
	place, odd := rapid.Float64Range(0, 0.999).Draw(t, "place"), rapid.SampledFrom(oddValues).Draw(t, "value")
	return func(w http.ResponseWriter, sound string) {
		from := int(place * float64(len(sound)))
		if span := jsonValue.FindStringIndex(sound[from:]); span != nil {
			sound = sound[:from+span[0]] + odd + sound[from+span[1]:]
		}
		fmt.Fprint(w, sound)
	}
}

func TestNoGarbageFromAnEngineGetsPastAReply(t *testing.T) {
	eachDialect(t, func(t *testing.T, dialect engine.Dialect) {
		f := newFaulty(t, dialect)
		rapid.Check(t, func(rt *rapid.T) {
			r, streamed := request(2, rapid.IntRange(1, 3).Draw(rt, "best_of")), ""
			if r.Count = true; rapid.Bool().Draw(rt, "stream") {
				r.OnText = func(text string) { streamed += text }
			}
			r.Conversation.ChatHistory[1].Message += "<|im_end|>"
			spared := 0
			if f.dialect != engine.OpenAI {
				spared = rapid.IntRange(0, 10).Draw(rt, "answers spared")
			}
			_, got, err := f.replyWithFault(t, r, func(r *http.Request) bool {
				spared--
				return spared < 0 || at("/completions")(r)
			}, anyDamage(rt))
			if err != nil {
				if fault.From(err).Kind == fault.Internal {
					rt.Fatalf("got %v, want a fault that says what the engine did", err)
				}
				return
			}
			unstorable := func(c reply.Candidate) bool { return !utf8.ValidString(c.Text) || strings.Contains(c.Text, "\x00") }
			if _, err := json.Marshal(got); err != nil || len(got.Candidates) != r.Params.BestOf || slices.ContainsFunc(got.Candidates, unstorable) ||
				got.Tokens < 0 || !strings.HasPrefix(got.Text, streamed) {
				rt.Fatalf("got %+v (%v), after streaming %q", got, err, streamed)
			}
		})
	})
}
