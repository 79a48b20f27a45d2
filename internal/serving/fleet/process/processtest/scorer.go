package processtest

import (
	"path/filepath"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/testenv"
)

// Scorer has the fields of a scorer.Model, to which it converts.
type Scorer struct {
	Client  *engine.Client
	Scoring checkpoint.Scoring
	Weights string
}

// StartScorer builds the classifier or embedder in a folder, given by its absolute path,
// or in a repo on the Hub. It serves that on the real llama-server until the test ends.
func StartScorer(t testing.TB, model string) Scorer {
	t.Helper()
	return StartScorerWith(t, process.Config{}, model)
}

// StartScorerWith is StartScorer with more threads, say, or with the vLLM of config if it has one.
func StartScorerWith(t testing.TB, config process.Config, model string) Scorer {
	t.Helper()
	runtime := New(t, config)
	spec, format := fleet.Spec{Engine: engine.LlamaCpp}, checkpoint.GGUF
	if config.VLLM != nil {
		spec, format = vllmSpec(t), checkpoint.Safetensors
	}
	spec.ID, spec.Size = "scorer", testSize
	spec.Weights, spec.Scoring = buildScorer(t, model, format)
	if err := runtime.Ensure(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	target := engine.Target{URL: Await(t, runtime, spec.ID, fleet.Healthy).URL, Dialect: spec.Engine, Slots: spec.Slots}
	return Scorer{engine.NewPool().Client(target), *spec.Scoring, spec.Weights}
}

func buildScorer(t testing.TB, model string, format checkpoint.Format) (weights string, _ *checkpoint.Scoring) {
	t.Helper()
	var places checkpoint.Places
	if !filepath.IsAbs(model) {
		config := hub.ConfigFromEnv()
		config.Endpoint = testenv.Hub(t)
		places.Hub = hub.New(config)
	}
	source, err := places.Open(t.Context(), checkpoint.Origin{Repo: model})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := source.Plan(t.Context(), "", checkpoint.Target{Format: format, Task: source.Task()})
	if err != nil {
		t.Fatal(err)
	}
	if plan.Scoring == nil {
		t.Fatalf("%s is not a scorer", model)
	}
	dir := t.TempDir()
	built, err := checkpoint.Builder{Downloads: t.TempDir()}.Build(t.Context(), plan, dir, checkpoint.Reporter{})
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, built.Weights), plan.Scoring
}
