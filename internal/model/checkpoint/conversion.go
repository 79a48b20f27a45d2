package checkpoint

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/weights"
)

const (
	ggufFile        = "model.gguf"
	unquantizedFile = "unquantized.gguf"
)

// conversion is the method that writes safetensors as GGUF, and has llama.cpp quantize that.
type conversion struct {
	source       *Source
	model        *convert.Model
	quantization string
	size         int64 // about that of the result
}

func (c conversion) tag() string      { return fmt.Sprintf("gguf-%s-v%d", c.quantization, convert.Version) }
func (c conversion) inputs() []string { return slices.Concat([]string{tokenizerFile}, c.source.shards) }
func (c conversion) quantizes() bool  { return c.quantization != plainNames[c.model.Type()] }

func (c conversion) disk() int64 {
	if c.quantizes() {
		return c.model.Size() + c.size + c.size/8
	}
	return c.model.Size()
}

func (c conversion) make(ctx context.Context, b *build) (string, error) {
	result, between := filepath.Join(b.dst, ggufFile), filepath.Join(b.dst, unquantizedFile)
	convert := func(w io.Writer) error { return c.convert(ctx, b, w) }
	if !c.quantizes() {
		return ggufFile, writeFile(result, convert)
	}
	quantizer, err := b.findQuantizer() // before the download, rather than after it
	if err != nil {
		return "", err
	}
	if err := writeFile(between, convert); err != nil {
		return "", err
	}
	if err := b.runQuantizer(ctx, quantizer, between, result, c.model.Size()); err != nil {
		return "", err
	}
	return ggufFile, os.Remove(between)
}

// convert downloads the tokenizer first, so that a refusal of it costs no weights.
func (c conversion) convert(ctx context.Context, b *build, w io.Writer) error {
	download := b.startDownload()
	tokenizer, err := download.open(ctx, tokenizerFile)
	if err != nil {
		return err
	}
	model, err := c.settleHead(ctx, download)
	if err != nil {
		return err
	}
	begun, err := model.Start(ctx, w, tokenizer)
	if err != nil {
		return err
	}
	_, err = download.convertWeights(ctx, begun, model.Size())
	return err
}

// settleHead leaves out a tied head that is a copy of the embedding. Only the weights can tell, so it downloads them early.
func (c conversion) settleHead(ctx context.Context, d *download) (*convert.Model, error) {
	if !c.model.HasTiedHead() {
		return c.model, nil
	}
	shards, err := d.fetchShards(ctx)
	if err != nil {
		return nil, err
	}
	if isCopy, err := c.model.HeadIsCopy(ctx, shards); err != nil || isCopy || c.source.Origin.Rules < 2 {
		return c.model.WithoutHead(), err
	}
	d.report.logf("Keeping lm_head, which differs from the embedding although config.json ties the two")
	return c.model, nil
}

// fetchShards downloads the weights, once.
func (d *download) fetchShards(ctx context.Context) (_ weights.Files, err error) {
	if d.shards == nil {
		d.shards, err = d.finish(ctx, d.source.shards)
	}
	return d.shards, err
}

// convertWeights downloads the shards, and finishes a conversion to size bytes with them.
func (d *download) convertWeights(ctx context.Context, begun *convert.Conversion, size int64) (weights.Files, error) {
	shards, err := d.fetchShards(ctx)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := begun.Finish(ctx, shards, d.report.meter("convert", size)); err != nil {
		return nil, err
	}
	d.report.logf("Converted %s parameters to GGUF in %s", humanize.Comma(d.source.Parameters), since(start))
	return shards, nil
}
