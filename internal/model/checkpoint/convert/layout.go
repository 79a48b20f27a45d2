package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

var plainTypes = map[safetensors.DType]gguf.Type{
	safetensors.F32: gguf.F32, safetensors.F16: gguf.F16, safetensors.BF16: gguf.BF16,
}

// layout is the plan of a GGUF file, which a family fills in. It keeps its first
// error for finish, so that a family reads as a plain list of keys and tensors.
type layout struct {
	architecture   string // llama.cpp's name for the family
	vocabularySize int64  // the rows of the embedding
	metadata       []gguf.Field
	tensors        []output
	labels         int64 // of a classifier
	head           []headLayer
	tiedHead       bool
	window         int64

	model     string
	unclaimed weights.Set
	err       error
}

// output is a tensor of the GGUF file.
type output struct {
	gguf.Tensor
	parts       []weights.Tensor // whose bytes follow one another
	quantizable bool             // by llama-quantize
}

// count is a size that config.json gives under name, and llama.cpp reads under key.
type count struct {
	name, key  string
	value, max int64
}

// read decodes config.json over the defaults in c.
func (l *layout) read(config []byte, c any) error {
	if err := json.Unmarshal(config, c); err != nil {
		return l.badConfig("%.200v", err)
	}
	return nil
}

// readText decodes the language model's settings, which are nested under text_config if there is a vision tower.
// Whether its head is tied is then for the whole model to say.
func (l *layout) readText(config []byte, c any, tied *bool) (nested bool, err error) {
	var whole struct {
		Text json.RawMessage `json:"text_config"`
		Tied *bool           `json:"tie_word_embeddings"`
	}
	if err := l.read(config, &whole); err != nil {
		return false, err
	}
	if nested = whole.Text != nil; nested {
		config = whole.Text
	}
	err = l.read(config, c)
	*tied = *cmp.Or(whole.Tied, tied)
	return nested, err
}

// Roots are what the names of a language model's tensors may start with, alone or beside a vision tower.
var Roots = []string{"model.language_model.", "language_model.model.", "model."}

// languageModel leaves out any vision tower, and returns the root of the rest.
func (l *layout) languageModel() string {
	for _, part := range []string{"visual.", "vision_tower.", "multi_modal_projector."} {
		l.drop(part)
	}
	names := l.unclaimed.Names()
	for _, root := range Roots {
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, root+"layers.") }) {
			return root
		}
	}
	return "model."
}

// setCounts refuses a size that is out of range, and sets the others.
func (l *layout) setCounts(counts []count) error {
	for _, c := range counts {
		if c.value < 1 || c.value > c.max {
			return l.badConfig("%s is %d, not between 1 and %d", c.name, c.value, c.max)
		}
		l.setCount(c.key, c.value)
	}
	return nil
}

func (l *layout) setCount(key string, n int64) {
	l.metadata = append(l.metadata, gguf.Uint32(l.architecture+"."+key, uint32(n)))
}

// setPositive refuses a number that is not positive, or that float32 cannot hold, and sets any other.
func (l *layout) setPositive(name, key string, x float64) error {
	if !positive(x) {
		return l.badConfig("%s is %g", name, x)
	}
	l.metadata = append(l.metadata, gguf.Float32(l.architecture+"."+key, float32(x)))
	return nil
}

func positive(x float64) bool { return 1e-30 <= x && x <= 1e30 }

func (l *layout) setString(key, s string) {
	l.metadata = append(l.metadata, gguf.String(l.architecture+"."+key, s))
}

func (l *layout) setCountList(key string, values ...int32) {
	l.metadata = append(l.metadata, gguf.Int32s(l.architecture+"."+key, values))
}

// linear takes a module's weight and, if it has one, its bias. A nil order keeps the rows as they are.
func (l *layout) linear(name, source string, order order, outputs, inputs int64) {
	l.take(name+".weight", source+".weight", order, outputs, inputs)
	if _, ok := l.unclaimed[source+".bias"]; ok {
		l.take(name+".bias", source+".bias", order, outputs)
	}
}

