package process_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/serving/vllm"
)

func TestAVLLMThatCannotLoadEndsAtOnceWithTheCauseAndTheNextStep(t *testing.T) {
	t.Parallel()
	const (
		core  = "(EngineCore pid=71) ERROR 03-04 05:06:07 [core.py:1100] "
		api   = "(APIServer pid=70) "
		noise = "WARNING 03-04 05:06:01 [import_utils.py:40] ModuleNotFoundError: No module named 'optional'\n" + api + "Traceback (most recent call last):\n"
		echo  = "\n" + api + "RuntimeError: Engine core initialization failed. See root cause above."
		room  = ": stop other programs that use the GPU, or choose a smaller quantization"
	)
	for said, want := range map[string]string{
		core + "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 640.00 MiB. GPU 0 has a total capacity of 79.11 GiB": "the GPU ran out of memory when vLLM asked for 640.00 MiB more" + room,

		core + "ValueError: Free memory on device cuda:0 (11.5/79.11 GiB) on startup is less than desired GPU memory utilization (0.35, 27.69 GiB). Decrease": "the GPU has 11.5 GiB of memory free, and this engine needs 27.69 GiB" + room,

		core + "ValueError: To serve at least one request with the model's max seq len (8192), (1.25 GiB KV cache is needed, which is larger than the available KV cache memory (0.5 GiB). Based on": "one request of 8192 tokens needs 1.25 GiB of cache, and this engine has 0.5 GiB: lower max_input_tokens",

		api + "pydantic_core._pydantic_core.ValidationError: 1 validation error for ModelConfig\n" +
			api + "  Value error, Model architectures ['NewForCausalLM'] are not supported for now. Supported architectures: dict_keys(['A']) [type=value_error]": "this vLLM does not know the architecture NewForCausalLM: install a release that does (Gauntlet is checked with " + vllm.Version + ")",

		"vllm: error: unrecognized arguments: --language-model-only": "error: unrecognized arguments: --language-model-only",

		core + "OSError: cannot read /srv/data/artifacts/7f/model.safetensors": "OSError: cannot read model.safetensors",
	} {
		runs := filepath.Join(t.TempDir(), "runs")
		runtime := processtest.New(t, process.Config{VLLM: script(t, fmt.Sprintf("echo >>%q; cat <<'END'\n%s\nEND\nexit 1", runs, noise+said+echo))})
		must(t, runtime.Ensure(t.Context(), vllmSpec("weights", "0")))
		if _, got, _ := strings.Cut(processtest.Await(t, runtime, id, fleet.Exited).LastError, "exited with code 1\n"); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		if count, _ := os.ReadFile(runs); len(count) != 1 {
			t.Errorf("it was started %d times after %q", len(count), said)
		}
	}
}

func TestAVLLMThatLosesItsCoreSaysSoThoughItExitsInGoodOrder(t *testing.T) {
	t.Parallel()
	runtime := processtest.New(t, process.Config{VLLM: script(t,
		`echo "(APIServer pid=70) WARNING 03-04 05:06:07 [core_client.py:879] [shutdown] MPClient: engine core exited unexpectedly; starting cleanup"`)})
	must(t, runtime.Ensure(t.Context(), vllmSpec("weights", "0")))
	wantText(t, processtest.Await(t, runtime, id, fleet.Exited).LastError, "one of its processes died")
}
