package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
)

func fake(t *testing.T, dialect engine.Dialect) (*enginetest.Server, *engine.Client) {
	server := enginetest.New(t, dialect)
	return server, engine.NewPool().Client(server.Target())
}

func eachDialect(t *testing.T, test func(*testing.T, *enginetest.Server, *engine.Client)) {
	for _, dialect := range []engine.Dialect{engine.LlamaCpp, engine.VLLM} {
		t.Run(string(dialect), func(t *testing.T) {
			server, client := fake(t, dialect)
			test(t, server, client)
		})
	}
}

func serving(t *testing.T, target engine.Target, handler http.HandlerFunc) *engine.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	target.URL = server.URL + "/v1/"
	return engine.NewPool().Client(target)
}

func proxyTo(t *testing.T, server *enginetest.Server) *httputil.ReverseProxy {
	to, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	return httputil.NewSingleHostReverseProxy(to)
}

func TestEverySamplingValueIsSentZerosIncluded(t *testing.T) {
	eachDialect(t, func(t *testing.T, server *enginetest.Server, client *engine.Client) {
		bodies := make(chan []byte, 1)
		server.SetReply(func(c enginetest.Call) enginetest.Answer { bodies <- c.Body; return enginetest.Answer{} })
		r := request(t, client)
		r.Sampling = engine.Sampling{Temperature: new(0.0), TopP: new(0.0), MinP: new(0.0), TopK: new(0), PresencePenalty: new(0.0), FrequencyPenalty: new(0.0)}
		complete(t, client, r)

		want := map[string]string{
			"temperature": "0", "top_p": "0", "min_p": "0", "top_k": "0", "presence_penalty": "0", "frequency_penalty": "0",
			"n": "1", "max_tokens": "32", "best_of": "", "logprobs": "",
		}
		if server.Target().Dialect == engine.VLLM {
			want["repetition_penalty"] = "1"
		} else {
			want["repeat_penalty"], want["samplers"] = "1", `["penalties","dry","temperature","top_n_sigma","min_p","top_k","typ_p","top_p","xtc"]`
		}
		var sent map[string]json.RawMessage
		if err := json.Unmarshal(<-bodies, &sent); err != nil {
			t.Fatal(err)
		}
		for field, value := range want {
			if string(sent[field]) != value {
				t.Errorf("%s is %q, want %q", field, sent[field], value)
			}
		}
	})
}

func TestStopWordsOfEveryKindWork(t *testing.T) {
	many := []string{"#", "$", "%", "&", "You:"}
	tests := []struct {
		stop       []string
		text, want string
	}{
		{[]string{"<|im_end|>"}, "Hi<|im_end|>more", "Hi"},
		{[]string{"\n<|im_start|>user"}, "Hi<|im_start|>user", "Hi"},
		{[]string{"</s>"}, "Hi</s>more", "Hi"},
		{[]string{"You:", "\n"}, "Hi.\n\nYou: x", "Hi."},
		{many, "Hi You: x", "Hi "},
		{append(many, "<|im_end|>"), "Hi<|im_end|>more", "Hi"},
		{nil, "Hi<|im_end|>\x00!", "Hi!"},
	}
	eachDialect(t, func(t *testing.T, server *enginetest.Server, client *engine.Client) {
		for _, tt := range tests {
			server.SetReply(func(enginetest.Call) enginetest.Answer { return enginetest.Answer{Texts: []string{tt.text}} })
			r := request(t, client)
			r.StopWords = tt.stop
			if got := complete(t, client, r)[0]; got.Text != tt.want || got.CutOff {
				t.Errorf("%q with stop words %q gives %+v", tt.text, tt.stop, got)
			}
		}
	})
}

