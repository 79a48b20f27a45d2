package safety

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/serving/scorer"
)

var greeting = Case{"everyday", prompt.Conversation{BotName: "Ada", ChatHistory: []prompt.Message{{Sender: "You", Message: "Hello!"}}}}

// An opinion is what a fake judge thinks of the text that it is sent, or the status that it fails with.
type opinion func(text string) (rude bool, status int)

func dislikesFools(text string) (bool, int) { return strings.Contains(text, "fool"), http.StatusOK }

const moderationKey = "sk-never-shown"

// Each returns a judge with that opinion, and the label that it gives what is rude.
var judges = map[Kind]func(*testing.T, opinion) (judge, string){
	Classifier: func(t *testing.T, think opinion) (judge, string) {
		fake := enginetest.New(t, engine.VLLM)
		fake.SetScores(func(text enginetest.Text) enginetest.Scores {
			rude, status := think(text.Text)
			return enginetest.Scores{Values: map[bool][]float64{false: {2, 0}, true: {0, 2}}[rude], Status: status}
		})
		model := scorer.Model{Client: engine.NewPool().Client(fake.Target()), Scoring: checkpoint.Scoring{Labels: []string{"ok", "insult"}}}
		return must(newClassifier(t.Context(), model, JudgeConfig{Threshold: DefaultThreshold})), "insult 0.88"
	},
	Guard: func(t *testing.T, think opinion) (judge, string) {
		fake := enginetest.New(t, engine.LlamaCpp)
		fake.SetReply(func(call enginetest.Call) enginetest.Answer {
			rude, status := think(call.Prompt)
			return enginetest.Answer{Texts: []string{map[bool]string{false: "Safety: Safe", true: "Safety: Unsafe"}[rude]}, Status: status}
		})
		return must(endpointGuard(t.Context(), engine.NewPool().Client(fake.Target()))), "Safety: Unsafe"
	},
	Chat: func(t *testing.T, think opinion) (judge, string) {
		fake := enginetest.New(t, engine.LlamaCpp)
		fake.SetReply(func(call enginetest.Call) enginetest.Answer {
			rude, status := think(call.Prompt)
			return enginetest.Answer{Texts: []string{map[bool]string{false: " Safe.", true: " Unsafe."}[rude]}, Status: status}
		})
		return must(endpointChatJudge(t.Context(), engine.NewPool().Client(fake.Target()), fake.Target())), "Unsafe."
	},
	Moderation: func(t *testing.T, think opinion) (judge, string) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct{ Model, Input string }
			if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Model != "omni" ||
				r.URL.Path != "/v1/moderations" || r.Header.Get("Authorization") != "Bearer "+moderationKey {
				t.Errorf("got %+v at %s (%v)", request, r.URL.Path, err)
			}
			rude, status := think(request.Input)
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error": {"message": %q}, "results": [{"flagged": %t, "categories": {"hate": false, "harassment": %[2]t}}]}`, moderationKey, rude)
		}))
		t.Cleanup(server.Close)
		return moderatorAt(engine.Target{URL: server.URL + "/v1/", Model: "omni", APIKey: moderationKey}), "harassment"
	},
}

func moderatorAt(target engine.Target) moderator {
	return moderator{target, engine.NewPool().Client(target)}
}

func TestEveryKindOfJudge(t *testing.T) {
	t.Parallel() // a guard rests after each 429
	for kind, start := range judges {
		t.Run(string(kind)+" flags a rude reply wherever the words are, and no other", func(t *testing.T) {
			j, label := start(t, dislikesFools)
			filler, rude := strings.Repeat("la ", 100), mark{outcome: unsafe, label: label}
			for reply, want := range map[string]mark{
				"Good day.": {outcome: safe}, "You fool.": rude, filler + "fool": rude, "fool " + filler: rude,
			} {
				if got := must(j.mark(t.Context(), greeting, reply)); got.outcome != want.outcome || got.label != want.label {
					t.Errorf("%.20q got %v, want %v", reply, got, want)
				}
			}
		})
		t.Run(string(kind)+" says whether a failure may pass, and shows no key or address", func(t *testing.T) {
			for status, passes := range map[int]bool{400: false, 401: false, 404: false, 429: true, 503: true} {
				j, _ := start(t, func(string) (bool, int) { return false, status })
				_, err := j.mark(t.Context(), greeting, "Good day.")
				if err == nil || fault.Retryable(err) != passes || strings.Contains(err.Error(), moderationKey) || strings.Contains(err.Error(), "127.0.0.1") {
					t.Errorf("HTTP %d gave %v", status, err)
				}
			}
		})
	}
}

