package hardware

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
)

const (
	nvidiaQuery = "--query-gpu=index,uuid,memory.total,compute_cap,mig.mode.current,name"
	// Without its persistence daemon, the driver takes seconds to wake each GPU.
	nvidiaTimeout = time.Minute
	nvidiaNoGPUs  = 6   // the exit code of nvidia-smi for "No devices were found"
	firstWithFP8  = 8.9 // the compute capability of Ada
)

var nvidiaRow = regexp.MustCompile(`(?m)^(\d+), (GPU-[^,]+), ([^,]+), ([^,]+), ([^,]+), (.+)$`)

var errSliced = fault.New(fault.Blocked, "gpus_unreadable", "the GPUs are split by MIG, and Gauntlet uses only whole ones").
	WithHint("turn MIG off, or name other GPUs in CUDA_VISIBLE_DEVICES; Gauntlet shares each among models itself")

// nvidiaGPUs returns the visible GPUs that MIG has not split.
func nvidiaGPUs(ctx context.Context, timeout time.Duration) ([]Device, error) {
	if strings.Contains(os.Getenv("CUDA_VISIBLE_DEVICES"), "MIG-") {
		return nil, errSliced
	}
	listing, err := askNvidia(ctx, timeout)
	if err != nil {
		return nil, err
	}
	cards, err := parseNvidia(listing)
	if err != nil {
		return nil, err
	}
	cards = visible(cards, "CUDA_VISIBLE_DEVICES")
	whole := slices.DeleteFunc(slices.Clone(cards), func(c card) bool { return c.sliced })
	if len(whole) == 0 && len(cards) > 0 {
		return nil, errSliced
	}
	return devicesOf(whole), nil
}

func parseNvidia(listing string) (cards []card, err error) {
	for _, row := range nvidiaRow.FindAllStringSubmatch(listing, -1) {
		index, uuid, mebibytes, capability, mig, name := row[1], row[2], row[3], row[4], row[5], row[6]
		generation, _ := strconv.ParseFloat(capability, 64) // one that is not told has no FP8
		c := card{uuid: uuid, sliced: mig == "Enabled", Device: Device{ID: index, Kind: NVIDIA, Name: name, FP8: generation >= firstWithFP8}}
		if !c.sliced { // a container may not ask about the memory of one that is
			if c.Memory, err = nvidiaMemory(mebibytes); err != nil {
				return nil, err
			}
		}
		cards = append(cards, c)
	}
	return cards, nil
}

// nvidiaMemory reads a size in MiB. A GPU that shares the machine's memory, as a DGX Spark's does, tells none.
func nvidiaMemory(mebibytes string) (int64, error) {
	if size, err := strconv.ParseInt(mebibytes, 10, 64); err == nil {
		return size << 20, nil
	}
	if strings.Contains(mebibytes, "N/A") || strings.Contains(mebibytes, "Not Supported") {
		return usableMemory()
	}
	return 0, nvidiaFault(fmt.Errorf("it gives a GPU's memory as %.40q", mebibytes))
}

// askNvidia returns a row for each GPU, and nothing on a machine without nvidia-smi.
func askNvidia(ctx context.Context, timeout time.Duration) (string, error) {
	program, err := exec.LookPath("nvidia-smi")
	if err != nil {
		return "", nil // no driver, so no GPUs
	}
	asking, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not answer within %s", timeout))
	defer cancel()
	var listing strings.Builder
	cmd := child.Command(asking, program, nvidiaQuery, "--format=csv,noheader,nounits")
	cmd.Output = &listing
	err = cmd.Run()
	exit, exited := errors.AsType[*child.ExitError](err)
	switch said := cmd.Tail(); {
	case err == nil:
		return listing.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case exited && exit.Code == nvidiaNoGPUs:
		return "", nil
	case len(said) > 0:
		err = fmt.Errorf("%w (%.200s)", err, said[0])
	}
	return "", nvidiaFault(err)
}

func nvidiaFault(err error) error {
	return fault.New(fault.Blocked, "gpus_unreadable", "nvidia-smi cannot list the GPUs: %v", err).
		WithHint("repair or update the NVIDIA driver, until `nvidia-smi` runs").WithCause(err)
}
