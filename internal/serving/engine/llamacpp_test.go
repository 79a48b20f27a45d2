package engine_test

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/serving/fleet/process/processtest"
)

// watched puts a proxy before an engine, and counts the failures that a client's second try would hide.
// It adds fields, which is JSON that ends in a comma, to each completion request.
func watched(t *testing.T, address, fields string) (*engine.Client, *atomic.Int64) {
	failures := new(atomic.Int64)
	root, transport := dial(address)
	to, err := url.Parse(root)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(to)
			if r.In.URL.Path == "/v1/completions" {
				body, _ := io.ReadAll(r.In.Body)
				r.Out.Body = io.NopCloser(strings.NewReader("{" + fields + string(body[1:])))
				r.Out.ContentLength += int64(len(fields))
			}
		},
		ModifyResponse: func(resp *http.Response) error {
			if resp.StatusCode != http.StatusOK {
				failures.Add(1)
			}
			return nil
		},
	})
	t.Cleanup(proxy.Close)
	return engine.NewPool().Client(engine.Target{URL: proxy.URL, Dialect: engine.LlamaCpp}), failures
}

func TestMixedLoadNeverOverfillsLlamaServer(t *testing.T) {
	runtime := processtest.New(t, process.Config{})
	spec := fleet.Spec{ID: "small", Engine: engine.LlamaCpp, Weights: modeltest.TinyGGUF(t), Size: fleet.Size{Slots: 16, ContextTokens: 1024}}
	if err := runtime.Ensure(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	client, failures := watched(t, processtest.Await(t, runtime, spec.ID, fleet.Healthy).URL, "")
	base := request(t, client)

	var callers sync.WaitGroup
	for caller := range uint64(8) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(caller, 0))
			for range 10 {
				r := base
				r.N, r.MaxTokens = []int{1, 1, 1, 2, 8, 16}[random.IntN(6)], 1+random.IntN(12)
				r.Prompt = make([]int, 20+random.IntN(600))
				for i := range r.Prompt {
					r.Prompt[i] = 300 + random.IntN(500)
				}
				if _, err := client.Complete(t.Context(), r); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
	if n := failures.Load(); n > 0 {
		t.Errorf("the engine failed %d requests", n)
	}
}

// A model with a tied head and a high temperature draws from all of its tokens, stray bytes and special ones too.
func TestLlamaServerSurvivesAModelThatWritesAnyToken(t *testing.T) {
	client := engine.NewPool().Client(realEngine(t, modeltest.Llama{Tied: true}.Write(t)))
	r := request(t, client)
	r.N, r.MaxTokens, r.Sampling = 16, 64, engine.Sampling{Temperature: new(100.0), TopK: new(0)}.Or(recipe.Greedy())
	for range 5 {
		complete(t, client, r)
	}
}

func TestLlamaServerStopsAtASpecialTokenThatIsNotEOS(t *testing.T) {
	client, _ := watched(t, realEngine(t, modeltest.Tiny(t)).URL, `"logit_bias":[[1,1000]],`)
	r := request(t, client)
	if got := complete(t, client, r)[0]; !got.CutOff || got.Text != "" {
		t.Fatalf("the model does not write token 1, <|im_start|>, over and over: %+v", got)
	}
	r.StopWords = []string{"\n<|im_start|>user"}
	if got := complete(t, client, r)[0]; got.CutOff || got.Text != "" {
		t.Errorf("got %+v", got)
	}
}

func TestLlamaServersPassingFailuresAreTriedAgain(t *testing.T) {
	for said, tries := range map[string]int64{"Failed to parse input at pos 0": 3, "Invalid input batch.": 3, "Compute error.": 1} {
		server, client := fake(t, engine.LlamaCpp)
		var calls atomic.Int64
		server.SetReply(func(enginetest.Call) enginetest.Answer {
			calls.Add(1)
			return enginetest.Answer{Status: http.StatusInternalServerError, Message: said}
		})
		_, err := client.Complete(t.Context(), request(t, client))
		wantFault(t, err, fault.Unavailable, "engine_failed", said)
		if calls.Load() != tries {
			t.Errorf("%q was tried %d times, want %d", said, calls.Load(), tries)
		}
	}
}
