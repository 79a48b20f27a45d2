package checkpoint

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/fault"
)

const (
	weightsFile     = "model.gguf"
	unquantizedFile = "unquantized.gguf"
)

// Builder carries out plans.
type Builder struct {
	// LlamaQuantize is the path of llama.cpp's llama-quantize.
	LlamaQuantize string
	// Downloads is a folder that keeps partial downloads across restarts, in a subfolder for each [Plan.Key].
	Downloads string
}

// Built describes the folder that a build has filled.
type Built struct {
	Weights string // the name of the file that an engine loads
	Bytes   int64
}

// Build fills the empty folder dst, which the caller then renames or, after an error,
// removes. Only one Build may run for a key at a time. Downloads are kept after a
// cancellation or a retryable error, for the next Build to continue, and else removed.
func (b Builder) Build(ctx context.Context, plan Plan, dst string, report Reporter) (Built, error) {
	if plan.source == nil || b.Downloads == "" || !filepath.IsLocal(plan.Key) {
		return Built{}, errors.New("checkpoint: Build needs a plan from Source.Plan and a folder for downloads")
	}
	run := &build{Plan: plan, quantizer: b.LlamaQuantize, downloads: filepath.Join(b.Downloads, plan.Key), dst: dst, report: report}
	built, err := run.steps(ctx)
	if err != nil && (ctx.Err() != nil || fault.Retryable(err)) {
		return Built{}, err
	}
	if removeErr := os.RemoveAll(run.downloads); err == nil {
		err = removeErr
	}
	return built, err
}

// build is one run of [Builder.Build].
type build struct {
	Plan
	quantizer, downloads, dst string
	report                    Reporter
}

func (b *build) steps(ctx context.Context) (Built, error) {
	start := time.Now()
	b.report.logf("Using quantization_mode: %s", b.Quantization)
	if err := b.checkQuantizer(); err != nil {
		return Built{}, err
	}
	if err := b.checkDisk(); err != nil {
		return Built{}, err
	}
	weights := filepath.Join(b.dst, weightsFile)
	var err error
	switch {
	case b.model == nil:
		err = writeFile(weights, func(w io.Writer) error { return b.copyGGUF(ctx, w) })
	case b.quantize:
		err = b.convertAndQuantize(ctx, weights)
	default:
		err = writeFile(weights, func(w io.Writer) error { return b.convert(ctx, w) })
	}
	if err != nil {
		return Built{}, err
	}
	size, err := syncFile(weights)
	if err != nil {
		return Built{}, err
	}
	b.report.logf("Processed model %s in %s", b.source.name, since(start))
	return Built{Weights: weightsFile, Bytes: size}, nil
}

func (b *build) convertAndQuantize(ctx context.Context, weights string) error {
	unquantized := filepath.Join(b.dst, unquantizedFile)
	if err := writeFile(unquantized, func(w io.Writer) error { return b.convert(ctx, w) }); err != nil {
		return err
	}
	if err := b.runQuantizer(ctx, unquantized, weights); err != nil {
		return err
	}
	return os.Remove(unquantized)
}

// convert downloads the tokenizer first, so that a refusal of it costs no weights.
func (b *build) convert(ctx context.Context, w io.Writer) error {
	download := b.startDownload()
	defer download.close()
	tokenizer, err := download.open(ctx, tokenizerFile)
	if err != nil {
		return err
	}
	conversion, err := b.model.Start(ctx, w, tokenizer)
	if err != nil {
		return err
	}
	shards := map[string]io.ReaderAt{}
	for _, name := range b.source.weights {
		if shards[name], err = download.open(ctx, name); err != nil {
			return err
		}
	}
	download.finish()

	start := time.Now()
	if err := conversion.Finish(ctx, shards, b.report.meter("convert", b.model.Size())); err != nil {
		return err
	}
	b.report.logf("Converted %s parameters to GGUF in %s", humanize.Comma(b.source.Facts.Parameters), since(start))
	return nil
}

// copyGGUF copies rather than links, so that the user's file may change and the artifact not.
func (b *build) copyGGUF(ctx context.Context, w io.Writer) error {
	download := b.startDownload()
	defer download.close()
	file, err := download.open(ctx, b.source.weights[0])
	if err != nil {
		return err
	}
	progress := b.report.meter("copy", download.total)
	for done := int64(0); done < download.total && ctx.Err() == nil; {
		n, err := io.CopyN(w, file, min(64<<20, download.total-done))
		if err != nil {
			return err
		}
		done += n
		progress(done)
	}
	return ctx.Err()
}

// inputs returns the names of the files that the plan reads whole.
func (p Plan) inputs() []string {
	if p.model == nil {
		return p.source.weights
	}
	return slices.Concat([]string{tokenizerFile}, p.source.weights)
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

// syncFile returns a file's size once it is on disk, so that a power cut cannot leave a hollow artifact.
func syncFile(path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if err := file.Sync(); err != nil {
		return 0, err
	}
	return file.Seek(0, io.SeekEnd)
}
