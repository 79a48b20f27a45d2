package checkpoint

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"gauntlet/internal/model/checkpoint/quantize"
)

// Builder carries out plans.
type Builder struct {
	// LlamaQuantize returns the path of llama.cpp's llama-quantize. Only plans that need it ask.
	LlamaQuantize func() (string, error)
	// Downloads is a folder for what is downloaded. A later build continues with what it
	// finds there, so the caller decides when to remove it. It serves one build at a time.
	Downloads string
}

// Built describes the folder that a build has filled.
type Built struct {
	// Weights is what an engine loads: the name of a GGUF file, or "." for the whole folder.
	Weights string `json:"weights"`
	Bytes   int64  `json:"bytes"`
	// Loss is nil unless Gauntlet's own quantizer ran.
	Loss *quantize.Report `json:"loss,omitempty"`
}

// Build fills the empty folder dst, which the caller then renames or, after an error, removes.
func (b Builder) Build(ctx context.Context, plan Plan, dst string, report Reporter) (Built, error) {
	if plan.source == nil || b.Downloads == "" {
		return Built{}, errors.New("checkpoint: Build needs a plan from Source.Plan and a folder for downloads")
	}
	start, run := time.Now(), &build{Plan: plan, Builder: b, dst: dst, report: report}
	defer run.closeInputs()
	report.logf("Using quantization_mode: %s", plan.Quantization)
	if err := run.checkDisk(); err != nil {
		return Built{}, err
	}
	weights, err := plan.method.make(ctx, run)
	if err == nil && weights == "." && plan.source.files.hasNamedTemplates() {
		err = run.inlineTemplates()
	}
	if err != nil {
		return Built{}, err
	}
	size, err := syncFolder(dst)
	if err != nil {
		return Built{}, err
	}
	report.logf("Processed model %s in %s", plan.source.name, since(start))
	return Built{Weights: weights, Bytes: size, Loss: run.loss}, nil
}

// build is one run of [Builder.Build].
type build struct {
	Plan
	Builder
	dst    string
	report Reporter

	opened []*os.File
	loss   *quantize.Report
}

func writeFile(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := fill(file); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}

// syncFolder returns the size of a folder's files once they are on disk, so that a power cut cannot leave a hollow artifact.
func syncFolder(dir string) (total int64, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return 0, err
		}
		size, err := file.Seek(0, io.SeekEnd)
		if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}
