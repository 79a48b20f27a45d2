package hardware

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// GPUs returns the GPUs that a vLLM started from here could use: NVIDIA's or, if
// there are none, AMD's, since a vLLM is built for one or the other. None is no error.
func GPUs(ctx context.Context) ([]Device, error) {
	return findGPUs(ctx, os.DirFS("/"), nvidiaTimeout)
}

func findGPUs(ctx context.Context, root fs.FS, timeout time.Duration) ([]Device, error) {
	gpus, err := nvidiaGPUs(ctx, timeout)
	if len(gpus) > 0 {
		return gpus, nil
	}
	if gpus := amdGPUs(root); len(gpus) > 0 { // even beside an nvidia-smi that has no driver
		return gpus, nil
	}
	return nil, err
}

// Visibility returns the variables that show a CUDA or ROCm program just these of
// the devices from [GPUs]. For the CPU, or no device, they hide every GPU.
func Visibility(devices []Device) []string {
	var ids []string
	for _, d := range OnlyGPUs(devices) {
		ids = append(ids, d.ID)
	}
	list := strings.Join(ids, ",")
	return []string{
		"CUDA_DEVICE_ORDER=PCI_BUS_ID", // as nvidia-smi counts; CUDA would put the fastest first
		"CUDA_VISIBLE_DEVICES=" + list,
		"HIP_VISIBLE_DEVICES=" + list,
	}
}

// OnlyGPUs returns the devices other than the CPU.
func OnlyGPUs(devices []Device) []Device {
	return slices.DeleteFunc(slices.Clone(devices), func(d Device) bool { return d.Kind == CPU })
}

// card is a GPU as its driver lists it.
type card struct {
	Device
	uuid   string
	sliced bool // by MIG
}

// visible returns the cards that the variable lists, by number or by the start of a
// UUID, or all of them if it is not set. As for the drivers, an unknown entry ends the list.
func visible(cards []card, variable string) []card {
	list, set := os.LookupEnv(variable)
	if !set {
		return cards
	}
	var shown []card
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		i := slices.IndexFunc(cards, func(c card) bool {
			return c.ID == entry || strings.HasPrefix(entry, "GPU-") && strings.HasPrefix(c.uuid, entry)
		})
		if i < 0 || slices.Contains(shown, cards[i]) {
			break
		}
		shown = append(shown, cards[i])
	}
	return shown
}

// numbered gives the cards the IDs 0, 1 and so on.
func numbered(cards []card) []card {
	for i := range cards {
		cards[i].ID = strconv.Itoa(i)
	}
	return cards
}

func devicesOf(cards []card) []Device {
	var devices []Device
	for _, c := range cards {
		devices = append(devices, c.Device)
	}
	return devices
}

// readText returns a small file of the kernel's, or nothing if it cannot be read.
func readText(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(text))
}
