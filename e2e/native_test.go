package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

const (
	weather    = `[{"type":"function","function":{"name":"weather","parameters":{"type":"object","properties":{"city":{"type":"string","enum":["Oslo"]}},"required":["city"]}}}]`
	askWeather = `"messages":[{"role":"user","content":"Rain?"}],"tools":` + weather
	thought    = "Let me see."
)

// assistant is a model behind a chat route. It thinks, and then says its text or, if there are tools, calls one with it.
type assistant struct {
	id     submission.ID
	text   string
	finish atomic.Value // its finish_reason, if that is not the usual one
	last   atomic.Value // the latest request
}

func (a *assistant) got(path string) string { return gjson.Get(a.last.Load().(string), path).Raw }

func (a *assistant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := gjson.ParseBytes(must(io.ReadAll(r.Body)))
	a.last.Store(request.Raw)
	said, finish := fmt.Sprintf(`"content":%q`, a.text), "stop"
	if request.Get("tools").Exists() && request.Get("messages.@reverse.0.role").Str != "tool" {
		said, finish = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"toolu_1","type":"function","function":{"name":"weather","arguments":%q}}]`, `{"city":"`+a.text+`"}`), "tool_calls"
	}
	if other, is := a.finish.Load().(string); is {
		finish = other
	}
	const usage = `"usage":{"prompt_tokens":9,"completion_tokens":5}`
	if !request.Get("stream").Bool() {
		fmt.Fprintf(w, `{"choices":[{"message":{"reasoning_content":%q,%s},"finish_reason":%q}],%s}`, thought, said, finish, usage)
		return
	}
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"reasoning_content\":%q}}]}\n\ndata: {\"choices\":[{\"delta\":{%s}}]}\n\n", thought, said)
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":%q}],%s}\n\ndata: [DONE]\n\n", finish, usage)
}

// deployAssistant deploys an endpoint with its own template. fields are added to its recipe.
func (r remote) deployAssistant(dialect engine.Dialect, text, fields string) *assistant {
	a, routes := &assistant{text: text}, http.NewServeMux()
	routes.Handle("POST /v1/chat/completions", a)
	if dialect != engine.OpenAI {
		routes.Handle("/", enginetest.New(r.t, dialect))
	}
	server := httptest.NewServer(routes)
	r.t.Cleanup(server.Close)
	a.id = r.submit(fmt.Sprintf(`{endpoint: {url: %q, model: %s, dialect: %s}, %s}`, server.URL, enginetest.Model, dialect, fields))
	r.await(a.id, lease.Deployed)
	return a
}

func chatWith(t *testing.T, c client.Client, model submission.ID, fields string, headers ...string) answer {
	return call(t, c, http.MethodPost, "/v1/chat/completions", fmt.Sprintf(`{"model":%q,%s}`, model, fields), headers...)
}

// firstChoice puts an answer's first choice together as a client would, streamed or not.
func firstChoice(a answer) (content, thinking, calls, finish string) {
	for line := range strings.Lines(a.body) {
		choice := gjson.Get(strings.TrimPrefix(line, "data: "), "choices.0")
		m := gjson.Parse(cmp.Or(choice.Get("message").Raw, choice.Get("delta").Raw))
		content, thinking, finish = content+m.Get("content").Str, thinking+m.Get("reasoning_content").Str, finish+choice.Get("finish_reason").Str
		for _, c := range m.Get("tool_calls").Array() {
			calls += c.Get("function.name").Str + c.Get("function.arguments").Str
		}
	}
	return content, thinking, calls, finish
}

func wantChoice(t *testing.T, a answer, want ...string) {
	t.Helper()
	if content, thinking, calls, finish := firstChoice(a); asJSON([]string{content, thinking, calls, finish}) != asJSON(want) {
		t.Errorf("got %s, want %q", a.body, want)
	}
}

func want400(t *testing.T, a answer, code string) {
	t.Helper()
	if e := gjson.Get(a.body, "error"); a.StatusCode != http.StatusBadRequest || e.Get("code").Str != code || e.Get("type").Str != "invalid_request_error" {
		t.Errorf("got %d %.300s, want %s", a.StatusCode, a.body, code)
	}
}

func wantJSON(t *testing.T, got, want string) {
	t.Helper()
	if asJSON(gjson.Parse(got).Value()) != asJSON(gjson.Parse(want).Value()) || !json.Valid([]byte(want)) {
		t.Errorf("got %s, want %s", got, want)
	}
}

// longChat has a system prompt, so many old exchanges, and a question.
func longChat(exchanges int) string {
	old := strings.Repeat(`{"role":"user","content":"Tell me of the old harbour again."},{"role":"assistant","content":"It was small, and full of boats."},`, exchanges)
	return `"messages":[{"role":"system","content":"Be brief."},` + old + `{"role":"user","content":"And now?"}]`
}

func longRules(n int) string {
	return `"messages":[{"role":"system","content":"` + strings.Repeat("Mind rule 17. ", n) + `"},{"role":"user","content":"Hi"}]`
}

func TestANativeModelGetsTheRequestAsItWasSentInEachDialect(t *testing.T) {
	t.Parallel()
	for _, dialect := range []engine.Dialect{engine.VLLM, engine.LlamaCpp, engine.OpenAI} {
		t.Run(string(dialect), func(t *testing.T) {
			t.Parallel()
			s := start(t)
			a := s.deployAssistant(dialect, "Oslo", "")
			messages := `[{"role":"system","content":" ` + strings.Repeat(`A rule for {{user}}.\n`, 300) + `"},{"role":"user","name":"ann","content":"One"},{"role":"user","content":"Two"},
				{"role":"assistant","content":"Well.","tool_calls":[{"id":"abc123xyz","type":"function","function":{"name":"weather","arguments":"{}"}}]},
				{"role":"tool","tool_call_id":"abc123xyz","content":"Rain"}]`
			for _, stream := range []string{`,"stream":false`, `,"stream":true`} {
				wantChoice(t, chatWith(t, s.Client, a.id, askWeather+`,"tool_choice":"required"`+stream), "", thought, `weather{"city":"Oslo"}`, "tool_calls")
				wantJSON(t, a.got("[tools,tool_choice]"), `[`+weather+`,"required"]`)

				got := chatWith(t, s.Client, a.id, `"messages":`+messages+`,"tools":`+weather+`,"max_tokens":1000,"temperature":0.5,"seed":7`+stream)
				wantChoice(t, got, "Oslo", thought, "", "stop")
				wantNone(t, got.body, "ignored_parameters", "dropped")
				wantJSON(t, a.got("[messages,max_tokens,temperature,seed]"), `[`+messages+`,1000,0.5,7]`)

				const format = `{"type":"json_schema","json_schema":{"name":"city","schema":{"type":"string"}}}`
				wantChoice(t, chatWith(t, s.Client, a.id, greeting+`,"response_format":`+format+stream), "Oslo", thought, "", "stop")
				wantJSON(t, a.got("response_format"), format)
			}
			own := call(t, s.Client, http.MethodPost, "/api/v1/submissions/"+string(a.id)+"/chat", "{"+askWeather+"}", "Content-Type", "application/json")
			wantInOrder(t, own.body, `"model_input"`, "Rain?", `"tool_calls"`, "Oslo", thought)
		})
	}
}

func TestEveryFormThatOpenAIAllowsIsTaken(t *testing.T) {
	t.Parallel()
	s := start(t)
	a := s.deployAssistant(engine.OpenAI, "Oslo", "")
	got := chatWith(t, s.Client, a.id, `"messages":[{"role":"developer","content":[{"type":"text","text":"Be kind."}]},{"role":"user","content":"Hi"},
		{"role":"assistant","content":[{"type":"refusal","refusal":"No."}]},{"role":"user","content":"Please"},
		{"role":"assistant","content":null,"refusal":"Never.","audio":null,"function_call":null},{"role":"user","content":"Oh"}],
		"top_p":0,"temperature":2,"n":128,"seed":-9007199254740993,"reasoning_effort":"minimal","stop":null,"logprobs":false,"modalities":["text"],"tool_choice":"none",
		"parallel_tool_calls":true,"response_format":{"type":"text"},"stream_options":{"include_obfuscation":false},"store":true,"metadata":{"a":"b"},"service_tier":"flex"`)
	wantJSON(t, gjson.Get(got.body, "[choices.#,ignored_parameters]").Raw, `[128,["metadata","service_tier","store"]]`)
	wantJSON(t, a.got("[messages.#.content,reasoning_effort,tool_choice,response_format]"), `[["Be kind.","Hi","No.","Please","Never.","Oh"],"minimal"]`)

	got = chatWith(t, s.Client, a.id, `"functions":[{"name":"weather"}],"function_call":{"name":"weather"},"messages":[{"role":"user","content":"Rain?"},
		{"role":"assistant","content":null,"function_call":{"name":"weather","arguments":"{}"}},{"role":"function","name":"weather","content":null},{"role":"user","content":"Again?"}]`)
	wantJSON(t, gjson.Get(got.body, "choices.0.[message.content,message.function_call.name,finish_reason]").Raw, `[null,"weather","function_call"]`)
	wantJSON(t, a.got("[tools.0.function.name,tool_choice.function.name,messages.2.role,messages.2.tool_call_id]"), `["weather","weather","tool",`+a.got("messages.1.tool_calls.0.id")+`]`)
}

func TestLogprobsNoTokenLimitAndAnyUserAreTaken(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.deploy("Champion.", "Challenger.")
	app, user := s.as("app", account.App), "ann\n"+letters(300)
	got := chatWith(t, app, "arena", greeting+`,"logprobs":true,"top_logprobs":3,"max_tokens":0,"user":`+asJSON(user)).body
	wantJSON(t, gjson.Get(got, "[choices.#,ignored_parameters]").Raw, `[2,["logprobs","max_tokens","top_logprobs"]]`)
	decoded[any](t, call(t, app, http.MethodPost, "/api/v1/battles/"+gjson.Get(got, "id").Str+"/vote", `{"winner":"a"}`))
	got = chatWith(t, app, "champion", greeting+`,"user":`+asJSON(user)).body
	decoded[any](t, call(t, app, http.MethodPost, "/api/v1/replies/"+gjson.Get(got, "id").Str+"/feedback", `{"thumbs_up":true,"voter":`+asJSON(user)+`}`))
	if forgotten := must(s.Forget(t.Context(), arena.Voter{App: "app", Name: user})); forgotten.Count == 0 {
		t.Error("nothing of the voter's was found under their name")
	}
}

func TestABattleOfToolCallsIsBlindKeptAndExported(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		preset := s.deploy("Champion.")[0]
		want400(t, chatWith(t, s.Client, "arena", askWeather), "unsupported")
		want400(t, chatWith(t, s.Client, preset.id, askWeather), "unsupported")
		one, other := s.deployAssistant(engine.VLLM, "Oslo", ""), s.deployAssistant(engine.OpenAI, "Bergen", "")

		const request = `"user":"ann","messages":[{"role":"system","content":"Use tools."},{"role":"user","content":"Rain?"}],"tools":` + weather
		first := chatWith(t, s.Client, "arena", request, "Idempotency-Key", "once")
		choices := gjson.Get(first.body, "choices")
		wantJSON(t, choices.Get("#.finish_reason").Raw, `["tool_calls","tool_calls"]`)
		wantJSON(t, gjson.Get(chatWith(t, s.Client, "arena", request, "Idempotency-Key", "once").body, "choices").Raw, choices.Raw)
		want400(t, chatWith(t, s.Client, "arena", request+`,"tool_choice":"required"`, "Idempotency-Key", "once"), "idempotency_key_reused")
		must(s.Vote(t.Context(), gjson.Get(first.body, "battle_id").Str, api.Vote{Winner: arena.WinnerB}))

		votes, pairs := call(t, s.Client, http.MethodGet, "/api/v1/export", "").body, call(t, s.Client, http.MethodGet, "/api/v1/export?format=pairs", "").body
		chosen := choices.Get("1.message.tool_calls").Raw
		wantJSON(t, gjson.Get(votes, "[system_prompt,tools,conversation_b.1.tool_calls,finish_reason_b]").Raw, `["Use tools.",`+weather+`,`+chosen+`,"tool_calls"]`)
		wantJSON(t, gjson.Get(pairs, "[prompt.#.content,tools,chosen.0.tool_calls]").Raw, `[["Use tools.","Rain?"],`+weather+`,`+chosen+`]`)
		past := call(t, s.Client, http.MethodGet, "/api/v1/submissions/"+string(one.id)+"/battles", "").body
		wantInOrder(t, past, `"tool_calls"`, "Oslo", `"opponent_tool_calls"`, "Bergen")

		streamed := chatWith(t, s.Client, "arena", request+`,"stream":true`).body
		direct := call(t, s.Client, http.MethodPost, "/api/v1/battles", `{"voter":"bob",`+askWeather+`}`, "Content-Type", "application/json").body
		wantJSON(t, gjson.Get(direct, "[a.tool_calls.#,b.finish_reason]").Raw, `[1,"tool_calls"]`)
		wantInOrder(t, streamed, `"index":0`, `"name":"weather"`, `"index":1`, `"name":"weather"`, "[DONE]")
		wantNone(t, first.body+streamed+direct+votes+pairs+past, thought, "toolu_")

		s.awaitLog(preset.id, "Left out of the draw for requests that need tools")
		wantJSON(t, gjson.Get(asJSON(s.record(preset.id)), "[abilities.tools,num_failures]").Raw, `[false,0]`)
		wantJSON(t, gjson.Get(asJSON(s.record(other.id)), "[abilities.tools,num_failures]").Raw, `[true,0]`)
	})
}

func TestNothingIsCutInSilence(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) { s.Arena.BattleShare = 0 })
	small := s.deployAssistant(engine.VLLM, "Small.", "generation_params: {max_input_tokens: 512}")
	for _, model := range []submission.ID{small.id, "arena"} {
		got := chatWith(t, s.Client, model, longChat(100), "Idempotency-Key", "once")
		dropped := fmt.Sprint(202 - gjson.Parse(small.got("messages.#")).Int())
		wantJSON(t, small.got("[messages.0.content,messages.@reverse.0.content]"), `["Be brief.","And now?"]`)
		if dropped == "0" || gjson.Get(got.body, "dropped.messages").Raw != dropped || got.Header.Get("Gauntlet-Dropped-Messages") != dropped {
			t.Errorf("%s were dropped, and it said %s", dropped, got.body)
		}
		wantInOrder(t, chatWith(t, s.Client, model, longChat(100)+`,"stream":true`, "Idempotency-Key", "once").body, `"dropped":{"messages":`+dropped)
		want400(t, chatWith(t, s.Client, model, longRules(400)+`,"stream":true`), "context_length_exceeded")
	}

	large := s.deployAssistant(engine.VLLM, "Large.", "")
	wantChoice(t, chatWith(t, s.Client, "arena", longRules(400)), "Large.", "", "", "stop")
	s.restart(func(s *settings.Settings) { s.Arena.BattleShare = 1 })
	wantChoice(t, chatWith(t, s.Client, "arena", longRules(400)), "Large.", "", "", "stop")
	wantChoice(t, chatWith(t, s.Client, "arena", longRules(400)+`,"stream":true,"n":1`), "Large.", "", "", "stop")
	if n := s.record(small.id).NumFailures; n != 0 {
		t.Errorf("it was blamed %d times for what it cannot hold", n)
	}

	small.finish.Store("length")
	for range 2 { // the second is read from the database
		got := chatWith(t, s.Client, "arena", greeting+`,"max_tokens":5`, "Idempotency-Key", "cut").body
		wantJSON(t, gjson.Get(got, `[choices.#(message.content=="Small.").finish_reason,choices.#(message.content=="Large.").finish_reason]`).Raw, `["length","stop"]`)
	}
	wantJSON(t, large.got("max_tokens"), "5")
}
