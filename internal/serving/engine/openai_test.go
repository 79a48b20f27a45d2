package engine_test

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

func TestAHostedModelThatRefusesStopWordsStillEndsAtThem(t *testing.T) {
	var requests atomic.Int32
	client := serving(t, engine.Target{Dialect: engine.OpenAI, Model: "m"}, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch body, _ := io.ReadAll(r.Body); {
		case gjson.GetBytes(body, "max_tokens").Exists():
			http.Error(w, `{"error":{"message":"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}`, http.StatusBadRequest)
		case gjson.GetBytes(body, "stop").Exists():
			http.Error(w, `{"error":{"message":"Unsupported parameter: 'stop' is not supported with this model."}}`, http.StatusBadRequest)
		default:
			fmt.Fprint(w, `{"choices":[{"message":{"content":"Hi.\nYou: and on"},"finish_reason":"stop"}]}`)
		}
	})
	for _, asked := range []int32{3, 1} {
		got, err := client.Complete(t.Context(), engine.Request{
			Messages: []prompt.ChatMessage{{Role: "user", Content: "Hello"}}, N: 1, MaxTokens: 8, StopWords: []string{"\n"},
		})
		if made := requests.Swap(0); err != nil || got.Samples[0].Text != "Hi." || made != asked {
			t.Errorf("got %+v and %v after %d requests, want Hi. after %d", got, err, made, asked)
		}
	}
}

func TestAHostedModelIsAskedWithoutWhatItRefusesUnlessThatChangesTheSampling(t *testing.T) {
	refusals := map[string]string{ // each in another provider's shape
		"top_p":       `{"error":{"message":"temperature and top_p cannot both be specified for this model."}}`,
		"logprobs":    `[{"error":{"code":400,"message":"Unknown name \"logprobs\": Cannot find field."}}]`,
		"stop":        `{"code":"Client specified an invalid argument","error":"Argument not supported on this model: stop"}`,
		"temperature": `{"message":{"detail":[{"loc":["body","temperature"],"msg":"Extra inputs are not permitted"}]}}`,
		"stream":      `{"error":{"message":"Your organization must be verified to stream this model."}}`,
	}
	client := serving(t, engine.Target{Dialect: engine.OpenAI, Model: "m"}, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, name := range []string{"top_p", "logprobs", "stop", "temperature", "stream"} {
			if gjson.GetBytes(body, name).Exists() {
				http.Error(w, refusals[name], http.StatusBadRequest)
				return
			}
		}
		fmt.Fprint(w, `{"choices":[{"message":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]},{"type":"text","text":"Hi."}]},"finish_reason":"stop"}]}`)
	})
	r := asked("Hello")
	r.N, r.Logprobs, r.StopWords, r.Sampling = 2, true, []string{"\n"}, engine.Sampling{Temperature: new(1.0), TopP: new(1.0)}
	if got, _ := chat(t, client, r); got.Text != "Hi." || got.Thinking != "Hm." {
		t.Errorf("got %+v", got)
	}
	r.Sampling.Temperature = new(0.7)
	_, err := client.Complete(t.Context(), r)
	wantFault(t, err, fault.Invalid, "engine_rejected", "temperature")
}

func TestStreamedToolCallsWithoutIndexesOrIDsStayApart(t *testing.T) {
	client := serving(t, engine.Target{Dialect: engine.OpenAI, Model: "m"}, func(w http.ResponseWriter, _ *http.Request) {
		for _, function := range []string{`"name":"a","arguments":"{"`, `"arguments":"}"`, `"name":"b","arguments":"{}"`} {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"tool_calls":[{"function":{%s}}]},"finish_reason":"stop"}]}`+"\n\n", function)
		}
	})
	got, _ := chat(t, client, asked("Hello"))
	if calls := got.ToolCalls; len(calls) != 2 || calls[0].Function.Arguments != "{}" || calls[1].Function.Name != "b" || calls[0].ID == calls[1].ID {
		t.Errorf("got %+v", calls)
	}
}
