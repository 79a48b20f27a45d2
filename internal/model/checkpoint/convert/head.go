package convert

import (
	"bytes"
	"context"
	"slices"

	"gauntlet/internal/model/checkpoint/weights"
)

const (
	embeddingName = "token_embd.weight"
	headName      = "output.weight"
)

// takeHead takes a stored head even if the config says that it is tied: like transformers, it believes the weights.
func (d decoder) takeHead() {
	source := "lm_head.weight"
	if _, atTop := d.unclaimed[source]; !atTop && d.root == "language_model.model." {
		source = "language_model." + source
	}
	_, stored := d.unclaimed[source]
	switch {
	case d.labels > 0:
		d.drop(source)
	case stored || !d.Tied: // Without one, llama.cpp uses the embedding.
		d.take(headName, source, nil, d.Vocabulary, d.Hidden)
		d.tiedHead = d.Tied
	}
}

// HasTiedHead reports whether the model stores a head although its config says that the embedding serves as one.
func (m *Model) HasTiedHead() bool { return m.layout.tiedHead }

// HeadIsCopy compares a tied head with the embedding, byte for byte.
func (m *Model) HeadIsCopy(ctx context.Context, files weights.Files) (bool, error) {
	embedding, head := m.source(embeddingName), m.source(headName)
	if embedding.DType != head.DType {
		return false, nil
	}
	const step = 1 << 20
	first, second := embedding.Open(files), head.Open(files)
	a, b := make([]byte, step), make([]byte, step)
	for offset := int64(0); offset < head.Size() && ctx.Err() == nil; offset += step {
		n := min(step, head.Size()-offset)
		if err := readAt(first, a[:n], offset); err != nil {
			return false, err
		}
		if err := readAt(second, b[:n], offset); err != nil || !bytes.Equal(a[:n], b[:n]) {
			return false, err
		}
	}
	return true, ctx.Err()
}

func (m *Model) source(name string) weights.Tensor {
	return m.layout.tensors[slices.IndexFunc(m.layout.tensors, func(t output) bool { return t.Name == name })].parts[0]
}

// WithoutHead returns the model with its embedding for a head.
func (m *Model) WithoutHead() *Model {
	l := *m.layout
	l.tensors, l.tiedHead = slices.DeleteFunc(slices.Clone(l.tensors), func(t output) bool { return t.Name == headName }), false
	return &Model{checkpoint: m.checkpoint, layout: &l}
}
