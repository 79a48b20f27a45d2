package hardware

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
)

func TestMain(m *testing.M) {
	child.Main()
	os.Exit(m.Run())
}

const (
	threeCards = `0, GPU-5fd1b1f4-7a0e-4c35-9d1c-0b6f3e2a9c11, 81559, 9.0, Disabled, NVIDIA H100 80GB HBM3
1, GPU-a27c90de-31b8-f6a2-44e0-7d5c18b3f902, 23034, 8.9, [N/A], NVIDIA L4
2, GPU-a2e4403b-9c67-0d1f-b835-62fa0e97c4d8, 15360, 7.5, [N/A], Tesla T4`
	slicedCard = "3, GPU-0c8e77a1-d402-5b9e-13fc-e9a4b6d05738, [Insufficient Permissions], 8.0, Enabled, NVIDIA A100-SXM4-80GB"
)

// onMachine leaves on PATH only an nvidia-smi that runs the script, or none for no
// script. Of the variables that hide GPUs, just the given KEY=VALUE pairs are set.
func onMachine(t *testing.T, script string, env ...string) {
	t.Helper()
	dir := t.TempDir()
	if script != "" {
		if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\nPATH=/bin:/usr/bin\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	for _, key := range []string{"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"} {
		t.Setenv(key, "") // so that it is put back
		_ = os.Unsetenv(key)
	}
	for _, pair := range env {
		key, value, _ := strings.Cut(pair, "=")
		t.Setenv(key, value)
	}
}

func listing(rows ...string) string { return fmt.Sprintf("echo '%s'", strings.Join(rows, "\n")) }

func found(t *testing.T, root fstest.MapFS) []Device {
	t.Helper()
	gpus, err := findGPUs(t.Context(), root, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return gpus
}

func ids(devices []Device) string {
	var list []string
	for _, d := range devices {
		list = append(list, d.ID)
	}
	return strings.Join(list, ",")
}

func TestNvidiaGPUsComeWithTheirMemoryAndWhetherTheyHaveFP8(t *testing.T) {
	onMachine(t, listing("WARNING: infoROM is corrupted at gpu 0000:3B:00.0", threeCards, slicedCard))
	want := []Device{
		{ID: "0", Kind: NVIDIA, Name: "NVIDIA H100 80GB HBM3", Memory: 81559 << 20, FP8: true},
		{ID: "1", Kind: NVIDIA, Name: "NVIDIA L4", Memory: 23034 << 20, FP8: true},
		{ID: "2", Kind: NVIDIA, Name: "Tesla T4", Memory: 15360 << 20},
	}
	got, err := GPUs(t.Context())
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestCUDAVisibleDevicesPicksGPUsAsTheDriverDoes(t *testing.T) {
	for list, want := range map[string]string{
		"2,0": "2,0", "1, 2": "1,2", "GPU-a27c,0": "1,0", "0,7,1": "0", "1,3": "1", "": "", "-1": "", "NoDevFiles": "",
	} {
		onMachine(t, listing(threeCards, slicedCard), "CUDA_VISIBLE_DEVICES="+list)
		if got := ids(found(t, nil)); got != want {
			t.Errorf("%q shows %q, want %q", list, got, want)
		}
	}
}

func TestAGPUWithoutMemoryOfItsOwnHasTheMachines(t *testing.T) {
	onMachine(t, listing("0, GPU-77d0c3b2-1e58-a94f-6b07-c2d81f5e3a64, [N/A], 12.1, [N/A], NVIDIA GB10"))
	cpu, err := Processors()
	if gpus := found(t, nil); err != nil || cpu.Memory < 1<<27 || len(gpus) != 1 || gpus[0].Memory != cpu.Memory || !gpus[0].FP8 {
		t.Errorf("got %+v beside %+v, %v", gpus, cpu, err)
	}
}

func TestAMachineWithoutGPUsIsNoError(t *testing.T) {
	for _, script := range []string{"", "echo No devices were found; exit 6"} {
		onMachine(t, script)
		if gpus := found(t, nil); len(gpus) > 0 {
			t.Errorf("with %q: %+v", script, gpus)
		}
	}
}

func TestGPUsThatCannotBeUsedAreAFaultThatSaysWhy(t *testing.T) {
	for name, tt := range map[string]struct {
		script, says string
		env          []string
		timeout      time.Duration
	}{
		"stale driver": {script: "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18", says: "version mismatch"},
		"hanging tool": {script: "exec sleep 600", timeout: 50 * time.Millisecond, says: "did not answer within 50ms"},
		"no memory":    {script: listing("0, GPU-1, [Unknown Error], 8.9, [N/A], NVIDIA L4"), says: "[Unknown Error]"},
		"only MIG":     {script: listing(slicedCard), says: "turn MIG off"},
		"a MIG slice":  {script: listing(threeCards), env: []string{"CUDA_VISIBLE_DEVICES=MIG-4d1e"}, says: "turn MIG off"},
	} {
		onMachine(t, tt.script, tt.env...)
		if tt.timeout == 0 {
			tt.timeout = time.Minute
		}
		if _, err := findGPUs(t.Context(), fstest.MapFS{}, tt.timeout); !fault.Is(err, "gpus_unreadable") || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("%s: got %v, want a fault that says %q", name, err, tt.says)
		}
	}
}

func TestACancelledSearchDoesNotBlameTheDriver(t *testing.T) {
	onMachine(t, "exec sleep 600")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := findGPUs(ctx, fstest.MapFS{}, time.Minute); !errors.Is(err, context.Canceled) || fault.Is(err, "gpus_unreadable") {
		t.Errorf("got %v", err)
	}
}

func TestAnEngineSeesOnlyItsOwnGPUs(t *testing.T) {
	for want, devices := range map[string][]Device{
		"CUDA_VISIBLE_DEVICES=3,1": {{ID: "3", Kind: NVIDIA}, {ID: "1", Kind: NVIDIA}},
		"HIP_VISIBLE_DEVICES=2":    {{ID: "2", Kind: AMD}},
		"CUDA_VISIBLE_DEVICES=":    {{ID: "cpu", Kind: CPU}},
	} {
		if got := Visibility(devices); !slices.Contains(got, want) {
			t.Errorf("%+v gives %q, want %s", devices, got, want)
		}
	}
}
