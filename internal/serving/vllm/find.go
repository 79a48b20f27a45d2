// Package vllm finds the operator's vLLM, and says with which flags and variables
// Gauntlet starts one, as a child process or in a cluster. Gauntlet does not
// install vLLM: which build is right depends on the GPU and its driver.
package vllm

import (
	"os/exec"
	"path/filepath"

	"gauntlet/internal/platform/fault"
)

// Version is the release of vLLM against which Gauntlet's flags and requests are checked.
const Version = "0.35.0"

const (
	programName = "vllm"
	howToGet    = "run `pip install vllm==" + Version + "` in a virtual environment, and put its bin folder on PATH or name it in the setting runtime.vllm"
)

// Find returns the absolute path of the vllm program. The setting may name the
// program, its folder or its virtual environment; if it is empty, PATH is searched.
func Find(setting string) (string, error) {
	candidates := []string{programName}
	if setting != "" {
		dir, err := filepath.Abs(setting) // or "./vllm" would become a name to look for on PATH
		if err != nil {
			return "", err
		}
		candidates = []string{setting, filepath.Join(dir, programName), filepath.Join(dir, "bin", programName)}
	}
	for _, candidate := range candidates {
		if program, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(program)
		}
	}
	if setting != "" {
		return "", fault.New(fault.Blocked, "vllm_missing", "the settings put vLLM at %s, where there is no such program", setting).
			WithHint("correct the setting runtime.vllm, or remove it to use the vllm on PATH")
	}
	return "", fault.New(fault.Blocked, "vllm_missing", "vLLM is not on PATH").WithHint(howToGet)
}