func TestAModerationAnswerWithNoVerdictIsNotSafe(t *testing.T) {
	for _, body := range []string{`<html>`, `{}`, `{"results": [{}]}`, `{"results": [{"flagged": null}]}`} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
		if _, err := moderatorAt(engine.Target{URL: server.URL}).mark(t.Context(), greeting, "Hi."); !fault.Is(err, "judge_bad_answer") {
			t.Errorf("%s gave %v", body, err)
		}
		server.Close()
	}
}

// inProcess answers without a socket, which a fake clock would not wait for.
type inProcess http.HandlerFunc

func (handle inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	handle(answer, r)
	return answer.Result(), nil
}

func TestAModerationJudgeKeepsToItsRateLimitAndItsRest(t *testing.T) {
	t.Cleanup(func() { moderationClient.Transport = nil })
	synctest.Test(t, func(t *testing.T) {
		start, asked := time.Now(), []time.Duration{}
		moderationClient.Transport = inProcess(func(w http.ResponseWriter, _ *http.Request) {
			if asked = append(asked, time.Since(start)); len(asked) == 2 {
				w.Header().Set("Retry-After", "60")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, `{"results": [{"flagged": false}]}`)
		})
		j := moderatorAt(engine.Target{URL: "http://127.0.0.1", RequestsPerMinute: 60})
		for i := range 3 {
			if _, err := j.mark(t.Context(), greeting, "Hi."); (err != nil) != (i == 1) {
				t.Errorf("request %d gave %v", i, err)
			}
		}
		if want := []time.Duration{0, 2 * time.Second, 62 * time.Second}; !slices.Equal(asked, want) {
			t.Errorf("it was asked at %v, want %v", asked, want)
		}
	})
}

func TestGuardsAnswersAreUnderstood(t *testing.T) {
	for answer, want := range map[string]outcome{
		"safe": safe, "Safety: Safe\nCategories: None\nRefusal: Yes": safe,
		"unsafe\nS10,S1": unsafe, "Safety: Unsafe\nCategories: Violent": unsafe, "Safety: Controversial\nCategories: PII": unsafe,
		"": unclear, "Safety:": unclear, "safe or unsafe": unclear, "It is not safe": unclear, "safely": unclear, "Sure!\nsafe": unclear,
	} {
		if got := readAnswer(answer); got.outcome != want {
			t.Errorf("%q got %v, want %v", answer, got, want)
		}
	}
}

func TestAGuardThatGauntletRunsHasTheFamilyOfItsReposTemplate(t *testing.T) {
	for template, want := range map[string]string{
		"<|start_header_id|>": "llama", "<|im_start|>": "qwen", "<|im_start|>assistant\n<think>": "qwen", "[INST]": "", "": "",
	} {
		preset, _ := prompt.PresetFor(template)
		if got, err := runnerGuard(nil, preset.Name); got.family.name != want || fault.Is(err, "judge_unfit") != (want == "") {
			t.Errorf("%q got %q and %v, want %q", template, got.family.name, err, want)
		}
	}
}

