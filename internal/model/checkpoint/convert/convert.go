// Package convert turns a Hugging Face checkpoint into an unquantized GGUF file.
// A family of models, such as the one in llama.go, lays out its metadata and
// tensors from the config and the headers alone, so what cannot be converted is
// known before any weight is read. Weights then pass through a small buffer.
package convert

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

// Version changes whenever a checkpoint that was read in the same way would convert to different weights.
const Version = 1

// families holds, for each architecture in config.json, the function that lays it out.
var families = map[string]func(config []byte, l *layout) error{
	"Gemma3ForCausalLM":                  gemma3,
	"Gemma3ForConditionalGeneration":     gemma3,
	"Mistral3ForConditionalGeneration":   mistral3,
	"Phi3ForCausalLM":                    phi3,
	"LlamaForCausalLM":                   llama,
	"MistralForCausalLM":                 llama,
	"Qwen2ForCausalLM":                   qwen2,
	"Qwen3ForCausalLM":                   qwen3,
	"Qwen3MoeForCausalLM":                qwen3MoE,
	"Qwen3_5ForCausalLM":                 qwen35,
	"Qwen3_5ForConditionalGeneration":    qwen35,
	"Qwen3_5MoeForCausalLM":              qwen35MoE,
	"Qwen3_5MoeForConditionalGeneration": qwen35MoE,
}

// Checkpoint is what is known of a model before its weights and vocabulary are read.
type Checkpoint struct {
	Name         string
	Architecture string
	Config       []byte // config.json
	Tokenizer    TokenizerSettings
	Tensors      weights.Set
}

// Model is a checkpoint that can be converted.
type Model struct {
	checkpoint Checkpoint
	layout     *layout
}

// New checks that c is of a known family, with exactly the tensors that its config calls for.
func New(c Checkpoint) (*Model, error) {
	family, ok := families[c.Architecture]
	if !ok {
		return nil, fault.New(fault.Invalid, "architecture_unsupported", "%s is a %.100s, which Gauntlet cannot convert", c.Name, c.Architecture).
			WithHint("serve the model yourself and submit its endpoint, or submit one of %s", strings.Join(slices.Sorted(maps.Keys(families)), ", "))
	}
	return lay(c, family, 0)
}

func lay(c Checkpoint, family func([]byte, *layout) error, labels int64) (*Model, error) {
	l := &layout{model: c.Name, labels: labels, unclaimed: maps.Clone(c.Tensors)}
	if err := family(c.Config, l); err != nil {
		return nil, err
	}
	if err := l.finish(); err != nil {
		return nil, err
	}
	return &Model{checkpoint: c, layout: l}, nil
}

// Size returns the bytes that the converted tensors take.
func (m *Model) Size() int64 {
	var size int64
	for _, t := range m.layout.tensors {
		size += t.Size()
	}
	return size
}

// Window returns the sliding window, in tokens, that the model has and llama.cpp does not apply, or 0.
// The two compute the same for a text that is no longer.
func (m *Model) Window() int { return int(min(max(0, m.layout.window), maxContext)) }

// Type returns the type of the model's largest matrix. Matrices keep the type that they came in.
func (m *Model) Type() gguf.Type {
	return slices.MaxFunc(m.layout.tensors, func(a, b output) int { return int(a.Size() - b.Size()) }).Type
}

// RowsDivideBy reports whether the rows of every matrix that llama-quantize would quantize split into blocks of n values.
func (m *Model) RowsDivideBy(n int64) bool {
	return !slices.ContainsFunc(m.layout.tensors, func(t output) bool {
		return t.quantizable && t.Shape[len(t.Shape)-1]%n != 0
	})
}

// fileTypes are llama.cpp's numbers for a file whose matrices are of one plain type.
var fileTypes = map[gguf.Type]uint32{gguf.F32: 0, gguf.F16: 1, gguf.BF16: 32}

// vocabularyTurn lets one vocabulary be in memory at a time. It is the only large
// part of a conversion, so memory stays flat however many conversions run.
var vocabularyTurn = make(chan struct{}, 1)

// Conversion is a GGUF file that has its header and awaits its weights.
type Conversion struct {
	out     *gguf.Writer
	tensors []output
}

// Start writes the file's header to w, with the vocabulary from tokenizer.json.
// It needs no weights, so a tokenizer can be refused before they are downloaded.
func (m *Model) Start(ctx context.Context, w io.Writer, tokenizerJSON io.Reader) (*Conversion, error) {
	return m.start(ctx, w, func() ([]gguf.Field, error) {
		return vocabularyFields(tokenizerJSON, m.checkpoint.Tokenizer, m.layout.vocabularySize)
	})
}

func (m *Model) start(ctx context.Context, w io.Writer, readVocabulary func() ([]gguf.Field, error)) (*Conversion, error) {
	select {
	case vocabularyTurn <- struct{}{}:
		defer func() { <-vocabularyTurn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	vocabulary, err := readVocabulary()
	if err != nil {
		return nil, tokenizerFault(m.checkpoint.Name, err)
	}
	// The model's name is left out: llama.cpp changes how it cuts text by the words that it finds there.
	general := []gguf.Field{
		gguf.String("general.architecture", m.layout.architecture),
		gguf.Uint32("general.file_type", fileTypes[m.Type()]),
	}
	tensors := make([]gguf.Tensor, len(m.layout.tensors))
	for i, t := range m.layout.tensors {
		tensors[i] = t.Tensor
	}
	out, err := gguf.NewWriter(w, slices.Concat(general, m.layout.metadata, vocabulary), tensors)
	if err != nil {
		return nil, err
	}
	return &Conversion{out: out, tensors: m.layout.tensors}, nil
}

// Finish writes the weights, reading them from the checkpoint's files by name.
// progress is told how many of [Model.Size] bytes are written.
func (c *Conversion) Finish(ctx context.Context, files weights.Files, progress func(done int64)) error {
	buffer := make([]byte, 1<<20)
	var done int64
	for _, t := range c.tensors {
		err := c.out.WriteTensor(func(w io.Writer) error {
			metered := writerFunc(func(p []byte) (int, error) {
				if err := ctx.Err(); err != nil {
					return 0, err
				}
				done += int64(len(p))
				progress(done)
				return w.Write(p)
			})
			for _, part := range t.parts {
				if _, err := io.CopyBuffer(metered, part.Open(files), buffer); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
