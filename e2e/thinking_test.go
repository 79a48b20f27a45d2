package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
)

// submitStreaming submits a hosted model that answers each request with these deltas, or with their text in one piece. fields are added to its recipe.
func (r remote) submitStreaming(fields string, answer func(request gjson.Result) (deltas []string, finish string)) submission.ID {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		request := gjson.ParseBytes(must(io.ReadAll(req.Body)))
		deltas, finish := answer(request)
		if !request.Get("stream").Bool() {
			content, thinking := "", ""
			for _, delta := range deltas {
				content, thinking = content+gjson.Get(delta, "content").Str, thinking+gjson.Get(delta, "reasoning_content").Str
			}
			fmt.Fprintf(w, `{"choices":[{"message":{"content":%q,"reasoning_content":%q},"finish_reason":%q}]}`, content, thinking, finish)
			return
		}
		for _, delta := range deltas {
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s}]}\n\n", delta)
		}
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":%q}]}\n\n", finish)
	}))
	r.t.Cleanup(server.Close)
	return r.submit(fmt.Sprintf(`{endpoint: {url: %q, model: m, dialect: openai}, %s}`, server.URL, fields))
}

func TestAChecksRoomForThinkingIsLimited(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, c := range []struct {
		thinks int64
		fields string
		want   lease.Status
	}{
		{300, "", lease.Deployed},
		{3000, "", lease.Deployed},
		{20_000, "", lease.Failed},
		{300, "generation_params: {max_output_tokens: 200}", lease.Failed},
		{20_000, "generation_params: {max_output_tokens: 30000}", lease.Deployed},
	} {
		id := s.submitStreaming(c.fields, func(request gjson.Result) ([]string, string) {
			limit := request.Get("max_tokens").Int()
			if limit == 0 {
				t.Errorf("a check sent no limit: %.300s", request.Raw)
			}
			if limit < c.thinks {
				return []string{`{"reasoning_content":"First"}`}, "length"
			}
			return []string{`{"reasoning_content":"First, who asks?"}`, `{"content":"Good evening."}`}, "stop"
		})
		if s.await(id, c.want); c.want == lease.Failed {
			wantInOrder(t, s.log(id), "reasoning used up max_output_tokens")
		}
	}
}

func TestThinkingThatAHostedTemplateOpensIsNeverText(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.submitStreaming("", func(request gjson.Result) ([]string, string) {
		switch limit := request.Get("max_tokens").Int(); {
		case limit > 0 && limit < 300:
			return []string{`{"content":"Hm, "}`}, "length"
		case request.Get("response_format.type").Str == "json_object":
			return []string{`{"content":"{\"tag\":"}`, `{"content":"\"a</think>\"}"}`}, "stop"
		case request.Get("reasoning_effort").Str == "none":
			return []string{`{"content":"Ye"}`}, "length"
		}
		return []string{`{"content":"Hm, "}`, `{"content":"so.\n</think>\n\n"}`, `{"content":"Yes."}`}, "stop"
	})
	s.await(id, lease.Deployed)
	s.restart()
	const streamed = greeting + `,"stream":true`
	want400(t, chatWith(t, s.Client, id, greeting+`,"max_tokens":5`), "thinking_used_limit")
	s.restart()
	wantChoice(t, chatWith(t, s.Client, id, streamed), "Yes.", "Hm, so.", "", "stop")
	wantChoice(t, chatWith(t, s.Client, id, streamed+`,"response_format":{"type":"json_object"}`), `{"tag":"a</think>"}`, "", "", "stop")
	wantChoice(t, chatWith(t, s.Client, id, streamed+`,"reasoning_effort":"none"`), "Ye", "", "", "length")
	wantChoice(t, chatWith(t, s.Client, id, streamed+`,"response_format":{"type":"json_schema","json_schema":{"name":"n"}}`), "Yes.", "Hm, so.", "", "stop")
}

func TestACustomToolsStreamedInputArrivesWhole(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.submitStreaming("", func(request gjson.Result) ([]string, string) {
		if request.Get("tools.0.type").Str != "custom" {
			return []string{`{"content":"Hi."}`}, "stop"
		}
		return []string{
			`{"tool_calls":[{"index":0,"id":"c1","type":"custom","custom":{"name":"sql","input":""}}]}`,
			`{"tool_calls":[{"index":0,"custom":{"input":"select "}}]}`, `{"tool_calls":[{"index":0,"custom":{"input":"1"}}]}`,
		}, "tool_calls"
	})
	s.await(id, lease.Deployed)
	got := chatWith(t, s.Client, id, greeting+`,"stream":true,"tools":[{"type":"custom","custom":{"name":"sql"}}]`)
	wantJSON(t, gjson.Get(strings.TrimPrefix(got.body, "data: "), "choices.0.delta.tool_calls").Raw, `[{"index":0,"id":"c1","type":"custom","custom":{"name":"sql","input":"select 1"}}]`)
}

func TestAnIntegerIsTakenHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	s := start(t)
	a := s.deployAssistant(engine.OpenAI, "Oslo", "")
	wantChoice(t, chatWith(t, s.Client, a.id, greeting+`,"n":1.0,"max_tokens":1e3,"seed":9223372036854776000`), "Oslo", thought, "", "stop")
	if got := a.got("[max_tokens,seed]"); got != "[1000,9223372036854775807]" {
		t.Errorf("the model got %s", got)
	}
	want400(t, chatWith(t, s.Client, a.id, greeting+`,"max_tokens":1.5`), "invalid_parameter")
}

func TestPublicFeedbackHasAReplysToolCallsAndNoThinking(t *testing.T) {
	t.Parallel()
	s := start(t)
	id, app := s.deployAssistant(engine.OpenAI, "Oslo", "").id, s.as("app", account.App)
	s.deployAssistant(engine.OpenAI, "Rome", "")
	for _, public := range []bool{false, true} {
		got := chatWith(t, app, "arena", askWeather+`,"user":"ann"`).body
		battleID, side := gjson.Get(got, "battle_id").Str, arena.WinnerB
		if strings.Contains(gjson.Get(got, "choices.0").Raw, "Oslo") {
			side = arena.WinnerA
		}
		decoded[any](t, call(t, app, http.MethodPost, "/api/v1/battles/"+battleID+"/vote", `{"winner":"a"}`))
		decoded[any](t, sendFeedback(t, app, battleID, side, battle.Opinion{Public: public}))
		for _, path := range []string{"/api/v1/submissions/%s/feedback", "/chaiverse/feedback/%s"} {
			read := call(t, s.Client, http.MethodGet, fmt.Sprintf(path, id), "").body
			if wantNone(t, read, thought); strings.Contains(read, `{\"city\":\"Oslo\"}`) != public {
				t.Errorf("with public %v, %s is %s", public, path, read)
			}
		}
	}
}