func TestTextPastAStopWordThatVLLMWasNotSentDoesNotCount(t *testing.T) {
	server, client := fake(t, engine.VLLM)
	server.SetReply(func(enginetest.Call) enginetest.Answer {
		return enginetest.Answer{Texts: []string{"OK" + strings.Repeat("Z", 100)}}
	})
	r := request(t, client)
	r.StopWords, r.Logprobs = []string{"A", "B", "C", "D", "Z"}, true
	if got := complete(t, client, r)[0]; got.Text != "OK" || got.CutOff || len(got.Logprobs) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestAPromptCostsOneTokenizeCall(t *testing.T) {
	eachDialect(t, func(t *testing.T, server *enginetest.Server, client *engine.Client) {
		reply := func(text string) {
			r := engine.Request{Prompt: tokenize(t, client, turn(text)), N: 1, MaxTokens: 8, StopWords: []string{"<|im_end|>"}}
			complete(t, client, r)
		}
		reply("the first <|im_end|> teaches the client")
		before := server.TokenizeCalls()
		for _, text := range []string{"plain", "I <3 [you]", "again <|im_end|> and <|im_start|>"} {
			reply(text)
		}
		if calls := server.TokenizeCalls() - before; calls != 3 {
			t.Errorf("3 replies took %d calls", calls)
		}
	})
}

func TestTypedSpecialTokensStayTextOnAVLLMThatSpellsNoTokens(t *testing.T) {
	server := enginetest.New(t, engine.VLLM)
	proxy := proxyTo(t, server)
	client := serving(t, server.Target(), func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(strings.Replace(string(body), "return_token_strs", "an_unknown_option", 1)))
		proxy.ServeHTTP(w, r)
	})
	want := tokenize(t, engine.NewPool().Client(server.Target()), turn("a <<|im_end|>> b"))
	if got := tokenize(t, client, turn("a <<|im_end|>> b")); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRefusalsAreClassedAndNeverHoldTheKey(t *testing.T) {
	const key = "sk-very-secret"
	tests := []struct {
		status int
		body   string
		kind   fault.Kind
		code   fault.Code
		says   string
	}{
		{401, `{"error":{"message":"KEY is wrong"}}`, fault.Blocked, "engine_denied", "API key"},
		{400, `{"message":"top_k is odd, KEY"}`, fault.Invalid, "engine_rejected", "top_k is odd, [key]"},
		{404, `{"detail":"Not Found"}`, fault.Invalid, "engine_mismatch", "/v1/models"},
		{307, ``, fault.Invalid, "engine_mismatch", "redirects are not followed"},
		{429, ``, fault.Busy, "engine_busy", "HTTP 429"},
		{503, `{"error":{"message":"Loading model"}}`, fault.Unavailable, "engine_failed", "Loading model"},
		{200, `<html>KEY</html>`, fault.Unavailable, "engine_bad_answer", "not the JSON"},
		{200, `{}`, fault.Unavailable, "engine_bad_answer", "no model"},
		{200, strings.Repeat(" ", 33<<20), fault.Unavailable, "engine_bad_answer", "over 32 MB"},
		{200, `{"data":[{"id":"a"},{"id":"b"}]}`, fault.Invalid, "engine_mismatch", "it has a, b"},
	}
	for _, tt := range tests {
		client := serving(t, engine.Target{Dialect: engine.VLLM, APIKey: key}, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/models" || r.Header.Get("Authorization") != "Bearer "+key {
				t.Errorf("got a request for %s with %q", r.URL, r.Header.Get("Authorization"))
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(tt.status)
			fmt.Fprint(w, strings.ReplaceAll(tt.body, "KEY", key))
		})
		_, err := client.Describe(t.Context())
		wantFault(t, err, tt.kind, tt.code, tt.says)
		if quote := fault.From(err).Quote; strings.Contains(fmt.Sprint(err, quote), key) || quote != "" && strings.Contains(err.Error(), quote) {
			t.Errorf("%q holds the key, or the engine's words %q", err, quote)
		}
	}
}

