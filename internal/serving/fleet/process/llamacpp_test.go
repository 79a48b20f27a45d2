package process_test

import (
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/testenv"
)

func onGPUs(s fleet.Spec, ids ...string) fleet.Spec {
	for _, id := range ids {
		s.Devices = append(s.Devices, hardware.Device{ID: id, Kind: hardware.NVIDIA})
	}
	return s
}

func TestLlamaServerPutsEveryLayerOnItsGPUsOrNoneOnAny(t *testing.T) {
	t.Parallel()
	onCPU := spec("model.gguf")
	onCPU.Devices = []hardware.Device{{ID: "cpu", Kind: hardware.CPU}}
	for _, tt := range []struct {
		spec fleet.Spec
		want string
	}{
		{spec("model.gguf"), "none --gpu-layers 0"},
		{onCPU, "none --gpu-layers 0"},
		{onGPUs(spec("model.gguf"), "CUDA1"), "CUDA1 --gpu-layers all"},
		{onGPUs(spec("model.gguf"), "CUDA0", "CUDA2"), "CUDA0,CUDA2 --gpu-layers all --tensor-split 1,1"},
	} {
		runtime := processtest.New(t, process.Config{Server: script(t, `all="$*"; echo "error: ${all#*--device }"; exit 1`)})
		must(t, runtime.Ensure(t.Context(), tt.spec))
		if _, got, _ := strings.Cut(processtest.Await(t, runtime, id, fleet.Exited).LastError, "error: "); got != tt.want {
			t.Errorf("%+v gives --device %q, want %q", tt.spec.Devices, got, tt.want)
		}
	}
}

func TestTheRealLlamaServerTakesTheFlagsForGPUs(t *testing.T) {
	t.Parallel()
	// Only the devices' names are replaced, as a build refuses those that it lacks.
	server := filepath.Join(testenv.LlamaCpp(t), "llama-server")
	runtime := processtest.New(t, process.Config{Server: script(t,
		`for arg; do shift; [ "$arg" = CUDA0,CUDA1 ] && arg=none; set -- "$@" "$arg"; done; exec '`+server+`' "$@"`)})
	must(t, runtime.Ensure(t.Context(), onGPUs(spec(modeltest.TinyGGUF(t)), "CUDA0", "CUDA1")))
	wantGenerates(t, processtest.Await(t, runtime, id, fleet.Healthy).URL)
}

func TestAGPUThatLlamaServerLacksIsNamedAndNotReplacedByTheCPU(t *testing.T) {
	t.Parallel()
	runtime := processtest.New(t, process.Config{})
	must(t, runtime.Ensure(t.Context(), onGPUs(spec(modeltest.TinyGGUF(t)), "CUDA99")))
	wantText(t, processtest.Await(t, runtime, id, fleet.Exited).LastError, "invalid device: CUDA99")
}

func TestAFullGPUIsToldWithTheNextStep(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ device, output, size string }{
		{"CUDA0", "0.01.200.000 E ggml_backend_cuda_buffer_type_alloc_buffer: allocating 13302.36 MiB on device 0: cudaMalloc failed: out of memory", "13302.36 MiB"},
		{"Vulkan0", "ggml_vulkan: Device memory allocation of size 1073741824 failed.\nggml_vulkan: vk::Device::allocateMemory: ErrorOutOfDeviceMemory", "1073741824 bytes"},
	} {
		t.Run(c.device, func(t *testing.T) {
			t.Parallel()
			runtime := processtest.New(t, process.Config{Server: script(t, "echo '"+c.output+"'; exit 1")})
			must(t, runtime.Ensure(t.Context(), onGPUs(spec("model.gguf"), c.device)))
			wantText(t, processtest.Await(t, runtime, id, fleet.Exited).LastError, "ran out of memory", c.size, "smaller quantization")
		})
	}
}
