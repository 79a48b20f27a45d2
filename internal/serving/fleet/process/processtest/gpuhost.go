package processtest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// FakeGPUHost returns a folder to put first on PATH. It holds an nvidia-smi that lists
// H100s with the given bytes of memory, and a vllm that checks its model's folder, then
// answers as [enginetest.VLLM] does. The vllm is this test binary, started again.
func FakeGPUHost(t testing.TB, gpuMemory ...int64) (binDir string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	listing := "echo No devices were found; exit 6"
	if len(gpuMemory) > 0 {
		listing = ""
	}
	for i, memory := range gpuMemory {
		listing += fmt.Sprintf("echo '%d, GPU-%08x-0000-0000-0000-000000000000, %d, 9.0, Disabled, NVIDIA H100 80GB HBM3'\n", i, i, memory>>20)
	}
	binDir = t.TempDir()
	Script(t, filepath.Join(binDir, "nvidia-smi"), listing)
	Script(t, filepath.Join(binDir, "vllm"), fmt.Sprintf(`%s=%q exec %q "$@"`, standInVariable, binDir, self))
	return binDir
}

// Script writes a shell script that can be run at once.
func Script(t testing.TB, path, text string) {
	t.Helper()
	syscall.ForkLock.RLock() // a parallel test's fork would hold the file open for writing, and so unfit to run
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text), 0o755); err != nil {
		t.Fatal(err)
	}
}

// VLLMStart is one start of the vllm of a [FakeGPUHost].
type VLLMStart struct {
	Args      []string // "serve", the model's folder, and the flags
	Env       []string // as KEY=VALUE
	PID       int
	WorkerPID int // of a child that only SIGKILL ends
}

// Flag returns what follows the last use of a flag such as --max-num-seqs, or "".
func (s VLLMStart) Flag(name string) string {
	for i := len(s.Args) - 2; i >= 0; i-- {
		if s.Args[i] == name {
			return s.Args[i+1]
		}
	}
	return ""
}

// Getenv returns the value of a variable, or "".
func (s VLLMStart) Getenv(key string) string {
	for _, pair := range slices.Backward(s.Env) {
		if value, ok := strings.CutPrefix(pair, key+"="); ok {
			return value
		}
	}
	return ""
}

const startsFile = "starts.jsonl"

// VLLMStarts returns the starts so far of the vllm in a [FakeGPUHost], oldest first.
func VLLMStarts(t testing.TB, binDir string) []VLLMStart {
	t.Helper()
	notes, err := os.ReadFile(filepath.Join(binDir, startsFile))
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	var starts []VLLMStart
	for line := range strings.Lines(string(notes)) {
		var s VLLMStart
		if err := json.Unmarshal([]byte(line), &s); err != nil {
			t.Fatal(err)
		}
		starts = append(starts, s)
	}
	return starts
}
