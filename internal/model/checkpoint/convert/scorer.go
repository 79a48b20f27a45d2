package convert

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/ends"
	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

// scorers is as families, for the models that classify or embed.
var scorers = map[string]func(config []byte, l *layout) error{
	"BertForSequenceClassification":       bert,
	"BertModel":                           bert,
	"DistilBertForSequenceClassification": distilBERT,
	"DistilBertModel":                     distilBERT,
	"GPT2ForSequenceClassification":       gpt2,
	"LlamaForSequenceClassification":      llama,
	"Qwen3ForSequenceClassification":      qwen3,
	"RobertaForSequenceClassification":    roberta,
	"RobertaModel":                        roberta,
}

// Scorers returns the architectures that [NewScorer] takes.
func Scorers() []string { return slices.Sorted(maps.Keys(scorers)) }

// Scorer is a classifier or an embedder that can be converted. The GGUF file gets
// all of it up to the states of its tokens, and [ends.Ends] the rest.
type Scorer struct {
	*Model
}

// headLayer is a layer of a classifier's head. Its bias may be zero.
type headLayer struct {
	weights, bias weights.Tensor
	activation    ends.Activation
}

// NewScorer is as [New], for a classifier with so many labels or, with none, an embedder.
func NewScorer(c Checkpoint, labels int) (Scorer, error) {
	family, ok := scorers[c.Architecture]
	if !ok {
		return Scorer{}, fault.New(fault.Invalid, "architecture_unsupported", "%s is a %.100s, which llama.cpp cannot score with", c.Name, c.Architecture).
			WithHint("name one of %s", strings.Join(Scorers(), ", "))
	}
	model, err := lay(c, family, int64(labels))
	return Scorer{model}, err
}

// Vocabulary returns how many tokens the model has.
func (s Scorer) Vocabulary() int64 { return s.layout.vocabularySize }

// headLayer takes a linear module for the head, which llama.cpp never sees.
func (l *layout) headLayer(source string, outputs, inputs int64, activation ends.Activation) {
	layer := headLayer{l.claim(source+".weight", outputs, inputs), constant(make([]float32, outputs)), activation}
	if _, ok := l.unclaimed[source+".bias"]; ok {
		layer.bias = l.claim(source+".bias", outputs)
	}
	l.head = append(l.head, layer)
}

// ScorerConversion is a scorer that has its vocabulary and awaits its weights.
type ScorerConversion struct {
	*Conversion
	scorer Scorer
	ends   ends.Ends
}

// Start is as [Model.Start]. The tokenizer is tokenizer.json, or else vocab.txt, or vocab.json and merges.txt.
func (s Scorer) Start(ctx context.Context, w io.Writer, tokenizer map[string]io.Reader) (*ScorerConversion, error) {
	c := &ScorerConversion{scorer: s}
	var err error
	c.Conversion, err = s.start(ctx, w, func() ([]gguf.Field, error) {
		t, err := s.readTokenizer(tokenizer)
		if err != nil {
			return nil, err
		}
		if t.kind == wordPiece {
			return t.wordPieceFields(s.checkpoint.Tokenizer, &c.ends)
		}
		if err := t.frame(&c.ends); err != nil {
			return nil, err
		}
		return t.fields(s.checkpoint.Tokenizer)
	})
	return c, err
}

// WriteEnds writes the content of [ends.File], reading the head from the checkpoint's files.
func (c *ScorerConversion) WriteEnds(w io.Writer, files weights.Files) error {
	e := c.ends
	for _, source := range c.scorer.layout.head {
		matrix, err := c.values(source.weights, files)
		if err != nil {
			return err
		}
		bias, err := c.values(source.bias, files)
		if err != nil {
			return err
		}
		e.Head = append(e.Head, ends.Layer{Weights: matrix, Bias: bias, Activation: source.activation})
	}
	return json.NewEncoder(w).Encode(e)
}

func (c *ScorerConversion) values(t weights.Tensor, files weights.Files) ([]float32, error) {
	raw, values := make([]byte, t.Size()), make([]float32, t.Elements())
	if err := readAt(t.Open(files), raw, 0); err != nil {
		return nil, err
	}
	t.DType.Decode(values, raw)
	if slices.ContainsFunc(values, func(x float32) bool { return math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) }) {
		return nil, fault.New(fault.Invalid, "weights_malformed", "the head of %s holds NaN or infinity", c.scorer.checkpoint.Name).
			WithHint("name a checkpoint from before its training diverged")
	}
	return values, nil
}
