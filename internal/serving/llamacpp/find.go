// Package llamacpp finds, installs and inspects llama.cpp, the one outside
// program that Gauntlet needs. It prefers a copy that the operator chose, and
// installs its own only when asked, after saying what that will take.
package llamacpp

import (
	"os"
	"os/exec"
	"path/filepath"

	"gauntlet/internal/platform/fault"
)

// Build is the release of llama.cpp that Gauntlet is tested with and installs.
const Build = "9222"

const (
	serverName   = "llama-server"
	quantizeName = "llama-quantize"
)

// Install is a copy of llama.cpp: the absolute paths of two programs in one folder.
type Install struct {
	Server   string
	Quantize string
}

// Find returns the llama.cpp in dir or its bin folder. If dir is empty, it
// returns the one on PATH, or else the one in Gauntlet's cache.
func Find(dir string) (Install, error) {
	if dir != "" {
		if install, ok := firstIn(dir, filepath.Join(dir, "bin")); ok {
			return install, nil
		}
		return Install{}, missing("the settings put llama.cpp in %s, which lacks %s or %s", dir, serverName, quantizeName).
			WithHint("correct the setting, or remove it and run `gauntlet engine install`")
	}
	if install, ok := onPath(); ok {
		return install, nil
	}
	if c, err := openCache(); err == nil {
		if install, ok := c.find(); ok {
			return install, nil
		}
	}
	if _, err := exec.LookPath(serverName); err == nil {
		return Install{}, missing("the %s on PATH has no %s beside it", serverName, quantizeName)
	}
	return Install{}, missing("llama.cpp is not installed")
}

func missing(format string, args ...any) *fault.Error {
	return fault.New(fault.Blocked, "llama_cpp_missing", format, args...).WithHint("run `gauntlet engine install`")
}

func onPath() (Install, bool) {
	server, err := exec.LookPath(serverName)
	if err != nil {
		return Install{}, false
	}
	target, err := filepath.EvalSymlinks(server) // often only the server is linked into PATH
	if err != nil {
		return Install{}, false
	}
	return firstIn(filepath.Dir(server), filepath.Dir(target))
}

// firstIn returns the install in the first of dirs that holds both programs.
func firstIn(dirs ...string) (Install, bool) {
	for _, dir := range dirs {
		dir, err := filepath.Abs(dir)
		install := Install{Server: filepath.Join(dir, serverName), Quantize: filepath.Join(dir, quantizeName)}
		if err == nil && isProgram(install.Server) && isProgram(install.Quantize) {
			return install, true
		}
	}
	return Install{}, false
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
