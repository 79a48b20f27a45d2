package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/serving/lease"
)

// nativeJourney is what an app may count on from any real engine, even with random weights.
func nativeJourney(t *testing.T, s *server, id submission.ID) {
	const sampled = greeting + `,"max_tokens":12,"temperature":1.5,"seed":`
	whole := chatWith(t, s.Client, id, sampled+"7")
	text, _, _, _ := firstChoice(whole)
	wantJSON(t, gjson.Get(whole.body, "[usage.completion_tokens,choices.0.finish_reason]").Raw, `[12,"length"]`)
	wantChoice(t, chatWith(t, s.Client, id, sampled+`7,"stream":true`), text, "", "", "length")
	if other, _, _, _ := firstChoice(chatWith(t, s.Client, id, sampled+"8")); other == text {
		t.Errorf("two seeds both gave %q", text)
	}

	const format = `,"max_tokens":100,"temperature":0,"response_format":{"type":"json_schema","json_schema":{"name":"city","schema":{"type":"string","enum":["Oslo"]}}}`
	for _, stream := range []string{"", `,"stream":true`} {
		got := chatWith(t, s.Client, id, greeting+format+stream)
		if city, _, _, _ := firstChoice(got); !strings.Contains(city, `"Oslo"`) {
			t.Errorf("under a schema, got %s", got.body)
		}
	}

	if got := chatWith(t, s.Client, id, longChat(400)+`,"max_tokens":4`); gjson.Get(got.body, "dropped.messages").Int() == 0 {
		t.Errorf("a chat longer than the context got %s", got.body)
	}
	want400(t, chatWith(t, s.Client, id, longRules(3000)), "context_length_exceeded")
	want400(t, chatWith(t, s.Client, id, askWeather), "unsupported") // its template has no place for them
}

func TestTheRealLlamaServerAppliesTheModelsOwnTemplate(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	id := s.await(s.submit(`{model_repo: test/tiny}`), lease.Deployed).SubmissionID
	nativeJourney(t, s, id)

	own := call(t, s.Client, http.MethodPost, fmt.Sprintf("/api/v1/submissions/%s/chat", id), "{"+greeting+"}", "Content-Type", "application/json")
	wantJSON(t, gjson.Get(own.body, "model_input").Raw, asJSON("<|im_start|>system\nYou are Ada.<|im_end|>\n<|im_start|>user\nHello!<|im_end|>\n<|im_start|>assistant\n"))
}

func TestTheRealOllamaAppliesTheModelsOwnTemplate(t *testing.T) {
	t.Parallel()
	s := start(t, hosted(settings.Endpoint{URL: startOllama(t, modeltest.TinyGGUF(t), "tiny") + "/v1", Model: "tiny"}))
	nativeJourney(t, s, s.await(s.submit(`{endpoint: hosted}`), lease.Deployed).SubmissionID)
}
