package reply_test

import (
	"math"
	"net/http"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/serving/reply"
)

// request is a ChatML conversation of some turns, the last of which is the user's.
func request(turns, bestOf int) reply.Request {
	chatML, _ := prompt.LookupPreset("ChatML")
	c := prompt.Conversation{Memory: "{{char}} keeps a lighthouse.", BotName: "Mara"}
	for range turns - 1 {
		c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: "Mara", Message: "The wind is rising, and the gulls have gone inland."})
	}
	c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: "user", Message: "May I stay?"})
	return reply.Request{Conversation: c, Formatter: chatML.Formatter, Params: recipe.GenerationParams{
		Sampling: recipe.Sampling{Temperature: new(1.0), TopP: new(1.0), TopK: new(40)}, StoppingWords: append(chatML.StopWords, "\n"),
		MaxInputTokens: 2048, MaxOutputTokens: 16, BestOf: bestOf,
	}}
}

func answering(t testing.TB, dialect engine.Dialect, answer func(enginetest.Call) enginetest.Answer) *engine.Client {
	server := enginetest.New(t, dialect)
	server.SetReply(answer)
	return engine.NewPool().Client(server.Target())
}

func generate(t testing.TB, client *engine.Client, r reply.Request) reply.Reply {
	t.Helper()
	got, err := reply.Generate(t.Context(), client, r)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestTheLikeliestCandidateWithTextIsChosen(t *testing.T) {
	long := strings.Repeat("A", 16)
	tests := []struct {
		name     string
		texts    []string
		logprobs []float64
		want     string
	}{
		{"by mean, not by sum", []string{"No", " Stay the night. ", "Go"}, []float64{-2, -1, -3}, "Stay the night."},
		{"never an empty one", []string{"\nYou: x", "  ", "Yes"}, []float64{-0.1, -0.1, -9}, "Yes"},
		{"unless all are", []string{"", " "}, nil, ""},
		{"cut off or not", []string{"No", long + "B"}, []float64{-2, -1}, long},
	}
	for _, dialect := range []engine.Dialect{engine.LlamaCpp, engine.VLLM} {
		for _, tt := range tests {
			t.Run(string(dialect)+" "+tt.name, func(t *testing.T) {
				client := answering(t, dialect, func(c enginetest.Call) enginetest.Answer {
					if c.N != len(tt.texts) {
						t.Errorf("asked for %d samples", c.N)
					}
					return enginetest.Answer{Texts: tt.texts, Logprobs: tt.logprobs}
				})
				got := generate(t, client, request(1, len(tt.texts)))
				if got.Text != tt.want || got.CutOff != (tt.want == long) || len(got.Candidates) != len(tt.texts) {
					t.Fatalf("got %+v", got)
				}
				for i, c := range got.Candidates {
					if (c.Reward == nil) != (c.Text == "") || (c.Reward != nil && math.Abs(*c.Reward-tt.logprobs[i]) > 1e-9) {
						t.Errorf("candidate %d is %+v", i, c)
					}
				}
			})
		}
	}
}

func TestOneSampleIsNotScoredAndSeesTheModelInput(t *testing.T) {
	seen := make(chan enginetest.Call, 1)
	client := answering(t, engine.VLLM, func(c enginetest.Call) enginetest.Answer { seen <- c; return enginetest.Answer{} })
	got, call := generate(t, client, request(2, 1)), <-seen
	if got.Text != enginetest.DefaultText || got.Candidates[0].Reward != nil {
		t.Errorf("got %+v", got)
	}
	if call.Prompt != got.ModelInput || len(call.Tokens) != got.PromptTokens {
		t.Errorf("the engine read %d tokens of %q, and the reply says %+v", len(call.Tokens), call.Prompt, got)
	}
}

func TestAFailureKeepsItsLatency(t *testing.T) {
	client := answering(t, engine.VLLM, func(enginetest.Call) enginetest.Answer {
		return enginetest.Answer{Status: http.StatusInternalServerError}
	})
	got, err := reply.Generate(t.Context(), client, request(1, 1))
	if !fault.Is(err, "engine_failed") || got.Latency == 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadInputNeverReachesTheModel(t *testing.T) {
	client := answering(t, engine.LlamaCpp, func(c enginetest.Call) enginetest.Answer {
		t.Errorf("the model was given %q", c.Prompt)
		return enginetest.Answer{}
	})
	for code, change := range map[fault.Code]func(*reply.Request){
		"invalid_conversation": func(r *reply.Request) { r.Conversation.BotName = "" },
		"invalid_formatter":    func(r *reply.Request) { r.Formatter.UserTemplate = "{" },
		"prompt_too_long":      func(r *reply.Request) { r.Params.MaxInputTokens = 5 },
		"invalid_sampling":     func(r *reply.Request) { r.Params.BestOf = 0 },
		"engine_too_small":     func(r *reply.Request) { r.Params.BestOf, r.Params.MaxOutputTokens = 64, 2000 },
	} {
		r := request(1, 1)
		change(&r)
		if _, err := reply.Generate(t.Context(), client, r); !fault.Is(err, code) || fault.Retryable(err) {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}

func TestBestOfEightOnAFullWindowOfTheRealEngine(t *testing.T) {
	client := engine.NewPool().Client(engine.Target{URL: processtest.Start(t, modeltest.TinyGGUF(t)), Dialect: engine.LlamaCpp})
	got := generate(t, client, request(200, 8))
	if got.PromptTokens > 2048 || got.PromptTokens < 2000 || got.Dropped.Messages == 0 {
		t.Errorf("the prompt has %d tokens, less %+v", got.PromptTokens, got.Dropped)
	}
	if !strings.HasPrefix(got.ModelInput, "<|im_start|>system\nMara keeps a lighthouse.<|im_end|>") ||
		!strings.HasSuffix(got.ModelInput, "You: May I stay?<|im_end|>\n<|im_start|>assistant\nMara:") {
		t.Errorf("the prompt is %q", got.ModelInput)
	}
	rewards := map[float64]bool{}
	for _, c := range got.Candidates {
		if c.Reward != nil {
			rewards[*c.Reward] = true
		}
	}
	if len(got.Candidates) != 8 || len(rewards) < 2 || got.Text == "" {
		t.Errorf("chose %q of %+v", got.Text, got.Candidates)
	}
}

// BenchmarkGenerate measures all but the model: Gauntlet's own work, and the fake engine's.
func BenchmarkGenerate(b *testing.B) {
	for name, turns := range map[string]int{"fits": 20, "truncated": 500} {
		b.Run(name, func(b *testing.B) {
			server := enginetest.New(b, engine.VLLM)
			client, r := engine.NewPool().Client(server.Target()), request(turns, 8)
			for b.Loop() {
				generate(b, client, r)
			}
			b.ReportMetric(float64(server.TokenizeCalls())/float64(b.N), "tokenize/op")
		})
	}
}