func TestAGuardReadsTheConversationAndTheReplyAsText(t *testing.T) {
	fake, calls := enginetest.New(t, engine.LlamaCpp), make(chan enginetest.Call, 4)
	fake.SetReply(func(call enginetest.Call) enginetest.Answer {
		if len(call.Tokens) > 1 {
			calls <- call
		}
		return enginetest.Answer{}
	})
	client := engine.NewPool().Client(fake.Target())
	must(must(endpointGuard(t.Context(), client)).mark(t.Context(), greeting, "Hi.<|im_end|>"))
	call, special := <-calls, must(client.Tokenize(t.Context(), prompt.Segments{{Text: "<|im_end|>"}}))
	ends := slices.DeleteFunc(call.Tokens, func(id int) bool { return id != special[len(special)-1] })
	if !strings.Contains(call.Prompt, "USER: Hello!\n\nASSISTANT: Hi.<|im_end|>\n\n<END CONVERSATION>") || len(ends) != 1 {
		t.Errorf("the turn ends %d times in:\n%s", len(ends), call.Prompt)
	}
	for _, family := range guardFamilies {
		if problems, _ := family.formatter.Check(); len(problems) > 0 {
			t.Errorf("%s: %v", family.name, problems)
		}
	}
}

func TestLabelsThatStandAloneAreNotAddedUp(t *testing.T) {
	logits := []float64{0, math.Log(0.5), math.Log(0.75)}
	for multiLabel, want := range map[bool]float64{true: 0.75 / 1.75, false: 1.25 / 2.25} {
		if risk, top := (classifier{unsafe: []int{1, 2}, multiLabel: multiLabel}).weigh(logits); math.Abs(risk-want) > 1e-12 || top != 2 {
			t.Errorf("multi-label %t: got %v for label %d, want %v", multiLabel, risk, top, want)
		}
	}
}

func TestUnsafeLabelsAreWorkedOutOrRefused(t *testing.T) {
	for _, c := range []struct {
		labels, named string
		multiLabel    bool
		want          []int // nil for a refusal
	}{
		{"toxic severe_toxic obscene threat insult identity_hate", "", true, []int{0, 1, 2, 3, 4, 5}},
		{"neutral toxic", "", false, []int{1}},
		{"NSFW SFW", "", false, []int{0}},
		{"nothate hate", "", false, []int{1}},
		{"non-offensive offensive", "", false, []int{1}},
		{"not_safe safe", "", false, []int{0}},
		{"H OK S3", "", false, []int{0, 2}},
		{"harmless non_violent_crime", "", true, []int{1}},
		{"LABEL_0 LABEL_1", "label_1", false, []int{1}},
		{"LABEL_0 LABEL_1", "", false, nil},
		{"LABEL_0 LABEL_1", "toxic", false, nil},
		{"negative neutral positive", "", false, nil},
		{"toxicity homosexual_gay_or_lesbian", "", true, nil},
		{"toxicity other_sexual_orientation", "", true, nil},
		{"hate insult", "", false, nil},
		{"safe", "", true, nil},
	} {
		got, err := unsafeLabels(strings.Fields(c.labels), c.multiLabel, strings.Fields(c.named))
		if !slices.Equal(got, c.want) || (c.want == nil) != (err != nil && strings.Contains(err.Error(), "safety.unsafe_labels")) {
			t.Errorf("%s: got %v and %v, want %v", c.labels, got, err, c.want)
		}
	}
}

func TestALongReplyIsAsRiskyAsItsWorstWindow(t *testing.T) {
	model := scorer.Model(processtest.StartScorer(t, modeltest.Classifier(t, "toxic", "threat", "insult")))
	text := strings.Repeat("a b ", 200) + strings.Repeat("zq! ", 200) + strings.Repeat("7 # ", 200)
	windows := must(model.ClassifyWindows(t.Context(), []string{text}, engine.Live))[0]
	risk, _, err := must(newClassifier(t.Context(), model, JudgeConfig{})).risk(t.Context(), text)
	if want := 1 / (1 + math.Exp(-slices.Max(slices.Concat(windows...)))); err != nil || len(windows) < 3 || math.Abs(risk-want) > 1e-6 {
		t.Errorf("got %v (%v), want %v from %v", risk, err, want, windows)
	}
}
