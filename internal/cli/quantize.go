package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/quantize"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

// quantized is what `quantize` prints.
type quantized struct {
	Path         string           `json:"path"`
	Quantization string           `json:"quantization"`
	Bytes        int64            `json:"size_bytes"`
	Loss         *quantize.Report `json:"loss"`
}

func (c *cli) quantizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "quantize SRC DST",
		Short: "Write a model as FP8 or W4A16 for vLLM, or as GGUF for llama.cpp",
		Long: "SRC is a repo or a folder. It needs no server, Python or GPU. A LoRA adapter is merged; --mode none only merges.\n" +
			"The new folder DST appears whole or not at all, and an interrupted download resumes.",
	}
	flags := addModelFlags(cmd, "vllm, or llama.cpp for its own types")
	mode := cmd.Flags().String("mode", "fp8", "fp8, w4a16, none, or a type of llama.cpp's such as q4_k_m")
	gpus := cmd.Flags().Int("tensor-parallel", 1, "how many GPUs will share each layer, which bounds w4a16's group size")
	return c.configured(cmd, func(ctx context.Context, s settings.Settings, args []string) error {
		dst, err := vacant(args[1])
		if err != nil {
			return err
		}
		if *gpus < 1 || *gpus > 1024 {
			return errors.New("--tensor-parallel must be from 1 to 1024")
		}
		source, err := flags.open(ctx, s, args[0])
		if err != nil {
			return err
		}
		*mode = strings.ToLower(*mode)
		target := checkpoint.Target{Format: checkpoint.GGUF, Architectures: s.Runtime.Architectures}
		if d := engine.Dialect(flags.engine); d == engine.VLLM || d == "" && slices.Contains([]string{"auto", "fp8", "w4a16", "none"}, *mode) {
			target.Format, target.TensorParallel = checkpoint.Safetensors, *gpus
		}
		plan, err := source.Plan(ctx, *mode, target)
		if err != nil {
			return err
		}
		if plan.Quantization == source.Quantization && plan.Quantization != *mode && *mode != "auto" {
			return fmt.Errorf("%s is %s already, and is served as it is: quantize the model that it was made from", args[0], source.Quantization)
		}
		built, err := c.buildInto(ctx, dst, plan, app.LlamaQuantize(s.Runtime))
		if err != nil {
			return err
		}
		result := quantized{filepath.Join(args[1], built.Weights), plan.Quantization, built.Bytes, built.Loss}
		return c.print(result, result.write)
	})
}

// vacant returns the absolute path of a folder that is absent or empty.
func vacant(path string) (string, error) {
	if entries, err := os.ReadDir(path); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s exists, and is not an empty folder: remove it, or name a new one", path)
	}
	return filepath.Abs(path)
}

// buildInto works beside dst, in a folder that stays only while it holds a download worth continuing.
func (c *cli) buildInto(ctx context.Context, dst string, plan checkpoint.Plan, quantizer func() (string, error)) (built checkpoint.Built, err error) {
	work := dst + ".partial"
	result := filepath.Join(work, "result")
	lock := flock.New(filepath.Join(work, "lock"))
	if err := os.MkdirAll(work, 0o755); err != nil {
		return built, err
	}
	if locked, err := lock.TryLock(); !locked {
		return built, errors.Join(err, fmt.Errorf("another `gauntlet quantize` is writing %s: wait for it", dst))
	}
	defer lock.Close()
	defer func() {
		if err != nil && (ctx.Err() != nil || slices.Contains([]fault.Kind{fault.Unavailable, fault.Busy, fault.Blocked}, fault.From(err).Kind)) {
			work = result
		}
		err = errors.Join(err, os.RemoveAll(work))
	}()
	if err := os.RemoveAll(result); err != nil {
		return built, err
	}
	if err := os.Mkdir(result, 0o755); err != nil {
		return built, err
	}

	lastShown := time.Now()
	built, err = checkpoint.Builder{LlamaQuantize: quantizer, Downloads: filepath.Join(work, "downloads")}.Build(ctx, plan, result, checkpoint.Reporter{
		Log: func(line string) { fmt.Fprintln(c.stderr, line) },
		Progress: func(step string, done, total int64) {
			if time.Since(lastShown) > 5*time.Second {
				lastShown = time.Now()
				fmt.Fprintf(c.stderr, "%s: %s of %s\n", step, humanize.Bytes(uint64(done)), humanize.Bytes(uint64(total)))
			}
		},
	})
	if err != nil {
		return built, err
	}
	_ = os.Remove(dst) // if it is there, it is empty; and if not, Rename says so
	return built, os.Rename(result, dst)
}

func (q quantized) write(w io.Writer) {
	if q.Loss != nil {
		fmt.Fprintln(w, "LAYER\tRELATIVE ERROR")
		for _, layer := range q.Loss.Layers {
			fmt.Fprintf(w, "%s\t%.2f%%\n", inert(layer.Name), 100*layer.Error)
		}
	}
	fmt.Fprintf(w, "Wrote %s as %s (%s)\n", q.Path, q.Quantization, humanize.Bytes(uint64(q.Bytes)))
}
