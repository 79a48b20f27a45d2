package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"gauntlet/internal/model/checkpoint/quantize"
)

// rewrite is the method that writes new safetensors: quantized, merged with an adapter, or both.
type rewrite struct {
	source *Source
	model  *quantize.Model
	mode   quantize.Mode
}

func (r rewrite) tag() string {
	if group := r.model.GroupSize(); group > 0 {
		return fmt.Sprintf("st-%s-g%d-v%d", r.mode, group, quantize.Version)
	}
	return fmt.Sprintf("st-%s-v%d", r.mode, quantize.Version)
}

func (r rewrite) inputs() []string { return slices.Concat(r.source.sideFiles(), r.source.shards) }
func (r rewrite) disk() int64      { return r.model.Size() + r.source.files.size(r.source.sideFiles()) }

func (r rewrite) make(ctx context.Context, b *build) (string, error) {
	inputs, err := b.startDownload().finish(ctx, r.inputs())
	if err != nil {
		return "", err
	}
	start := time.Now()
	loss, err := r.model.Write(ctx, b.dst, inputs, b.report.meter("quantize", r.model.Size()))
	if err != nil {
		return "", err
	}
	if r.mode != quantize.None {
		b.loss = &loss
		b.report.logf("Quantized to %s in %s, with %s", r.mode, since(start), loss)
	}
	for _, name := range r.source.sideFiles() {
		if err := b.place(ctx, inputs[name], name, func(int64) {}); err != nil {
			return "", err
		}
	}
	return ".", writeFile(filepath.Join(b.dst, provenanceFile), func(w io.Writer) error {
		return json.NewEncoder(w).Encode(r.source.provenance(string(r.mode)))
	})
}
