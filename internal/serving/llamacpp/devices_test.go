package llamacpp

import (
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
