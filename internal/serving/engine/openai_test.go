package engine_test

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/prompt"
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
