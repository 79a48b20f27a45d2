package e2e

import (
	"bufio"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// OpenAI's own clients are tried by `make peers`: the one for Go takes minutes to compile.

const greeting = `"messages":[{"role":"system","content":"You are Ada."},{"role":"user","content":"Hello!"}]`

// ask sends the greeting with the fields, and returns the answer's body.
func ask(t *testing.T, c client.Client, fields string) gjson.Result {
	return gjson.Parse(call(t, c, http.MethodPost, "/v1/chat/completions", "{"+greeting+","+fields+"}").body)
}

// stream is a streamed answer, put together.
type stream struct {
	id, finishReason string
	texts            [2]string
	parts, tokens    int64
	done             bool
}

func streamed(t *testing.T, c client.Client, fields string, onText func()) (s stream) {
	body := `{"stream":true,"stream_options":{"include_usage":true},` + greeting + "," + fields + "}"
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, c.URL+"/v1/chat/completions", strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+c.Key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	for lines := bufio.NewScanner(resp.Body); lines.Scan() && !s.done; {
		data, isEvent := strings.CutPrefix(lines.Text(), "data: ")
		if s.done = data == "[DONE]"; !isEvent || s.done {
			continue
		}
		choice := gjson.Get(data, "choices.0")
		s.id, s.tokens = gjson.Get(data, "id").String(), gjson.Get(data, "usage.completion_tokens").Int()
		s.finishReason += choice.Get("finish_reason").String()
		if text := choice.Get("delta.content").String(); text != "" {
			s.texts[choice.Get("index").Int()] += text
			s.parts++
			onText()
		}
	}
	return s
}

func TestOpenAIsProtocolChatsAndStreamsAsTextIsMade(t *testing.T) {
	t.Parallel()
	s := start(t)
	champion, single := s.deploy("Best.")[0], newContestant(t, " Well met, friend. END of it")
	id := s.await(s.submit(strings.Replace(single.recipe(), "best_of: 2}", "best_of: 1}, model_name: single", 1)), lease.Deployed).SubmissionID
	app := s.as("chat-app", account.App)
	wantInOrder(t, call(t, app, http.MethodGet, "/v1/models", "").body, `"champion"`, `"arena"`, string(id), string(champion.id))

	got := ask(t, app, `"model":"champion","n":3`)
	if used := got.Get("usage"); got.Get("choices.#.message.content").Raw != `["Best.","Best.","Best."]` || got.Get("model").String() != string(champion.id) ||
		used.Get("completion_tokens").Int() < 3 || used.Get("total_tokens").Int() <= used.Get("completion_tokens").Int() {
		t.Errorf("got %s", got)
	}

	// The engine makes no more than its first word until the client has some of it.
	arrived := make(chan struct{})
	single.SetReply(func(enginetest.Call) enginetest.Answer {
		made := 0
		return enginetest.Answer{Texts: []string{single.text}, Between: func() {
			if made++; made == 5 {
				<-arrived
			}
		}}
	})
	// vLLM takes four stop words, so the last is ours to find.
	whole := streamed(t, app, `"model":"single","stop":["!","#","$","%","END"]`, sync.OnceFunc(func() { close(arrived) }))
	if whole.texts[0] != "Well met, friend." || whole.finishReason != "stop" || whole.parts < 5 || whole.tokens == 0 || !whole.done {
		t.Errorf("got %+v", whole)
	}

	single.SetReply(func(call enginetest.Call) enginetest.Answer {
		if call.Prompt != "<|im_start|>Once" {
			t.Errorf("the engine read %q", call.Prompt)
		}
		return enginetest.Answer{Texts: []string{" upon a time"}}
	})
	wantInOrder(t, call(t, app, http.MethodPost, "/v1/completions", `{"model":"single","max_tokens":2,"prompt":"<|im_start|>Once"}`).body, `"text":" u`, `"finish_reason":"length"`)

	stranger := s.as("stranger", account.Developer)
	for want, got := range map[string]gjson.Result{
		"model_not_found": ask(t, stranger, `"model":"`+string(id)+`"`),
		"wrong_role":      ask(t, stranger, `"model":"arena"`),
		"bad_key":         ask(t, client.Client{URL: s.URL, Key: "wrong"}, `"model":"champion"`),
	} {
		if got.Get("error.code").String() != want || got.Get("error.message").String() == "" {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryParameterIsHonouredReportedOrRefused(t *testing.T) {
	t.Parallel()
	s := start(t)
	c := s.deploy("Aye.")[0]
	calls := make(chan enginetest.Call, 2)
	c.SetReply(func(call enginetest.Call) enginetest.Answer {
		calls <- call
		return enginetest.Answer{}
	})
	post := func(fields string) answer {
		return call(t, s.Client, http.MethodPost, "/v1/chat/completions", `{"model":"champion",`+fields+`}`)
	}

	sillyTavern := post(`"messages":[{"role":"system","content":"Write Ada's next reply."},{"role":"system","name":"example_user","content":"Who flies?"},
		{"role":"assistant","content":"Welcome aboard."},{"role":"user","content":[{"type":"text","text":"Thanks!"}]},{"role":"system","content":"[Stay in character.]"}],
		"temperature":0.7,"max_tokens":300,"stream":false,"presence_penalty":0,"frequency_penalty":0.1,"top_p":1,"top_k":0,"logit_bias":{"7":1},"seed":7,"n":null,"repetition_penalty":1.1`)
	sent := <-calls
	wantInOrder(t, sent.Prompt, "Write Ada's next reply.", "Who flies?", "Welcome aboard.", "Thanks!", "[Stay in character.]")
	wantInOrder(t, string(sent.Body), `"max_tokens":64`)
	if got := gjson.GetBytes(sent.Body, "[temperature,top_k,frequency_penalty,seed,repetition_penalty]").Raw; got != "[0.7,0,0.1,7,1.1]" {
		t.Errorf("the engine got %s", got)
	}
	if got := sillyTavern.Header.Get("Gauntlet-Ignored-Parameters"); got != "logit_bias, max_tokens" || gjson.Get(sillyTavern.body, "ignored_parameters.#").Int() != 2 {
		t.Errorf("reported %q in %s", got, sillyTavern.body)
	}
	const hi = `"messages":[{"role":"user","content":"Hi"}]`
	wantInOrder(t, post(hi+`,"stream":true,"stream_options":{"include_usage":true},"tools":[]`).body, `"role":"assistant"`, `"finish_reason":"stop"`, `"choices":[],"usage"`, "data: [DONE]")

	for fields, param := range map[string]string{
		hi + `,"tools":[{"type":"function"}]`:                           "tools",
		hi + `,"response_format":{"type":"yaml"}`:                       "response_format",
		hi + `,"tool_choice":"required"`:                                "tool_choice",
		hi + `,"modalities":["text","audio"]`:                           "modalities",
		hi + `,"web_search_options":{}`:                                 "web_search_options",
		hi + `,"reasoning_effort":"lots"`:                               "reasoning_effort",
		hi + `,"temperature":"hot"`:                                     "temperature",
		hi + `,"n":1000`:                                                "n",
		`"messages":[{"role":"user","content":[{"type":"image_url"}]}]`: "messages",
		`"messages":[{"role":"tool","content":"42"}]`:                   "",
	} {
		if got := post(fields); got.StatusCode != http.StatusBadRequest || gjson.Get(got.body, "error.param").String() != param || gjson.Get(got.body, "error.type").String() != "invalid_request_error" {
			t.Errorf("%s: got %d %s", fields, got.StatusCode, got.body)
		}
	}
}

func TestTheModelArenaGivesBlindChoicesAndTheChampionStandsIn(t *testing.T) {
	t.Parallel()
	s, ctx := start(t), t.Context()
	all := s.deploy("Champion.", "Challenger.")
	app := s.as("chat-app", account.App)
	const fields = `"model":"arena","user":"user-1"`
	got := ask(t, app, fields)
	wantNone(t, got.Raw, string(all[0].id), string(all[1].id), enginetest.Model)
	id, first := got.Get("id").String(), got.Get("choices.0.message.content").String()
	if got.Get("choices.#").Int() != 2 || got.Get("battle_id").String() != id {
		t.Fatalf("got %s", got)
	}
	if a := must(app.Vote(ctx, id, api.Vote{Winner: arena.WinnerA})).A.SubmissionID; (a == all[0].id) != (first == "Champion.") {
		t.Errorf("side a was %s, and the first choice %q", a, first)
	}
	if whole := streamed(t, app, fields, func() {}); whole.texts[1] == "" || errOf(app.Vote(ctx, whole.id, api.Vote{Winner: arena.Tie})) != nil {
		t.Errorf("streamed %+v", whole)
	}
	withMessages := call(t, app, http.MethodPost, "/api/v1/battles", `{"voter":"v","messages":[{"role":"user","content":[{"type":"text","text":"Hi"}]}]}`, "Content-Type", "application/json")
	if !gjson.Get(withMessages.body, "b.text").Exists() {
		t.Errorf("got %s", withMessages.body)
	}

	onlyTheChampion := func(why string) {
		for range 8 {
			if got := ask(t, s.Client, fields); got.Get("choices.#.message.content").Raw != `["Champion."]` {
				t.Fatalf("%s, got %s", why, got)
			}
		}
	}
	s.restart(func(s *settings.Settings) { s.Arena.BattleShare = 0 })
	onlyTheChampion("with no share for battles")
	s.restart(func(s *settings.Settings) { s.Arena.BattleShare = 1 })
	all[1].fail()
	onlyTheChampion("with a challenger that fails")
}

func TestTheRealEngineStreamsAndCountsItsTokens(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	s.await(s.submit(`{model_repo: test/tiny, generation_params: {max_input_tokens: 128, max_output_tokens: 24, stopping_words: []}}`), lease.Deployed)
	if got := streamed(t, s.Client, `"model":"champion"`, func() {}); got.finishReason != "length" || got.parts < 2 || got.tokens != 24 {
		t.Errorf("streamed %+v", got)
	}
	wantInOrder(t, ask(t, s.Client, `"model":"champion"`).Raw, `"finish_reason":"length"`, `"completion_tokens":24`)
}
