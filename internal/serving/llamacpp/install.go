package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"gauntlet/internal/platform/fault"
)

// source is one way to fill the cache's bin folder.
type source struct {
	name string
	// description says what fetch will do, where, and about how much room it takes.
	description string
	fetch       func(ctx context.Context, progress io.Writer) error
}

type platform struct{ os, arch string }

// Ensure returns a llama.cpp that has loaded its back ends: the one that [Find] returns, or else a new one in
// the cache. Only the cache's is ever replaced. A failure or a kill leaves nothing there that Find accepts.
func Ensure(ctx context.Context, dir string, progress io.Writer) (Install, error) {
	found, err := Find(dir)
	if err != nil && dir != "" {
		return Install{}, err
	}
	if err == nil {
		if _, err = found.Inspect(ctx); !found.isCached() || !needsReplacing(err) {
			return found, err
		}
	}
	c, err := openCache()
	if err != nil {
		return Install{}, err
	}
	return c.install(ctx, progress, sources(releaseAPI, c, platform{runtime.GOOS, runtime.GOARCH}))
}

// needsReplacing reads the error of [Install.Inspect]. A slow machine is no reason to replace a build.
func needsReplacing(err error) bool { return fault.Is(err, codeBroken) && !errors.Is(err, errSilent) }

// sources lists the builds for a platform, fastest first. The official ones choose their
// instructions on the processor that they run on, and conda-forge's for x86 use only SSE3.
func sources(api string, c cache, p platform) (all []source) {
	if release, ok := releaseSource(api, c, p); ok {
		all = append(all, release)
	}
	if conda, ok := condaSource(c, p); ok {
		all = append(all, conda)
	}
	return all
}

// install takes the first of the sources whose build works. Of two at once, the second waits and then uses the first one's work.
func (c cache) install(ctx context.Context, progress io.Writer, sources []source) (Install, error) {
	lock, err := c.lock(ctx, progress)
	if err != nil {
		return Install{}, installFailed(ctx, err.Error())
	}
	defer lock.Close()

	if install, ok := c.find(); ok {
		_, err := install.Inspect(ctx)
		if !needsReplacing(err) {
			return install, err
		}
		fmt.Fprintln(progress, "Installing llama.cpp again, because", fault.From(err).Message)
	}
	if len(sources) == 0 {
		return Install{}, fault.New(fault.Blocked, "llama_cpp_unsupported_platform", "Gauntlet cannot install llama.cpp on %s/%s", runtime.GOOS, runtime.GOARCH).
			WithHint("build it from source, and put %s and %s on PATH", serverName, quantizeName)
	}
	var failures []string
	for _, s := range sources {
		if len(failures) > 0 {
			fmt.Fprintln(progress, "Passing over", failures[len(failures)-1])
		}
		fmt.Fprintln(progress, s.description)
		install, err := c.replace(ctx, progress, s)
		if err == nil {
			return install, nil
		}
		failures = append(failures, fmt.Sprintf("%s: %v", s.name, errors.Join(err, c.clear())))
		if ctx.Err() != nil {
			break
		}
	}
	return Install{}, installFailed(ctx, strings.Join(failures, "; "))
}

func (c cache) replace(ctx context.Context, progress io.Writer, s source) (Install, error) {
	if err := c.clear(); err != nil {
		return Install{}, err
	}
	if err := s.fetch(ctx, progress); err != nil {
		return Install{}, err
	}
	install, ok := firstIn(c.bin())
	if !ok {
		return Install{}, fmt.Errorf("it lacks %s or %s", serverName, quantizeName)
	}
	if _, err := install.inspect(ctx); err != nil {
		return Install{}, err
	}
	return install, c.markComplete()
}

func installFailed(ctx context.Context, why string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fault.New(fault.Blocked, "llama_cpp_install_failed", "llama.cpp could not be installed (%s)", why).
		WithHint("fix that and run `gauntlet engine install` again; with micromamba or conda on PATH it also tries conda-forge's build, " +
			"which brings its own libraries. Or put a build of your own on PATH, as `brew install llama.cpp` does")
}
