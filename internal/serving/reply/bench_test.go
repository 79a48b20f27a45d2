package reply_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/serving/reply"
	"gauntlet/internal/serving/scorer"
	"gauntlet/internal/testenv"
)

// BenchmarkBestOf8 times eight samples of 32 tokens from SmolLM2-135M on the real engine. Each
// op has a prompt of 300 tokens that the engine has not seen, and the reward model is of the same size.
func BenchmarkBestOf8(b *testing.B) {
	client := engine.NewPool().Client(engine.Target{URL: processtest.Start(b, buildSmall(b, "q8_0", checkpoint.GGUF)), Dialect: engine.LlamaCpp})
	rewards := scorer.Model(processtest.StartScorer(b, withHead(b, buildSmall(b, "none", checkpoint.Safetensors))))
	chatML, _ := prompt.LookupPreset("ChatML")
	request := func(bestOf int) reply.Request {
		story := fmt.Sprint("Story ", rand.Int(), ". ", strings.Repeat("The ship sailed on through the night, and nobody slept. ", 21))
		return reply.Request{
			Conversation: prompt.Conversation{Memory: story[:30], BotName: "Ada", ChatHistory: []prompt.Message{{Sender: "You", Message: story + "Tell me the rest, at length."}}},
			Formatter:    chatML.Formatter,
			Params:       recipe.GenerationParams{Sampling: recipe.Sampling{Temperature: new(1.0), TopP: new(1.0), TopK: new(40)}, BestOf: bestOf, MaxInputTokens: 300, MaxOutputTokens: 32},
		}
	}
	// measure sends a request so many times, so many at once.
	measure := func(name string, times, atOnce int, next func() reply.Request) {
		b.Run(name, func(b *testing.B) {
			var scoring time.Duration
			for b.Loop() {
				r, answers := next(), make([]reply.Reply, times)
				var requests errgroup.Group
				requests.SetLimit(atOnce)
				for i := range answers {
					requests.Go(func() (err error) {
						answers[i], err = reply.Generate(b.Context(), client, r)
						return err
					})
				}
				must(b, requests.Wait())
				must(b, answers[0].Unscored)
				scoring += answers[0].Scoring
				b.ReportMetric(float64(answers[0].PromptTokens), "prompt-tokens")
			}
			b.ReportMetric(100*scoring.Seconds()/b.Elapsed().Seconds(), "%scoring")
		})
	}
	scoredBy := func(score func(context.Context, reply.Request, []string) ([]float64, error)) func() reply.Request {
		return func() reply.Request {
			r := request(8)
			r.Reward = func(ctx context.Context, replies []string) ([]float64, error) { return score(ctx, r, replies) }
			return r
		}
	}
	measure("eight-requests-at-once", 8, 8, func() reply.Request { return request(1) })
	measure("eight-requests-in-turn", 8, 1, func() reply.Request { return request(1) })
	measure("one-request-unscored", 1, 1, scoredBy(func(_ context.Context, _ reply.Request, replies []string) ([]float64, error) {
		return make([]float64, len(replies)), nil
	}))
	measure("one-request-by-likelihood", 1, 1, func() reply.Request { return request(8) })
	measure("one-request-by-reward-model", 1, 1, scoredBy(func(ctx context.Context, r reply.Request, replies []string) ([]float64, error) {
		return rewards.Reward(ctx, r.Conversation, r.Formatter, replies, engine.Live)
	}))
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func buildSmall(b *testing.B, quantization string, format checkpoint.Format) string {
	config, dst := hub.ConfigFromEnv(), b.TempDir()
	config.Endpoint = testenv.Hub(b)
	source, err := checkpoint.Places{Hub: hub.New(config)}.Open(b.Context(), checkpoint.Origin{Repo: testenv.SmallModel})
	must(b, err)
	plan, err := source.Plan(b.Context(), quantization, checkpoint.Target{Format: format})
	must(b, err)
	quantizer := func() (string, error) { return filepath.Join(testenv.LlamaCpp(b), "llama-quantize"), nil }
	built, err := checkpoint.Builder{LlamaQuantize: quantizer, Downloads: b.TempDir()}.Build(b.Context(), plan, dst, checkpoint.Reporter{})
	must(b, err)
	return filepath.Join(dst, built.Weights)
}

// withHead makes a reward model of the checkpoint in dir. Its scores are all 0, and cost what any would.
func withHead(b *testing.B, dir string) string {
	must(b, os.Rename(filepath.Join(dir, "model.safetensors"), filepath.Join(dir, "body.safetensors")))
	body, err := os.Open(filepath.Join(dir, "body.safetensors"))
	must(b, err)
	defer body.Close()
	size, err := body.Seek(0, io.SeekEnd)
	must(b, err)
	tensors, err := safetensors.ReadHeader(body, size)
	must(b, err)

	head := &safetensors.Tensor{Name: "score.weight", DType: safetensors.BF16, Shape: []int64{1, 576}}
	header := safetensors.Arrange([]*safetensors.Tensor{head})
	must(b, os.WriteFile(filepath.Join(dir, "head.safetensors"), append(header, make([]byte, head.Size)...), 0o644))
	index, err := json.Marshal(map[string]map[string]string{"weight_map": {tensors[0].Name: "body.safetensors", head.Name: "head.safetensors"}})
	must(b, err)
	must(b, os.WriteFile(filepath.Join(dir, "model.safetensors.index.json"), index, 0o644))
	modeltest.SetJSON(b, dir, "config.json", "architectures", `["LlamaForSequenceClassification"]`)
	modeltest.SetJSON(b, dir, "config.json", "id2label", `{"0": "LABEL_0"}`)
	return dir
}
