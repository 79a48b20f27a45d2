package main

import (
	"encoding/json"
	"net/http/httptest"
	"strconv"
	"testing"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"gauntlet/bench/rig"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/reply"
)

func TestOnlyTheAnswerToThisRequestPasses(t *testing.T) {
	right := []byte(`{"choices":[{"message":{"content":"` + rig.Reply + `42"}}]}`)
	for want, answers := range map[bool][]vegeta.Result{
		true:  {{URL: "#42", Body: right}},
		false: {{URL: "#43", Body: right}, {URL: "#42", Body: right, Error: "502 Bad Gateway"}, {URL: "#42", Body: []byte("{}")}},
	} {
		for _, answer := range answers {
			if err := check(&answer); (err == nil) != want {
				t.Errorf("%s, %s: got %v", answer.URL, answer.Body, err)
			}
		}
	}
}

func TestShortChatsFitAndLongOnesAreTruncated(t *testing.T) {
	server := httptest.NewServer(rig.Stub())
	defer server.Close()
	client := engine.NewPool().Client(engine.Target{URL: server.URL, Dialect: engine.VLLM})
	chatML, _ := prompt.LookupPreset("ChatML")
	for truncated, chats := range map[bool]workload{false: shortChats(), true: longChats()} {
		for i := range chats.bodies {
			var request struct{ Messages []prompt.ChatMessage }
			if err := json.Unmarshal(chats.body(int64(i)), &request); err != nil {
				t.Fatal(err)
			}
			c, _ := prompt.FromChat(request.Messages)
			params := recipe.GenerationParams{BestOf: 1, MaxInputTokens: window, MaxOutputTokens: 64}
			got, err := reply.Generate(t.Context(), client, reply.Request{Conversation: c, Formatter: chatML.Formatter, Params: params})
			if err != nil || got.Text != rig.Reply+strconv.Itoa(i) || (got.Dropped != prompt.Dropped{}) != truncated {
				t.Fatalf("chat %d: got %q (%v), less %+v", i, got.Text, err, got.Dropped)
			}
		}
	}
}
