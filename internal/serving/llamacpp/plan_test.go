package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// makePrograms is the work of a package manager, in shell: two programs in the folder $bin.
const makePrograms = `mkdir -p "$bin"; for p in server quantize; do echo '#!/bin/sh' >"$bin/llama-$p"; chmod +x "$bin/llama-$p"; done
`

// fakeConda installs into its --prefix.
const fakeConda = `bin=$4/bin; ` + makePrograms

type writerFunc func(text string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func planWith(t *testing.T, manager, script string) (Plan, cache) {
	t.Helper()
	path, c := bareMachine(t)
	writeProgram(t, filepath.Join(path, manager), script)
	plan, err := PlanInstall()
	must(t, err)
	return plan, c
}

func TestEachPackageManagerInstallsWhereFindLooks(t *testing.T) {
	conda := "create --yes --prefix CACHE --quiet --override-channels --channel conda-forge PACKAGE\n"
	for manager, tt := range map[string]struct{ script, calls string }{
		"micromamba": {fakeConda, conda},
		"mamba":      {fakeConda, conda},
		"conda":      {fakeConda, conda},
		"pixi": {
			`[ "$1" = add ] || exit 0; bin=$(dirname "$3")/.pixi/envs/default/bin; ` + makePrograms,
			"init --channel conda-forge CACHE\nadd --manifest-path CACHE/pixi.toml PACKAGE\n",
		},
		"brew": {`bin=$(dirname "$0"); ` + makePrograms, "install llama.cpp\n"},
	} {
		t.Run(manager, func(t *testing.T) {
			plan, c := planWith(t, manager, `echo "$@"; `+tt.script)
			if !strings.Contains(plan.Description, manager) {
				t.Errorf("the description does not name %s: %s", manager, plan.Description)
			}
			var calls strings.Builder
			install, err := plan.Run(t.Context(), &calls)
			must(t, err)
			wantFound(t, "", install)

			spec := map[string]string{"linux": "llama.cpp=9222=cpu_*", "darwin": "llama.cpp=9222"}[runtime.GOOS]
			if want := strings.NewReplacer("CACHE", string(c), "PACKAGE", spec).Replace(tt.calls); calls.String() != want {
				t.Errorf("called with %q, want %q", calls.String(), want)
			}
		})
	}
}

func TestWithoutAPackageManagerThePlanIsTheRelease(t *testing.T) {
	_, c := bareMachine(t)
	plan, err := PlanInstall()
	must(t, err)
	if !strings.Contains(plan.Description, ReleasesURL) || !strings.Contains(plan.Description, string(c)) {
		t.Errorf("the description lacks the source or the folder: %s", plan.Description)
	}
}

func TestAFailedInstallSaysWhyAndLeavesNothing(t *testing.T) {
	for want, script := range map[string]string{
		"exited with code 1 (no route to host)": fakeConda + "echo no route to host; exit 1",
		"lacks llama-server or llama-quantize":  fakeConda + `rm "$bin/llama-quantize"`,
		"GLIBC_2.99 not found":                  fakeConda + `echo 'echo GLIBC_2.99 not found; exit 127' >>"$bin/llama-server"`,
	} {
		plan, c := planWith(t, "micromamba", script)
		_, err := plan.Run(t.Context(), io.Discard)
		wantFault(t, err, "llama_cpp_install_failed", want)
		if _, err := os.Stat(string(c)); err == nil {
			t.Errorf("%s: the cache is still there", want)
		}
	}
}

func TestAnUnfinishedInstallIsNeverFound(t *testing.T) {
	plan, _ := planWith(t, "micromamba", fakeConda+"echo linking; sleep 600")
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := plan.Run(ctx, writerFunc(func(string) {
		wantMissing(t, "", "not installed") // what a kill -9 would leave
		interrupt()
	}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("Run() = %v, want the context's error", err)
	}
	wantMissing(t, "", "not installed")
}

func TestInstallReplacesWhatAKillLeftAndWhatNoLongerRuns(t *testing.T) {
	plan, c := planWith(t, "micromamba", `[ ! -e "$4" ] || exit 1; `+fakeConda)
	writeInstall(t, c.bin())
	install, err := plan.Run(t.Context(), io.Discard)
	must(t, err)
	wantFound(t, "", install)

	writeProgram(t, install.Server, "exit 127")
	install, err = plan.Run(t.Context(), io.Discard)
	must(t, err)
	_, err = install.Inspect(t.Context())
	must(t, err)
}

func TestTwoInstallsAtOnceDoTheWorkOnce(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	plan, _ := planWith(t, "micromamba", fmt.Sprintf("echo working; until [ -e %q ]; do sleep 0.02; done; %s", gate, fakeConda))
	said, done := make(chan string, 4), make(chan error)
	install := func() {
		_, err := plan.Run(t.Context(), writerFunc(func(text string) { said <- text }))
		done <- err
	}

	go install()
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
