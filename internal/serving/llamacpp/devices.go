package llamacpp

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/platform/retry"
)

// Devices returns the GPUs that this build can use, under the names that its --device takes.
// None is no error. FP8 is never set, since llama.cpp has no use for it.
func (i Install) Devices(ctx context.Context) ([]hardware.Device, error) {
	listing, err := i.output(ctx, "--list-devices")
	if err != nil {
		return nil, i.broken(ctx, err)
	}
	return parseDevices(listing), nil
}

var chosenLine = regexp.MustCompile(`: using device (\w+) `)

// Preferred returns those of the [Install.Devices] that llama.cpp would choose itself: an integrated GPU only
// if there is no other, and each GPU once, however many back ends reach it. Its list does not tell them apart,
// but it logs its choice just before it finds that a model is empty.
func (i Install) Preferred(ctx context.Context, gpus []hardware.Device) ([]hardware.Device, error) {
	if len(gpus) < 2 {
		return gpus, nil
	}
	var log string
	// On a busy machine its exit can outrun its log.
	err := retry.Do(ctx, retry.Policy{Tries: 3, Retryable: func(error) bool { return true }}, func() (err error) {
		log, err = i.logUntil(ctx, "error loading model", writeEmptyModel)
		return err
	})
	var chosen []hardware.Device
	for _, gpu := range gpus {
		if slices.ContainsFunc(chosenLine.FindAllStringSubmatch(log, -1), func(m []string) bool { return m[1] == gpu.ID }) {
			chosen = append(chosen, gpu)
		}
	}
	if err != nil || len(chosen) == 0 { // a build that words its log otherwise
		return gpus, context.Cause(ctx)
	}
	return chosen, nil
}

func writeEmptyModel(path string) error {
	var model bytes.Buffer
	if _, err := gguf.NewWriter(&model, []gguf.Field{gguf.String("general.architecture", "llama")}, nil); err != nil {
		return err
	}
	return os.WriteFile(path, model.Bytes(), 0o600)
}

// GPUWarning says what to do if the machine has an NVIDIA or AMD GPU that this build cannot use, or is empty.
// It runs nothing on a machine that has neither.
func (i Install) GPUWarning(ctx context.Context) string {
	present, _ := hardware.GPUs(ctx) // one whose driver does not answer is of no use to any build
	if len(present) == 0 {
		return ""
	}
	listed, err := i.Devices(ctx)
	if err != nil || slices.ContainsFunc(listed, func(d hardware.Device) bool { return mayBe(d, present[0]) }) {
		return ""
	}
	need := "its Vulkan driver and loader (libvulkan1 on Debian and Ubuntu), until `vulkaninfo` lists it"
	if missing := i.missingLibraries(ctx, "libggml-*.so"); missing != "" {
		need = missing
	}
	fix := "install " + need + ", or put a llama.cpp built for CUDA or ROCm on PATH"
	switch {
	case !i.isCached():
		fix = "if this build has Vulkan, " + fix + "; `gauntlet engine install` gets one with Vulkan once this one is removed"
	case !i.hasVulkan(): // an earlier release's download, or conda-forge's build for Arm
		fix = "this build has no Vulkan; put one that uses the GPU on PATH or, for the official release, " + i.reinstall()
	}
	return fmt.Sprintf("this machine has %s, which llama.cpp cannot use, so models run without it: %s", hardware.Pool(present), fix)
}

// hasVulkan looks for that back end where a release keeps it, and where conda does.
func (i Install) hasVulkan() bool {
	return slices.ContainsFunc([]string{"/", "/../lib/"}, func(folder string) bool {
		_, err := os.Stat(filepath.Dir(i.Server) + folder + "libggml-vulkan.so") // not cleaned, since bin may be a link
		return err == nil
	})
}

// mayBe reports whether a device of llama.cpp's may be the driver's GPU. Only NVIDIA gives both the same name.
func mayBe(listed, gpu hardware.Device) bool {
	return gpu.Kind != hardware.NVIDIA || listed.Kind == hardware.NVIDIA || strings.Contains(listed.Name, "NVIDIA") || listed.Name == gpu.Name
}

var deviceLine = regexp.MustCompile(`(?m)^  (\w+): (.+) \((\d+) MiB, \d+ MiB free\)$`)

func parseDevices(listing string) []hardware.Device {
	var devices []hardware.Device
	for _, m := range deviceLine.FindAllStringSubmatch(listing, -1) {
		mebibytes, err := strconv.ParseInt(m[3], 10, 64)
		if err != nil || mebibytes == 0 { // a BLAS library is listed as a device without memory
			continue
		}
		devices = append(devices, hardware.Device{ID: m[1], Kind: kindOf(m[1]), Name: m[2], Memory: mebibytes << 20})
	}
	return devices
}

func kindOf(id string) hardware.Kind {
	switch {
	case strings.HasPrefix(id, "CUDA"):
		return hardware.NVIDIA
	case strings.HasPrefix(id, "ROCm"):
		return hardware.AMD
	default:
		return hardware.Other
	}
}
