package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"

	"gauntlet/internal/platform/fault"
)

// Plan is a way to install llama.cpp on this machine.
type Plan struct {
	// Description says what Run will do, where, and about how much room it takes.
	Description string

	cache cache
	// fetch installs llama.cpp, and returns the folder of its programs.
	fetch func(ctx context.Context, progress io.Writer) (dir string, err error)
}

// PlanInstall chooses a package manager that is present, or else llama.cpp's own release. It changes nothing.
func PlanInstall() (Plan, error) {
	c, err := openCache()
	if err != nil {
		return Plan{}, err
	}
	here := platform{runtime.GOOS, runtime.GOARCH}
	for _, m := range managers {
		if path, err := exec.LookPath(m.name); err == nil {
			return m.plan(path, c, here), nil
		}
	}
	return releasePlan(ReleasesURL, c, here)
}

type platform struct{ os, arch string }

// Run installs llama.cpp and checks that it runs. If it fails or is killed, it
// leaves nothing in the cache that [Find] accepts. Of two at once, the second
// waits and then uses the first one's work.
func (p Plan) Run(ctx context.Context, progress io.Writer) (Install, error) {
	lock, err := p.cache.lock(ctx, progress)
	if err != nil {
		return Install{}, installFailed(ctx, err)
	}
	defer lock.Close()

	if install, ok := p.cache.find(); ok {
		if _, err := install.output(ctx, "--version"); err == nil {
			return install, nil
		}
		if ctx.Err() != nil {
			return Install{}, context.Cause(ctx)
		}
	}
	install, err := p.replace(ctx, progress)
	if err != nil {
		return Install{}, installFailed(ctx, errors.Join(err, p.cache.clear()))
	}
	return install, nil
}

func (p Plan) replace(ctx context.Context, progress io.Writer) (Install, error) {
	if err := p.cache.clear(); err != nil {
		return Install{}, err
	}
	dir, err := p.fetch(ctx, progress)
	if err != nil {
		return Install{}, err
	}
	install, ok := firstIn(dir)
	if !ok {
		return Install{}, fmt.Errorf("%s lacks %s or %s", dir, serverName, quantizeName)
	}
	if _, err := install.output(ctx, "--version"); err != nil {
		return Install{}, err
	}
	if dir == p.cache.bin() { // Homebrew's is found on PATH instead
		return install, p.cache.markComplete()
	}
	return install, nil
}

func installFailed(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fault.New(fault.Blocked, "llama_cpp_install_failed", "llama.cpp could not be installed: %v", err).
		WithHint("run `gauntlet engine install` again, or put a build from %s on PATH", ReleasesURL).WithCause(err)
}
