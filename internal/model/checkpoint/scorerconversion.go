package checkpoint

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/ends"
)

// scorerConversion is the method that writes a scorer as a GGUF file, with its [ends.Ends] beside it.
type scorerConversion struct {
	source *Source
	model  convert.Scorer
}

// endsBytes is more than the ends of the largest real scorer take.
const endsBytes = 32 << 20

func (c scorerConversion) tag() string { return fmt.Sprintf("gguf-v%d", convert.Version) }
func (c scorerConversion) disk() int64 { return c.model.Size() + endsBytes }

func (c scorerConversion) inputs() []string {
	return slices.Concat(c.source.files.vocabulary(), c.source.shards)
}

func (c scorerConversion) make(ctx context.Context, b *build) (string, error) {
	return ggufFile, writeFile(filepath.Join(b.dst, ggufFile), func(w io.Writer) error { return c.convert(ctx, b, w) })
}

// convert downloads the tokenizer first, so that a refusal of it costs no weights.
func (c scorerConversion) convert(ctx context.Context, b *build, w io.Writer) (err error) {
	download, tokenizer := b.startDownload(), map[string]io.Reader{}
	for _, name := range c.source.files.vocabulary() {
		if tokenizer[name], err = download.open(ctx, name); err != nil {
			return err
		}
	}
	begun, err := c.model.Start(ctx, w, tokenizer)
	if err != nil {
		return err
	}
	shards, err := download.convertWeights(ctx, begun.Conversion, c.model.Size())
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(b.dst, ends.File), func(w io.Writer) error { return begun.WriteEnds(w, shards) })
}
