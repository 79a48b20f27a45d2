package llamacpp

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/platform/hardware"
)

func TestDevicesAreTheGPUsOfEveryBackend(t *testing.T) {
	install := writeInstall(t, t.TempDir())
	writeProgram(t, install.Server, `[ "$1" = --list-devices ] && echo 'ggml_cuda_init: found 1 CUDA devices (Total VRAM: 22478 MiB):
  Device 0: NVIDIA L4, compute capability 8.9, VMM: yes, VRAM: 22478 MiB
Available devices:
  CUDA0: NVIDIA L4 (22478 MiB, 22290 MiB free)
  ROCm0: AMD Instinct MI210 (65520 MiB, 100 MiB free)
  Vulkan1: Intel(R) Arc(tm) A770 Graphics (DG2) (16288 MiB, 14659 MiB free)
  BLAS: Accelerate (0 MiB, 0 MiB free)'`)
	got, err := install.Devices(t.Context())
	must(t, err)
	want := []hardware.Device{
		{ID: "CUDA0", Kind: hardware.NVIDIA, Name: "NVIDIA L4", Memory: 22478 << 20},
		{ID: "ROCm0", Kind: hardware.AMD, Name: "AMD Instinct MI210", Memory: 65520 << 20},
		{ID: "Vulkan1", Kind: hardware.Other, Name: "Intel(R) Arc(tm) A770 Graphics (DG2)", Memory: 16288 << 20},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAServerThatCannotListItsDevicesIsBroken(t *testing.T) {
	install := writeInstall(t, t.TempDir())
	writeProgram(t, install.Server, "echo libcuda.so.1: cannot open shared object file >&2; exit 127")
	_, err := install.Devices(t.Context())
	wantFault(t, err, "llama_cpp_broken", "libcuda.so.1")
}

func TestAnIntegratedGPUIsPassedOverAsLlamaCppDoes(t *testing.T) {
	gpus := []hardware.Device{{ID: "Vulkan0", Name: "Intel(R) UHD Graphics 770"}, {ID: "Vulkan1", Name: "NVIDIA GeForce RTX 4070"}}
	for log, want := range map[string][]hardware.Device{
		"I llama_prepare_model_devices: using device Vulkan1 (NVIDIA GeForce RTX 4070) (0000:01:00.0) - 11000 MiB free": gpus[1:],
		"other words": gpus,
	} {
		install := writeInstall(t, t.TempDir())
		writeProgram(t, install.Server, "echo '"+log+"'; echo error loading model; exit 1")
		got, err := install.Preferred(t.Context(), gpus)
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestAGPUThatTheBuildCannotUseIsNamed(t *testing.T) {
	path, c := bareMachine(t)
	install := writeInstall(t, c.bin())
	if got := install.GPUWarning(t.Context()); strings.Contains(got, "NVIDIA") {
		t.Errorf("without an NVIDIA GPU: %s", got)
	}
	writeProgram(t, filepath.Join(path, "nvidia-smi"), "echo '0, GPU-1, 15360, 7.5, Disabled, Tesla T4'")
	for listed, unused := range map[string]bool{"BLAS: MKL": true, "Vulkan0: Intel(R) UHD Graphics 770": true, "Vulkan0: Tesla T4": false, "CUDA0: Tesla T4": false} {
		writeProgram(t, install.Server, "echo '  "+listed+" (15360 MiB, 15000 MiB free)'")
		if got := install.GPUWarning(t.Context()); strings.Contains(got, "Tesla T4") != unused {
			t.Errorf("with %s listed, the warning is %q", listed, got)
		}
	}
}

func TestADriverIsAdvisedOnlyForABuildThatHasVulkan(t *testing.T) {
	for file, want := range map[string]string{
		"bin/libggml-cpu.so": "gauntlet engine install", "bin/libggml-vulkan.so": "vulkaninfo", "lib/libggml-vulkan.so": "vulkaninfo",
	} {
		path, c := bareMachine(t)
		writeProgram(t, filepath.Join(path, "nvidia-smi"), "echo '0, GPU-1, 15360, 7.5, Disabled, Tesla T4'")
		writeProgram(t, filepath.Join(string(c), file), "")
		if got := writeInstall(t, c.bin()).GPUWarning(t.Context()); !strings.Contains(got, want) {
			t.Errorf("with %s, the warning is %q, want %q in it", file, got, want)
		}
	}
}