// take adds the source tensor, which must have the given shape, under a new name.
func (l *layout) take(name, source string, order order, shape ...int64) {
	l.add(name, reorderRows(l.claim(source, shape...), order))
}

// claim returns the source tensor, which must have the given shape. The result has that shape even if it does not.
func (l *layout) claim(source string, shape ...int64) weights.Tensor {
	t, found := l.unclaimed[source]
	delete(l.unclaimed, source)
	switch {
	case !found:
		l.missing(source)
	case !t.DType.Plain():
		l.mismatch("%s is %s, not BF16, F16 or F32", source, t.DType)
	case !slices.Equal(t.Shape, shape):
		l.mismatch("%s has the shape %d instead of %d", source, t.Shape, shape)
	}
	t.Shape = shape
	return t
}

// add puts a matrix in the file in its own type, and a vector in F32: llama.cpp computes with no other kind.
func (l *layout) add(name string, t weights.Tensor) {
	if len(t.Shape) == 1 {
		l.addF32(name, t)
	} else {
		l.addQuantizable(name, t.Shape, t)
	}
}

// addF32 is for vectors, and for the matrices that llama-quantize knows by name and leaves alone.
func (l *layout) addF32(name string, t weights.Tensor) {
	l.tensors = append(l.tensors, output{gguf.Tensor{Name: name, Type: gguf.F32, Shape: t.Shape}, []weights.Tensor{widen(t, nil)}, false})
}

// addQuantizable adds a matrix, or a stack of matrices of one type.
func (l *layout) addQuantizable(name string, shape []int64, parts ...weights.Tensor) {
	if slices.ContainsFunc(parts, func(t weights.Tensor) bool { return t.DType != parts[0].DType }) {
		l.mismatch("the experts of %s are of several types", name)
	}
	l.tensors = append(l.tensors, output{gguf.Tensor{Name: name, Type: plainTypes[parts[0].DType], Shape: shape}, parts, true})
}

// drop leaves out the source tensors whose names hold part.
func (l *layout) drop(part string) {
	maps.DeleteFunc(l.unclaimed, func(name string, _ weights.Tensor) bool { return strings.Contains(name, part) })
}

// finish refuses a tensor that nothing took: leaving it out would give another model, in silence.
func (l *layout) finish() error {
	if len(l.unclaimed) > 0 {
		l.mismatch("it has an unexpected tensor, %.200q", slices.Min(slices.Collect(maps.Keys(l.unclaimed))))
	}
	return l.err
}

// missing also names the tensor that may be source under a wrong prefix, as some tools save it.
func (l *layout) missing(source string) {
	if l.err != nil {
		return
	}
	ending := strings.TrimPrefix(strings.TrimPrefix(source, "model."), "language_model.")
	for _, name := range l.unclaimed.Names() {
		if name == ending || strings.HasSuffix(name, "."+ending) {
			l.mismatch("it has %.200q in place of %s", name, source)
		}
	}
	l.mismatch("it has no tensor %s", source)
}

func (l *layout) mismatch(format string, args ...any) {
	if l.err == nil {
		l.err = fault.New(fault.Invalid, "weights_mismatch", "the weights of %s do not match its config.json (%s)", l.model, fmt.Sprintf(format, args...)).
			WithHint("save the whole model again with save_pretrained, with any adapter merged")
	}
}

// badConfig is the fault for a config.json that describes no possible model.
func (l *layout) badConfig(format string, args ...any) error {
	return fault.New(fault.Invalid, "config_invalid", "config.json of %s is not valid (%s)", l.model, fmt.Sprintf(format, args...)).
		WithHint("restore the file that save_pretrained wrote")
}

// unsupported is the fault for a setting that the converted model would not honour.
func (l *layout) unsupported(setting, value string) error {
	return fault.New(fault.Invalid, "architecture_unsupported", "%s uses the %s %.40q, which Gauntlet cannot convert", l.model, setting, value).
		WithHint("serve the model yourself and submit its endpoint")
}
