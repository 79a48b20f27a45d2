package llamacpp

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/cpu"

	"gauntlet/internal/fault"
)

// Report is what a llama-server says about itself.
type Report struct {
	// Version is for people: builds made by packagers do not know their own number.
	Version string `json:"version"`
	// CPUFeatures are those in use, such as AVX2 or NEON; empty if it does not say.
	CPUFeatures []string `json:"cpu_features"`
	// LacksAVX2 means that the processor has AVX2 and this build does not use it, at about half the speed.
	LacksAVX2 bool `json:"lacks_avx2"`
	// GPUs are the devices that it can use, as in "CUDA0: NVIDIA L4".
	GPUs []string `json:"gpus"`
}

// Inspect runs llama-server without a model. If it does not run, the error is a fault that says why.
func (i Install) Inspect(ctx context.Context) (Report, error) {
	version, err := i.output(ctx, "--version")
	if err != nil {
		return Report{}, i.broken(ctx, err)
	}
	devices, err := i.output(ctx, "--list-devices")
	if err != nil {
		return Report{}, i.broken(ctx, err)
	}
	// Only a start prints the processor's features. This one then fails, as it cannot make its socket.
	start, _ := i.output(ctx, "--verbose", "--offline", "--model", os.DevNull, "--host", os.DevNull+"/none.sock")
	if ctx.Err() != nil {
		return Report{}, context.Cause(ctx)
	}
	return parseReport(version+devices+start, cpu.X86.HasAVX2), nil
}

// output runs llama-server to its end. The first run on a Mac compiles shaders, which takes a while.
func (i Install) output(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New(serverName+" did not answer within a minute"))
	defer cancel()
	var output strings.Builder
	err := run(ctx, &output, i.Server, args...)
	return output.String(), err
}

func (i Install) broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fault.New(fault.Blocked, "llama_cpp_broken", "%s does not run: %v", i.Server, err).
		WithHint("repair it, or remove it and run `gauntlet engine install`").WithCause(err)
}

var (
	versionLine = regexp.MustCompile(`(?m)^version: (.+)$`)
	deviceLine  = regexp.MustCompile(`(?m)^  (\w+: .+) \((\d+) MiB, \d+ MiB free\)$`)
	cpuSection  = regexp.MustCompile(`system_info: .*\| CPU : (.*)`)
	cpuFeature  = regexp.MustCompile(`(\w+) = 1\b`)
)

func parseReport(output string, processorHasAVX2 bool) Report {
	report := Report{Version: "unknown"}
	if m := versionLine.FindStringSubmatch(output); m != nil {
		report.Version = m[1]
	}
	for _, m := range deviceLine.FindAllStringSubmatch(output, -1) {
		if m[2] != "0" { // a BLAS library is listed as a device without memory
			report.GPUs = append(report.GPUs, m[1])
		}
	}
	if section := cpuSection.FindStringSubmatch(output); section != nil {
		for _, m := range cpuFeature.FindAllStringSubmatch(section[1], -1) {
			report.CPUFeatures = append(report.CPUFeatures, m[1])
		}
		// An Arm build beside an emulated x86 Gauntlet has no use for AVX2.
		report.LacksAVX2 = processorHasAVX2 && !slices.Contains(report.CPUFeatures, "AVX2") && !slices.Contains(report.CPUFeatures, "NEON")
	}
	return report
}
