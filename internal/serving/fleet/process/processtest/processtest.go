// Package processtest starts real engines for other packages' tests, and stands in
// for a GPU and vLLM. Importing it stands in for a TestMain that calls [child.Main].
package processtest

import (
	"path/filepath"
	"testing"
	"time"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/serving/vllm"
	"gauntlet/internal/testenv"
)

func init() {
	child.Main()
	standInMain()
}

var testSize = fleet.Size{Slots: 16, ContextTokens: 8192}

// Start serves a GGUF file with 16 slots and 8,192 tokens until the test ends,
// and returns the engine's URL once it is healthy. Without llama.cpp the test skips.
func Start(t testing.TB, ggufPath string) (url string) {
	t.Helper()
	runtime := New(t, process.Config{})
	spec := fleet.Spec{ID: "test", Weights: ggufPath, Engine: engine.LlamaCpp, Size: testSize}
	if err := runtime.Ensure(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	return Await(t, runtime, spec.ID, fleet.Healthy).URL
}

// StartVLLM serves a checkpoint's folder with the real vLLM that [vllm.Find] finds from
// setting, on the first GPU if there is one, until the test ends. It returns once that is healthy.
func StartVLLM(t testing.TB, setting, checkpoint string) engine.Target {
	t.Helper()
	runtime, spec := New(t, RealVLLM(setting)), vllmSpec(t)
	spec.Weights = checkpoint
	if err := runtime.Ensure(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	return engine.Target{URL: Await(t, runtime, spec.ID, fleet.Healthy).URL, Dialect: engine.VLLM, Slots: spec.Slots}
}

// RealVLLM is the config of a runtime that starts the vLLM that [vllm.Find] finds from setting.
func RealVLLM(setting string) process.Config {
	return process.Config{
		VLLM:      func() (string, error) { return vllm.Find(setting) },
		ExtraArgs: []string{"--enforce-eager"}, // compiling takes minutes
	}
}

func vllmSpec(t testing.TB) fleet.Spec {
	t.Helper()
	gpus, err := hardware.GPUs(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return fleet.Spec{
		ID: "test", Engine: engine.VLLM, Size: testSize, MaxLength: 4096,
		Devices: gpus[:min(1, len(gpus))], Need: hardware.Need{Devices: 1, Memory: 4 << 30, Cache: 512 << 20},
	}
}

// New returns a runtime that is closed when the test ends. Fields left zero
// become a temporary folder, one thread and, unless VLLM is set, the real llama-server.
func New(t testing.TB, config process.Config) *process.Runtime {
	t.Helper()
	if config.Server == nil && config.VLLM == nil {
		server := filepath.Join(testenv.LlamaCpp(t), "llama-server")
		config.Server = func() (string, error) { return server, nil }
	}
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	config.Threads = max(config.Threads, 1)
	runtime, err := process.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := runtime.Close(); err != nil {
			t.Error(err)
		}
	})
	return runtime
}

// Await returns the instance once it is in the given phase. The test fails if it exits first.
func Await(t testing.TB, runtime fleet.Runtime, id fleet.DeploymentID, phase fleet.Phase) fleet.Instance {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		list, err := runtime.List(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, in := range list {
			switch {
			case in.ID != id:
			case in.Phase == phase:
				return in
			case in.Phase == fleet.Exited:
				t.Fatalf("engine %s exited: %s", id, in.LastError)
			}
		}
	}
	t.Fatalf("engine %s never reached phase %v", id, phase)
	return fleet.Instance{}
}
