package llamacpp

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/cpu"

	"gauntlet/internal/platform/fault"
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

// Inspect runs llama-server without a model. If it could serve none, the error is a fault that says why.
func (i Install) Inspect(ctx context.Context) (Report, error) {
	report, err := i.inspect(ctx)
	if err != nil {
		return Report{}, i.broken(ctx, err)
	}
	return report, nil
}

func (i Install) inspect(ctx context.Context) (Report, error) {
	output, err := i.selfDescription(ctx)
	if err == nil && strings.Contains(output, "system_info: ") && !cpuSection.MatchString(output) {
		err = errors.New("it has loaded no back end for the CPU")
	}
	if err == nil {
		return parseReport(output, cpu.X86.HasAVX2), nil
	}
	if missing := i.missingLibraries(ctx, "libggml-cpu*.so"); missing != "" {
		return Report{}, errors.New("this machine lacks " + missing)
	}
	return Report{}, err
}

func (i Install) selfDescription(ctx context.Context) (string, error) {
	version, err := i.output(ctx, "--version")
	if err != nil {
		return "", err
	}
	devices, err := i.output(ctx, "--list-devices")
	if err != nil {
		return "", err
	}
	// At a FIFO it waits to be stopped. Had it failed instead, its exit could outrun its log.
	start, err := i.logUntil(ctx, "loading model", func(path string) error { return syscall.Mkfifo(path, 0o600) })
	return version + devices + start, err
}

const codeBroken fault.Code = "llama_cpp_broken"

func (i Install) broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	hint := "repair it, or remove it and run `gauntlet engine install`"
	if i.isCached() {
		hint = "run `gauntlet engine install`"
	}
	return fault.New(fault.Blocked, codeBroken, "%s does not run: %v", i.Server, err).WithHint("%s", hint).WithCause(err)
}

// SpeedWarning says what to do about a build that is slower than it need be, or is empty.
func (i Install) SpeedWarning(r Report) string {
	if !r.LacksAVX2 || len(r.GPUs) > 0 {
		return ""
	}
	hint := "put a build with AVX2 on PATH, or remove this one and run `gauntlet engine install`"
	if i.isCached() {
		hint = "once GitHub can be reached, " + i.reinstall()
	}
	return "this llama.cpp was built without AVX2, which the processor has, and runs at about half the speed: " + hint
}

var (
	versionLine = regexp.MustCompile(`(?m)^version: (.+)$`)
	cpuSection  = regexp.MustCompile(`system_info: .*\| CPU : (.*)`)
	cpuFeature  = regexp.MustCompile(`(\w+) = 1\b`)
)

func parseReport(output string, processorHasAVX2 bool) Report {
	report := Report{Version: "unknown"}
	if m := versionLine.FindStringSubmatch(output); m != nil {
		report.Version = m[1]
	}
	for _, gpu := range parseDevices(output) {
		report.GPUs = append(report.GPUs, gpu.ID+": "+gpu.Name)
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
