package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/serving/lease"
)

func hosted(e settings.Endpoint) option {
	e.Dialect = "openai"
	return func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"hosted": e} }
}

func TestAHostedModelGetsMessagesItsKeyAndItsRest(t *testing.T) {
	t.Setenv("PROVIDER_KEY", "sk-secret")
	var mu sync.Mutex
	var last string
	var limitedUntil time.Time
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		mu.Lock()
		defer mu.Unlock()
		switch {
		case r.URL.Path != "/v1beta/openai/chat/completions" || r.Header.Get("Authorization") != "Bearer sk-secret" || time.Now().Before(limitedUntil):
			t.Errorf("got %s %s, with %s of its rest to go", r.Method, r.URL, time.Until(limitedUntil))
		case gjson.Get(body, "max_tokens").Exists():
			http.Error(w, `{"error":{"message":"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}`, http.StatusBadRequest)
		case limitedUntil.IsZero():
			limitedUntil = time.Now().Add(time.Second)
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			last = body
			fmt.Fprint(w, `{"choices":[{"message":{"content":"Two\nlines."},"finish_reason":"stop"}]}`)
		}
	}))
	defer provider.Close()
	s := start(t, hosted(settings.Endpoint{URL: provider.URL + "/v1beta/openai/", Model: "big", APIKeyEnv: "PROVIDER_KEY"}))
	id := s.await(s.submit(`{endpoint: hosted, defaults: chaiverse, generation_params: {max_input_tokens: 64, top_k: 5}}`), lease.Deployed).SubmissionID
	wantInOrder(t, s.log(id), "top_k and min_p have no effect", "OpenAIUploader", "0 failed requests")
	several := s.await(s.submit(`{endpoint: hosted, generation_params: {best_of: 2}}`), lease.Deployed).SubmissionID
	wantInOrder(t, s.log(several), "the engine gives no log-probabilities")
	wantNone(t, s.log(id), "log-probabilities")

	long := hello
	long.Memory, long.ChatHistory = "{{char}} is a pilot.", append([]prompt.Message{{Sender: "You", Message: strings.Repeat("old ", 100)}, {Sender: "Ada", Message: "Aye."}}, hello.ChatHistory...)
	if got := must(s.Chat(t.Context(), id, long)); got.ModelOutput != "Two\nlines." || got.PromptTokens > 64 {
		t.Errorf("got %+v", got)
	}
	mu.Lock()
	defer mu.Unlock()
	wantInOrder(t, last, `"model":"big"`, `"system"`, "Ada is a pilot.", `"assistant","content":"Aye."`, `"user","content":"Hello!"`)
	wantNone(t, last+s.log(id), "old old", `"top_k"`, "sk-secret")
}

func TestLlamaServersOwnChatRouteServesAsAHostedModel(t *testing.T) {
	t.Parallel()
	s := start(t, hosted(settings.Endpoint{URL: processtest.Start(t, modeltest.TinyGGUF(t)), Model: "tiny", RequestsPerMinute: 6000}))
	id := s.await(s.submit(`{endpoint: hosted, generation_params: {max_input_tokens: 128, max_output_tokens: 8}}`), lease.Deployed).SubmissionID
	if got := streamed(t, s.Client, `"model":"`+string(id)+`"`, func() {}); got.parts == 0 || got.tokens != 8 || !got.done {
		t.Errorf("got %+v", got)
	}
}
