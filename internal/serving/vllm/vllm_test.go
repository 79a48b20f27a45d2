package vllm_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/vllm"
	"gauntlet/internal/testenv"
)

// environment makes a virtual environment, and returns it and its vllm.
func environment(t *testing.T) (dir, program string) {
	t.Helper()
	dir = t.TempDir()
	program = filepath.Join(dir, "bin", "vllm")
	if err := os.Mkdir(filepath.Dir(program), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(program, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	return dir, program
}

func TestFindTakesTheProgramItsFolderOrItsEnvironmentBeforePath(t *testing.T) {
	_, onPath := environment(t)
	t.Setenv("PATH", filepath.Dir(onPath))
	dir, program := environment(t)
	t.Chdir(dir)
	for setting, want := range map[string]string{
		"": onPath, program: program, filepath.Dir(program): program, dir: program, "bin": program, ".": program,
	} {
		if got, err := vllm.Find(setting); got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", setting, got, err, want)
		}
	}
}

func TestAMissingVLLMIsAFaultThatNamesTheNextStep(t *testing.T) {
	_, onPath := environment(t)
	for _, tt := range []struct{ path, setting, says string }{
		{t.TempDir(), "", "pip install vllm==" + vllm.Version},
		{filepath.Dir(onPath), t.TempDir(), "correct the setting"},
		{filepath.Dir(onPath), ".", "correct the setting"},
	} {
		t.Setenv("PATH", tt.path)
		if _, err := vllm.Find(tt.setting); !fault.Is(err, "vllm_missing") || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("%q gives %v, want a fault that says %q", tt.setting, err, tt.says)
		}
	}
}

// bench/peers/test_vllm.py gives each line of the golden file to vLLM's own parser.
func TestArgs(t *testing.T) {
	var lines strings.Builder
	for _, serve := range []vllm.Serve{
		{Name: "plain", Slots: 16},
		{Name: "sharing", Slots: 64, MaxLength: 4096, MemoryShare: 0.375, CacheBytes: 5 << 30},
		{Name: "wide", Slots: 256, MaxLength: 8192, TensorParallel: 4},
		{Name: "tools", Slots: 16, ToolParser: "hermes", ReasoningParser: "qwen3"},
		{Name: "judge", Slots: 16, MaxLength: 512, Task: "classify", Pooling: "cls"},
		{Name: "reward", Slots: 16, MaxLength: 2048, Task: "classify", Pooling: "last"},
		{Name: "embedder", Slots: 16, MaxLength: 256, Task: "embed", Pooling: "mean"},
	} {
		lines.WriteString(strings.Join(serve.Args(), " ") + "\n")
	}
	testenv.Golden(t, "testdata/args.txt", lines.String())
}

func TestParsersFollowTheTemplatesMarkers(t *testing.T) {
	for template, want := range map[string][2]string{
		"<|im_start|>{{ content }}":                                 {},
		"<|im_start|><tool_call>":                                   {"hermes", ""},
		"<|im_start|><tool_call><function= enable_thinking <think>": {"qwen3_coder", "qwen3"},
		"<|start_header_id|>ipython":                                {"llama3_json", ""},
	} {
		if tools, reasoning := vllm.Parsers(template); [2]string{tools, reasoning} != want {
			t.Errorf("%s gives %q and %q, want %q", template, tools, reasoning, want)
		}
	}
}

func TestShareLeavesOutWhatTheDriverHasTaken(t *testing.T) {
	gpu := hardware.Device{Memory: 80 << 30}
	for name, tt := range map[string]struct {
		memory  int64
		devices []hardware.Device
		want    float64
	}{
		"half a GPU":      {40 << 30, []hardware.Device{gpu}, 0.475},
		"a whole GPU":     {80 << 30, []hardware.Device{gpu}, 0.975},
		"unequal GPUs":    {22 << 30, []hardware.Device{{Memory: 40 << 30}, gpu}, 0.25},
		"a tiny model":    {1 << 20, []hardware.Device{gpu}, 0.001},
		"more than all":   {200 << 30, []hardware.Device{gpu}, 1},
		"an unknown need": {0, []hardware.Device{gpu}, 0},
		"no device":       {40 << 30, nil, 0},
	} {
		if got := vllm.Share(tt.memory, tt.devices); got != tt.want {
			t.Errorf("%s: got %v, want %v", name, got, tt.want)
		}
	}
}
