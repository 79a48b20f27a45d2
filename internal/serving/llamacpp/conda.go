package llamacpp

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
)

// condaSource returns conda-forge's build, if a program that can install it is on PATH.
func condaSource(c cache, p platform) (source, bool) {
	spec, size := "llama.cpp="+Build, "under 300 MB"
	if p.os == "linux" {
		spec += "=cpu_*" // which on x86 has Vulkan too; the solver would otherwise add gigabytes of CUDA
	}
	if p == (platform{"linux", "amd64"}) {
		size = "about 200 MB to download, 1 GB on disk" // most of it Intel's MKL
	}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		program, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		return source{
			name:        "conda-forge's build",
			description: fmt.Sprintf("Install llama.cpp build %s from conda-forge with %s into %s (%s)", Build, filepath.Base(program), c, size),
			fetch: func(ctx context.Context, progress io.Writer) error {
				return run(ctx, progress, program,
					"create", "--yes", "--prefix", string(c), "--quiet", "--override-channels", "--channel", "conda-forge", spec)
			},
		}, true
	}
	return source{}, false
}
