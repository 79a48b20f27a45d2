package llamacpp

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"gauntlet/internal/platform/child"
)

// managers lists the package managers in order of preference: those that can pin a build come first.
var managers = []struct {
	name string
	plan func(program string, c cache, p platform) Plan
}{
	{"micromamba", condaPlan},
	{"mamba", condaPlan},
	{"conda", condaPlan},
	{"pixi", pixiPlan},
	{"brew", brewPlan},
}

// condaPackage names the build for a processor on Linux, where the solver would
// otherwise add gigabytes of CUDA. On macOS the only build uses Metal if it can.
func condaPackage(p platform) string {
	if p.os == "linux" {
		return "llama.cpp=" + Build + "=cpu_*"
	}
	return "llama.cpp=" + Build
}

func describeCondaForge(program string, c cache, p platform) string {
	size := "under 300 MB"
	if p == (platform{"linux", "amd64"}) {
		size = "about 200 MB to download, 1 GB on disk" // most of it Intel's MKL
	}
	return fmt.Sprintf("Install llama.cpp build %s from conda-forge with %s into %s (%s)", Build, filepath.Base(program), c, size)
}

func condaPlan(program string, c cache, p platform) Plan {
	return Plan{
		Description: describeCondaForge(program, c, p),
		cache:       c,
		fetch: func(ctx context.Context, progress io.Writer) (string, error) {
			return c.bin(), run(ctx, progress, program,
				"create", "--yes", "--prefix", string(c), "--quiet", "--override-channels", "--channel", "conda-forge", condaPackage(p))
		},
	}
}

// pixiPlan makes a workspace of the cache, as pixi cannot install into a folder of our choice.
func pixiPlan(program string, c cache, p platform) Plan {
	return Plan{
		Description: describeCondaForge(program, c, p),
		cache:       c,
		fetch: func(ctx context.Context, progress io.Writer) (string, error) {
			if err := run(ctx, progress, program, "init", "--channel", "conda-forge", string(c)); err != nil {
				return "", err
			}
			if err := run(ctx, progress, program, "add", "--manifest-path", filepath.Join(string(c), "pixi.toml"), condaPackage(p)); err != nil {
				return "", err
			}
			return c.bin(), os.Symlink(filepath.Join(".pixi", "envs", "default", "bin"), c.bin())
		},
	}
}

func brewPlan(program string, c cache, _ platform) Plan {
	return Plan{
		Description: "Install Homebrew's current llama.cpp with `brew install llama.cpp`, into Homebrew's own folder (under 300 MB)",
		cache:       c,
		fetch: func(ctx context.Context, progress io.Writer) (string, error) {
			return filepath.Dir(program), run(ctx, progress, program, "install", "llama.cpp")
		},
	}
}

func run(ctx context.Context, output io.Writer, program string, args ...string) error {
	cmd := child.Command(ctx, program, args...)
	cmd.Output = output
	err := cmd.Run()
	if tail := cmd.Tail(); err != nil && len(tail) > 0 {
		return fmt.Errorf("%w (%s)", err, strings.Join(tail[max(0, len(tail)-3):], "; "))
	}
	return err
}
