// Package ends holds the two ends of a scorer that llama-server does not compute as
// transformers does: the way from text to tokens, and the head that turns a text's
// vector into logits. They lie in a small file beside the GGUF file.
package ends

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

// File is the name of the file.
const File = "ends.json"

// Ends are what Gauntlet computes of a scorer itself. They are safe for concurrent use.
type Ends struct {
	// WordPiece is nil if the engine tokenizes.
	WordPiece *WordPiece `json:"word_piece,omitempty"`
	// Composed says that the tokenizer first puts text in Unicode's form NFC, which the engine does not.
	Composed bool `json:"composed,omitempty"`
	// Before and After are the special tokens that go around every text.
	Before []int `json:"before,omitempty"`
	After  []int `json:"after,omitempty"`
	// Head is empty for an embedder.
	Head []Layer `json:"head,omitempty"`
}

// Activation is what a layer does to each of its outputs. The zero value does nothing.
type Activation string

// The activations.
const (
	Tanh Activation = "tanh"
	ReLU Activation = "relu"
)

// Layer is a linear layer.
type Layer struct {
	Weights    []float32  `json:"weights"` // a row for each output
	Bias       []float32  `json:"bias"`
	Activation Activation `json:"activation,omitempty"`
}

// Beside reads the ends of the scorer in a GGUF file.
func Beside(ggufPath string) (*Ends, error) {
	content, err := os.ReadFile(filepath.Join(filepath.Dir(ggufPath), File))
	if err != nil {
		return nil, err
	}
	var e Ends
	if err := json.Unmarshal(content, &e); err != nil {
		return nil, fmt.Errorf("read the ends of %s: %w", ggufPath, err)
	}
	return &e, nil
}

// Logits passes a text's vector through the head.
func (e *Ends) Logits(vector []float64) ([]float64, error) {
	for _, layer := range e.Head {
		if len(layer.Weights) != len(layer.Bias)*len(vector) {
			return nil, fmt.Errorf("a vector of %d values does not fit the scorer's head", len(vector))
		}
		vector = layer.apply(vector)
	}
	return vector, nil
}

func (l Layer) apply(inputs []float64) []float64 {
	outputs := make([]float64, len(l.Bias))
	for i, bias := range l.Bias {
		sum := float64(bias)
		for j, weight := range l.Weights[i*len(inputs):][:len(inputs)] {
			sum += float64(weight) * inputs[j]
		}
		switch l.Activation {
		case Tanh:
			sum = math.Tanh(sum)
		case ReLU:
			sum = max(0, sum)
		}
		outputs[i] = sum
	}
	return outputs
}
