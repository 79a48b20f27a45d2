package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/serving/lease"
)

// gpuHost puts stand-ins for GPUs and vLLM on PATH, so its test cannot be parallel.
func gpuHost(t *testing.T, memory ...int64) (bin string, useIt option) {
	bin = processtest.FakeGPUHost(t, memory...)
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return bin, func(s *settings.Settings) { s.Runtime.Engine, s.Lifecycle.MaxEngines = engine.VLLM, 0 }
}

// submitModel publishes a model as test/NAME, and submits it.
func (s *server) submitModel(name string, model modeltest.Llama, quantization string) submission.ID {
	s.hub.AddRepo("test/"+name, model.Write(s.t))
	return s.submit(`{model_repo: test/` + name + `, quantization: ` + quantization + `, generation_params: {max_input_tokens: 256}}`)
}

func TestEnginesShareGPUsByMemoryAndIdleOnesMakeWay(t *testing.T) {
	bin, vLLM := gpuHost(t, 8<<30, 4<<30) // for two tiny models, and for one
	s, ctx := start(t, vLLM), t.Context()
	if _, err := s.Submit(ctx, []byte(`{model_repo: test/hot, generation_params: {temperature: 2.5}}`), ""); !strings.Contains(fmt.Sprint(err), "at most 2 on vLLM") {
		t.Errorf("a temperature that vLLM refuses got %v", err)
	}
	var deployed []submission.Record
	for seed, name := range []string{"one", "two", "three"} {
		deployed = append(deployed, s.await(s.submitModel(name, modeltest.Llama{Seed: uint64(seed)}, "fp8"), lease.Deployed))
	}
	if r := deployed[0]; *r.Quantization != "fp8" || r.BestOf != 1 || len(must(s.Chat(ctx, r.SubmissionID, hello)).Candidates) != 1 {
		t.Errorf("got %s with best_of %d", *r.Quantization, r.BestOf)
	}
	wantInOrder(t, s.log(deployed[0].SubmissionID), "Using quantization_mode: fp8", "Quantized to fp8", "relative error", "64 slots and 32768 tokens, in 3.2 GB on GPU 1")

	waiter := s.submitModel("four", modeltest.Llama{Seed: 4}, "w4a16")
	s.awaitLog(waiter, "Waiting for room, as number 1 in the queue: its engine needs 3.2 GB")
	must(s.Deactivate(ctx, deployed[2].SubmissionID))
	s.await(waiter, lease.Deployed)
	s.await(deployed[2].SubmissionID, lease.Torndown)

	var gpus []string
	for _, started := range processtest.VLLMStarts(t, bin) {
		gpus = append(gpus, started.Getenv("CUDA_VISIBLE_DEVICES"))
		if started.Flag("--max-model-len") != "8192" || started.Flag("--kv-cache-memory-bytes") == "" {
			t.Errorf("vLLM was started with %q", started.Args)
		}
	}
	if !slices.Equal(gpus, []string{"1", "0", "0", "0"}) {
		t.Errorf("engines were started on the GPUs %s, want the small one filled first", gpus)
	}

	s.restart(func(s *settings.Settings) { s.Runtime.GPUs = []string{"0"} })
	s.awaitLog(deployed[0].SubmissionID, "it was placed on GPU 1, which the server no longer uses")
}

func TestChallengerThatCanNeverFitBesideTheChampionFailsBeforeItsDownload(t *testing.T) {
	_, vLLM := gpuHost(t, 80<<30)
	model := modeltest.Llama{Hidden: 512}
	s := start(t, vLLM, func(s *settings.Settings) {
		target, source := must(app.Target(t.Context(), *s)), must(modeltest.Open(t, model.Write(t)))
		for _, quantization := range []string{"none", "w4a16"} {
			claim, _ := target.Place(must(source.Plan(t.Context(), quantization, target)).Footprint)
			s.Runtime.Memory += settings.Bytes(claim.Memory*100/94 + 1e5)
		}
	})
	champion := s.await(s.submitModel("champion", model, "none"), lease.Deployed).SubmissionID
	downloaded := s.hub.WeightBytes()
	model.Seed++
	failed := s.await(s.submitModel("challenger", model, "none"), lease.Failed)
	wantInOrder(t, failed.StatusReason, "Uploader failed", "can never fit", "beside the champion", "resubmit it with quantization=w4a16")
	if s.hub.WeightBytes() != downloaded {
		t.Error("its weights were downloaded")
	}

	// The champion's own weights need no room, and the hint is true.
	s.await(must(s.Resubmit(t.Context(), champion, []string{"temperature=0.5"})).SubmissionID, lease.Deployed)
	s.await(must(s.Resubmit(t.Context(), failed.SubmissionID, []string{"quantization=w4a16"})).SubmissionID, lease.Deployed)

	// Every arena's champion stays, and two on one engine take its room once.
	s.newArena("twin").deployRecipe(`{model_repo: test/champion, quantization: none, generation_params: {max_input_tokens: 256}}`)
	s.newArena("support").deployRecipe(`{model_repo: test/challenger, quantization: w4a16, generation_params: {max_input_tokens: 256}}`)
	model.Seed++
	wantInOrder(t, s.await(s.submitModel("third", model, "w4a16"), lease.Failed).StatusReason, "can never fit", "beside the engines of 2 champions")
}

func TestOrganisationsCopyIsDownloadedInPlaceOfQuantizing(t *testing.T) {
	_, vLLM := gpuHost(t, 80<<30)
	s := start(t, vLLM, func(s *settings.Settings) { s.Models = settings.Models{CopiesIn: "test"} })
	made := t.TempDir()
	plan := must(must(checkpoint.Places{Hub: hub.New(hub.Config{Endpoint: s.hub.URL})}.Open(t.Context(), checkpoint.Origin{Repo: tinyRepo})).Plan(t.Context(), "w4a16", checkpoint.Target{Format: checkpoint.Safetensors}))
	must(checkpoint.Builder{Downloads: t.TempDir()}.Build(t.Context(), plan, made, checkpoint.Reporter{}))
	s.hub.AddRepo(tinyRepo+"-W4A16", made)

	id := s.await(s.submit(`{model_repo: test/tiny, quantization: w4a16}`), lease.Deployed).SubmissionID
	// With no disk budget the copy is evicted, and a redeploy must take the same one again.
	must(s.Teardown(t.Context(), id))
	eventually(t, "the artifact is evicted", func() bool { return len(s.entries("artifacts")) == 0 })
	must(s.Redeploy(t.Context(), id, ""))
	s.await(id, lease.Deployed)
	const download = "Downloading snapshot of test/tiny-W4A16"
	wantInOrder(t, s.log(id), "Checking if test/tiny-W4A16 already exists in test", "Model already exists", download, "torndown", download)
	wantNone(t, s.log(id), "Quantized to")
}
