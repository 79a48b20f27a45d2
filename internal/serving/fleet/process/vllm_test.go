package process_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/testenv"
)

func vllmSpec(weights string, gpus ...string) fleet.Spec {
	s := spec(weights)
	s.Engine, s.MaxLength = "vllm", 512
	s.Need = hardware.Need{Devices: max(1, len(gpus)), Memory: 30 << 30, Cache: 4 << 30}
	for _, gpu := range gpus {
		s.Devices = append(s.Devices, hardware.Device{ID: gpu, Kind: hardware.NVIDIA, Memory: 80 << 30})
	}
	return s
}

// standIn is a runtime whose vllm is that of a fake GPU host.
type standIn struct {
	*process.Runtime
	binDir string
}

func newStandIn(t *testing.T) standIn {
	t.Helper()
	binDir := processtest.FakeGPUHost(t)
	return standIn{processtest.New(t, process.Config{VLLM: at(filepath.Join(binDir, "vllm"))}), binDir}
}

// serve returns the URL of a healthy engine, and how it was started.
func (s standIn) serve(t *testing.T, spec fleet.Spec) (string, processtest.VLLMStart) {
	t.Helper()
	must(t, s.Ensure(t.Context(), spec))
	url := processtest.Await(t, s, spec.ID, fleet.Healthy).URL
	starts := processtest.VLLMStarts(t, s.binDir)
	return url, starts[len(starts)-1]
}

// bench/peers/test_vllm.py gives each command in the golden file to vLLM's own parser.
func TestVLLMsCommandLines(t *testing.T) {
	t.Parallel()
	host, weights := newStandIn(t), modeltest.Tiny(t)
	var commands strings.Builder
	for name, gpus := range [][]string{{"1"}, {"2", "3"}, nil} {
		s := vllmSpec(weights, gpus...)
		s.ID = fleet.DeploymentID(fmt.Sprint("tiny-", name))
		url, start := host.serve(t, s)
		line := fmt.Sprintf("CUDA_VISIBLE_DEVICES=%s vllm %s\n", start.Getenv("CUDA_VISIBLE_DEVICES"), strings.Join(start.Args, " "))
		commands.WriteString(strings.NewReplacer(weights, "/weights", socketOf(url), "/engine.sock").Replace(line))
	}
	testenv.Golden(t, "testdata/vllm-commands.txt", commands.String())
}

// bench/peers/test_vllm.py looks for each name in the golden file among vLLM's settings.
func TestTheVariablesThatAreNamedForVLLM(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "VLLM_") {
			t.Setenv(name, "") // so that it is put back
			must(t, os.Unsetenv(name))
		}
	}
	_, start := newStandIn(t).serve(t, vllmSpec(modeltest.Tiny(t), "0"))
	var names strings.Builder
	for _, pair := range slices.Sorted(slices.Values(start.Env)) {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "VLLM_") {
			names.WriteString(name + "\n")
		}
	}
	testenv.Golden(t, "testdata/vllm-variables.txt", names.String())
}

func TestVLLMIsPrivateAndOfflineWhateverItInherits(t *testing.T) {
	const key = "a-key-for-some-endpoint"
	for variable, value := range map[string]string{
		"VLLM_API_KEY": key, "HF_TOKEN": key, "HF_HUB_OFFLINE": "0", "VLLM_NO_USAGE_STATS": "0", "VLLM_HOST_IP": "0.0.0.0", "CUDA_VISIBLE_DEVICES": "0,1",
	} {
		t.Setenv(variable, value)
	}
	url, start := newStandIn(t).serve(t, vllmSpec(modeltest.Tiny(t), "1"))

	for variable, want := range map[string]string{
		"HF_HUB_OFFLINE": "1", "VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "VLLM_HOST_IP": "127.0.0.1", "CUDA_VISIBLE_DEVICES": "1",
	} {
		if got := start.Getenv(variable); got != want {
			t.Errorf("%s is %q, want %q", variable, got, want)
		}
	}
	if strings.Contains(fmt.Sprint(start.Args, start.Env), key) {
		t.Error("it was given a key")
	}
	if !slices.Contains(start.Args, "--no-trust-remote-code") || start.Flag("--host")+start.Flag("--port") != "" {
		t.Errorf("started with %q", start.Args)
	}
	private := filepath.Dir(socketOf(url))
	info, err := os.Stat(private)
	must(t, err)
	if inner := start.Getenv("VLLM_RPC_BASE_PATH"); info.Mode().Perm() != 0o700 || filepath.Dir(inner) != private {
		t.Errorf("its sockets are in %s (%v) and %s", private, info.Mode(), inner)
	}
}

// wantGone waits for the processes to end. One that nobody has reaped holds no memory, and counts as gone.
func wantGone(t *testing.T, pids ...int) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for _, pid := range pids {
		for syscall.Kill(pid, 0) == nil {
			if state, _ := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output(); strings.HasPrefix(string(state), "Z") {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("process %d still runs", pid)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func TestVLLMsWorkersEndWithItAndItsNeighbourServesOn(t *testing.T) {
	t.Parallel()
	host, s := newStandIn(t), vllmSpec(modeltest.Tiny(t), "0")
	_, deleted := host.serve(t, s)
	s.ID = "neighbour"
	url, crashed := host.serve(t, s)

	must(t, host.Delete(t.Context(), id))
	wantGone(t, deleted.PID, deleted.WorkerPID)
	if _, err := os.Stat(deleted.Getenv("TMPDIR")); err == nil || deleted.Getenv("TMPDIR") == "" {
		t.Error("its temporary files are still there")
	}
	models, err := ask(t.Context(), url, "/v1/models", "")
	must(t, err)
	wantText(t, models, `"id":"neighbour"`)

	must(t, syscall.Kill(crashed.PID, syscall.SIGKILL))
	processtest.Await(t, host, s.ID, fleet.Exited)
	wantGone(t, crashed.WorkerPID)
}

func TestAModelWithAShorterContextThanTheLimitIsServedWithItsOwn(t *testing.T) {
	t.Parallel()
	s := vllmSpec(modeltest.Tiny(t), "0")
	modeltest.SetJSON(t, s.Weights, "config.json", "max_position_embeddings", "256")
	url, _ := newStandIn(t).serve(t, s)
	models, err := ask(t.Context(), url, "/v1/models", "")
	must(t, err)
	wantText(t, models, `"max_model_len":256`)
}