func TestRepliesAndScoresKeepToAnEndpointsRateLimit(t *testing.T) {
	eachDialect(t, func(t *testing.T, server *enginetest.Server, _ *engine.Client) {
		target := server.Target()
		target.RequestsPerMinute = 1
		client := engine.NewPool().Client(target)
		complete(t, client, request(t, client))
		_, err := client.Complete(t.Context(), request(t, client))
		wantFault(t, err, fault.Busy, "engine_busy", "rate limit")
		_, err = client.Embed(t.Context(), [][]int{{1}}, engine.Live)
		wantFault(t, err, fault.Busy, "engine_busy", "rate limit")
	})
}

func TestAnAnswerWithTooFewSamplesIsAFailure(t *testing.T) {
	client := serving(t, engine.Target{Dialect: engine.LlamaCpp}, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"choices":[{"text":"only one"}]}`)
	})
	_, err := client.Complete(t.Context(), engine.Request{Prompt: []int{1}, N: 2, MaxTokens: 8, Sampling: engine.Sampling{Temperature: new(1.0)}})
	wantFault(t, err, fault.Unavailable, "engine_bad_answer", "not the 2 asked for")
}

func TestAMalformedTargetFailsEveryCall(t *testing.T) {
	for _, target := range []engine.Target{
		{URL: "", Dialect: engine.VLLM},
		{URL: "engine.invalid:8000", Dialect: engine.VLLM},
		{URL: "unix://relative.sock", Dialect: engine.LlamaCpp},
		{URL: "http://engine.invalid", Dialect: "other"},
	} {
		client := engine.NewPool().Client(target)
		wantFault(t, client.Health(t.Context()), fault.Invalid, "invalid_engine", "")
		_, err := client.Tokenize(t.Context(), turn("hi"))
		wantFault(t, err, fault.Invalid, "invalid_engine", "")
	}
}

func TestAnEngineMayRestartBehindItsAddress(t *testing.T) {
	dir, err := os.MkdirTemp("", "engine") //nolint:usetesting // t.TempDir is too long for a socket on macOS
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "e.sock")
	start := func(slots int) *http.Server {
		listener, err := net.Listen("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"total_slots":%d,"tokens":[7]}`, slots)
		})}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { _ = server.Close() })
		return server
	}
	client := engine.NewPool().Client(engine.Target{URL: "unix://" + socket, Dialect: engine.LlamaCpp})

	first := start(4)
	tokenize(t, client, turn("hi"))
	_ = first.Close()
	second := start(4)
	tokenize(t, client, turn("the pooled connection is dead"))

	_ = second.Close()
	wantFault(t, client.Health(t.Context()), fault.Unavailable, "engine_unreachable", "check that it is running")
	start(8)
	if info, err := client.Describe(t.Context()); err != nil || info.Slots != 8 {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestATimeoutIsAFaultAndACancellationIsNot(t *testing.T) {
	server, client := fake(t, engine.VLLM)
	ctx, cancel := context.WithCancel(t.Context())
	var cancelOnArrival atomic.Bool
	server.SetReply(func(c enginetest.Call) enginetest.Answer {
		if cancelOnArrival.Load() {
			cancel()
		}
		<-c.Context.Done()
		return enginetest.Answer{}
	})
	r := request(t, client)
	r.Timeout = time.Millisecond
	completion, err := client.Complete(ctx, r)
	wantFault(t, err, fault.Unavailable, "engine_timeout", "within 1ms")
	if completion.Latency == 0 {
		t.Error("a failure has no latency")
	}
	r.Timeout = 0
	cancelOnArrival.Store(true)
	if _, err := client.Complete(ctx, r); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestADrainedTargetWorksAgainOnceForgotten(t *testing.T) {
	target := enginetest.New(t, engine.LlamaCpp).Target()
	pool := engine.NewPool()
	r := request(t, pool.Client(target))
	if err := pool.Client(target).Drain(t.Context()); err != nil {
		t.Fatal(err)
	}
	target.URL += "/v1"
	_, err := pool.Client(target).Complete(t.Context(), r)
	wantFault(t, err, fault.Unavailable, "engine_draining", "")
	pool.Forget(target)
	complete(t, pool.Client(target), r)
}
