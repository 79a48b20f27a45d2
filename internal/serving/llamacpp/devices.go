package llamacpp

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"gauntlet/internal/platform/hardware"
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
