package checkpoint

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
)

const lastLogLines = 4 // lines

func (b *build) findQuantizer() (path string, err error) {
	if path, err = b.LlamaQuantize(); err != nil {
		return "", err
	}
	if _, err := exec.LookPath(path); err != nil {
		return "", fault.New(fault.Blocked, "llama_quantize_missing", "the server has no llama-quantize").
			WithHint("run `gauntlet engine install` there, or set quantization to none").WithCause(err)
	}
	return path, nil
}

func (b *build) runQuantizer(ctx context.Context, quantizer, from, to string, total int64) error {
	start, progress := time.Now(), b.report.meter("quantize", total)
	cmd := child.Command(ctx, quantizer, from, to, strings.ToUpper(b.Quantization))
	cmd.Output = tensorCounter(func(begun, all int64) { progress(total / all * (begun - 1)) })

	err := cmd.Run()
	if exit, ok := errors.AsType[*child.ExitError](err); ok {
		return b.quantizerFault(exit, cmd.Tail())
	} else if err != nil {
		return err
	}
	progress(total)
	b.report.logf("Quantized to %s in %s", b.Quantization, since(start))
	return nil
}

func (b *build) quantizerFault(exit *child.ExitError, output []string) error {
	said := strings.Join(output[max(0, len(output)-lastLogLines):], " | ")
	// llama-quantize reports a full disk, or a spent quota, as a nameless stream error.
	if d, err := diskOf(b.dst); (err == nil && d.free < spareBytes) || strings.Contains(said, "iostream error") {
		return fault.DiskFull.WithCause(exit)
	}
	said = strings.ReplaceAll(said, b.dst+"/", "")
	failed := fault.New(fault.Invalid, "quantize_failed", "%s could not be quantized (%v; its last log lines: %s)", b.source.name, exit, said)
	if exit.Signal != 0 {
		failed.Kind = fault.Blocked
		return failed.WithHint("check that the server has memory to spare, or set quantization to none")
	}
	return failed.WithHint("check the weights for NaN or infinity, or choose another quantization")
}

// tensorCounter finds the "[  12/ 272]" that llama-quantize prints as it begins each tensor.
type tensorCounter func(begun, all int64)

var tensorCount = regexp.MustCompile(`\[ *([1-9]\d{0,5})/ *([1-9]\d{0,5})\]`)

func (count tensorCounter) Write(p []byte) (int, error) {
	for _, match := range tensorCount.FindAllSubmatch(p, -1) {
		begun, _ := strconv.ParseInt(string(match[1]), 10, 64)
		all, _ := strconv.ParseInt(string(match[2]), 10, 64)
		count(begun, all)
	}
	return len(p), nil
}
