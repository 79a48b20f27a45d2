package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fakeConda puts two programs in its --prefix.
const fakeConda = `bin=$4/bin; mkdir -p "$bin"
for p in server quantize; do printf '#!/bin/sh\necho loading model\n' >"$bin/llama-$p"; chmod +x "$bin/llama-$p"; done
`

var linux = platform{"linux", "amd64"}

type writerFunc func(text string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

// installer installs from fixed sources.
type installer func(ctx context.Context, progress io.Writer) (Install, error)

func withConda(t *testing.T, manager, script string) (installer, cache) {
	t.Helper()
	path, c := bareMachine(t)
	writeProgram(t, filepath.Join(path, manager), script)
	conda, ok := condaSource(c, linux)
	if !ok {
		t.Fatalf("%s is not found", manager)
	}
	return func(ctx context.Context, progress io.Writer) (Install, error) {
		return c.install(ctx, progress, []source{conda})
	}, c
}

func TestEachPackageManagerInstallsWhereFindLooks(t *testing.T) {
	for _, manager := range []string{"micromamba", "mamba", "conda"} {
		run, c := withConda(t, manager, `echo "$@"; `+fakeConda)
		var said strings.Builder
		install, err := run(t.Context(), &said)
		must(t, err)
		wantFound(t, "", install)
		want := "create --yes --prefix " + string(c) + " --quiet --override-channels --channel conda-forge llama.cpp=9222=cpu_*\n"
		if !strings.HasSuffix(said.String(), want) || !strings.Contains(said.String(), "with "+manager) {
			t.Errorf("got %q, want the name of %s, and then %q", said.String(), manager, want)
		}
	}
}

func TestTheOperatorsOwnBuildIsCheckedAndNeverReplaced(t *testing.T) {
	path, _ := bareMachine(t)
	own := writeInstall(t, path)
	if got, err := Ensure(t.Context(), "", io.Discard); err != nil || got != own {
		t.Errorf("got %v and %v, want %v", got, err, own)
	}
	writeProgram(t, own.Server, "exit 127")
	_, err := Ensure(t.Context(), "", io.Discard)
	wantFault(t, err, codeBroken, "repair it")
	wantFound(t, "", own)
}

func TestAFailedInstallSaysWhyAndLeavesNothing(t *testing.T) {
	for want, script := range map[string]string{
		"exited with code 1 (no route to host)": fakeConda + "echo no route to host; exit 1",
		"lacks llama-server or llama-quantize":  fakeConda + `rm "$bin/llama-quantize"`,
		"no back end for the CPU":               fakeConda + `echo 'echo "system_info: n_threads = 2 / 2 | "' >>"$bin/llama-server"`,
		"GLIBC_2.99 not found":                  fakeConda + `echo 'echo GLIBC_2.99 not found; exit 127' >>"$bin/llama-server"`,
	} {
		run, c := withConda(t, "micromamba", script)
		_, err := run(t.Context(), io.Discard)
		wantFault(t, err, "llama_cpp_install_failed", want)
		if _, err := os.Stat(string(c)); err == nil {
			t.Errorf("%s: the cache is still there", want)
		}
	}
}

func TestAnUnfinishedInstallIsNeverFound(t *testing.T) {
	run, _ := withConda(t, "micromamba", fakeConda+"echo linking; sleep 600")
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := run(ctx, writerFunc(func(text string) {
		if strings.HasPrefix(text, "linking") {
			wantMissing(t, "", "not installed") // what a kill -9 would leave
			interrupt()
		}
	}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	wantMissing(t, "", "not installed")
}

func TestInstallReplacesWhatAKillLeftAndWhatNoLongerRuns(t *testing.T) {
	run, c := withConda(t, "micromamba", `[ ! -e "$4" ] || exit 1; `+fakeConda)
	writeInstall(t, c.bin())
	install, err := run(t.Context(), io.Discard)
	must(t, err)
	wantFound(t, "", install)

	writeProgram(t, install.Server, "exit 127")
	install, err = run(t.Context(), io.Discard)
	must(t, err)
	_, err = install.Inspect(t.Context())
	must(t, err)
}

func TestTwoInstallsAtOnceDoTheWorkOnce(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	run, _ := withConda(t, "micromamba", fmt.Sprintf("echo working; until [ -e %q ]; do sleep 0.02; done; %s", gate, fakeConda))
	said, done := make(chan string, 4), make(chan error)
	install := func() {
		_, err := run(t.Context(), writerFunc(func(text string) { said <- text }))
		done <- err
	}

	go install()
	<-said // what it will do
	<-said
	go install()
	if text := <-said; !strings.HasPrefix(text, "Waiting") {
		t.Errorf("the second install said %q, want it to wait", text)
	}
	must(t, os.WriteFile(gate, nil, 0o644))
	must(t, errors.Join(<-done, <-done))
	if len(said) > 0 {
		t.Errorf("the second install went on to say %q", <-said)
	}
}
