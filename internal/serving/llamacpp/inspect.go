package llamacpp

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/cpu"

	"gauntlet/internal/platform/child"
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
	start, err := i.startLog(ctx)
	if err != nil {
		return Report{}, err
	}
	return parseReport(version+devices+start, cpu.X86.HasAVX2), nil
}

// startLog returns what llama-server logs before it loads a model, the only place
// where it names the processor's features. The model is a FIFO, at which it
// waits to be stopped: had it failed instead, its exit could outrun its log.
func (i Install) startLog(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp("/tmp", "gauntlet-") // $TMPDIR may be too long for a socket
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	model := filepath.Join(dir, "none.gguf")
	if err := syscall.Mkfifo(model, 0o600); err != nil {
		return "", err
	}

	running, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	log := &logUntil{marker: "loading model", reached: stop}
	cmd := child.Command(running, i.Server, "--verbose", "--offline", "--model", model, "--host", filepath.Join(dir, "none.sock"))
	cmd.Output, cmd.Grace = log, 0
	_ = cmd.Run() // it is meant to be stopped; a build that fails here just names no features
	return log.text.String(), context.Cause(ctx)
}

// logUntil collects output, and calls reached once that holds the marker.
type logUntil struct {
	marker  string
	reached func()
	text    strings.Builder
}

func (l *logUntil) Write(p []byte) (int, error) {
	l.text.Write(p)
	if strings.Contains(l.text.String(), l.marker) {
		l.reached()
	}
	return len(p), nil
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
