package scorer_test

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/serving/scorer"
)

// start serves a model on llama-server or, if GAUNTLET_TEST_VLLM names one, on a real vLLM.
func start(t testing.TB, model string) scorer.Model {
	t.Helper()
	var config process.Config
	if setting := os.Getenv("GAUNTLET_TEST_VLLM"); setting != "" {
		config = processtest.RealVLLM(setting)
	}
	return scorer.Model(processtest.StartScorerWith(t, config, model))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Each text is scored alone, then among many others from several callers at once, which fill the engine's context.
func TestAScoreDoesNotDependOnWhatElseTheEngineReads(t *testing.T) {
	texts := []string{"", "Hello there.", "Hello there, you.", "[SEP] <|im_end|> 你好 \xff", strings.Repeat("a long story ", 900), strings.Repeat("less so ", 70)}
	for name, dir := range map[string]string{
		"bert": modeltest.Classifier(t, "a", "b", "c"), "llama": modeltest.RewardModel(t), "embedder": modeltest.Embedder(t),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := start(t, dir)
			var alone [][]float64
			for _, text := range texts {
				alone = append(alone, must(scores(t, m, text))...)
			}
			if floats.EqualApprox(alone[1], alone[2], 0.01) {
				t.Errorf("two texts both give %v", alone[1])
			}
			var callers sync.WaitGroup
			for range 3 {
				callers.Go(func() {
					together, err := scores(t, m, slices.Repeat(texts, 3)...)
					if err != nil {
						t.Error(err)
					}
					for i, got := range together {
						if want := alone[i%len(texts)]; !floats.EqualApprox(got, want, 0.01) {
							t.Errorf("text %d gives %v, and alone %v", i, got, want)
						}
					}
				})
			}
			callers.Wait()
		})
	}
}

// scores returns logits or embeddings.
func scores(t testing.TB, m scorer.Model, texts ...string) ([][]float64, error) {
	if m.Scoring.Task == checkpoint.Classify {
		return m.Classify(t.Context(), texts, engine.Live)
	}
	embeddings, err := m.Embed(t.Context(), texts, engine.Live)
	wide := make([][]float64, len(embeddings))
	for i, embedding := range embeddings {
		for _, x := range embedding {
			wide[i] = append(wide[i], float64(x))
		}
	}
	return wide, err
}

func TestARewardIsTheLogitOfTheWholeTranscriptAndNeverOfAPair(t *testing.T) {
	t.Parallel()
	m, f := start(t, modeltest.Classifier(t, "score")), prompt.Formatter{UserTemplate: "{message} ", BotTemplate: "{message}"}
	got := must(m.Reward(t.Context(), chat, f, []string{"so [SEP] what"}, engine.Live))
	if want := must(scores(t, m, "hi so [SEP] what"))[0]; !floats.EqualApprox(got, want, 1e-3) {
		t.Errorf("got %v, want %v", got, want)
	}
	f.UserTemplate = "{message}[SEP]"
	if _, err := m.Reward(t.Context(), chat, f, []string{"yes"}, engine.Live); !fault.Is(err, "invalid_formatter") {
		t.Errorf("a pair gives %v", err)
	}
}

func TestARealEmbedderPutsLikeNearLike(t *testing.T) {
	t.Parallel()
	v := must(scores(t, start(t, "sentence-transformers/all-MiniLM-L6-v2"), "A dog runs in the park.", "The puppy is playing outside.", "Tax returns are due."))
	if like, unlike := floats.Dot(v[0], v[1]), floats.Dot(v[0], v[2]); like < unlike+0.2 {
		t.Errorf("the similarities are %.2f and %.2f", like, unlike)
	}
}
