// Package quantize streams a checkpoint into the compressed-tensors layouts that
// vLLM loads, rounding each weight to the nearest code. [New] plans every byte's
// place from headers alone, so [Model.Write] can work on all cores, in any order,
// in memory that does not depend on the size of a tensor or a file. Codes and
// scales are bit for bit those of llm-compressor's model-free quantizer.
package quantize

import (
	"cmp"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

// Version changes whenever the same input would give other bytes.
const Version = 1

// Mode is what becomes of the projections.
type Mode string

// The modes.
const (
	None  Mode = "none"  // every tensor is written as it is
	FP8   Mode = "fp8"   // 8-bit floats with a scale for each row: FP8_DYNAMIC
	W4A16 Mode = "w4a16" // 4-bit integers with a scale for each group of inputs
)

// Checkpoint is the model to quantize.
type Checkpoint struct {
	Name    string // for messages
	Config  []byte // config.json
	Tensors weights.Set
}

// Options say what to write.
type Options struct {
	Mode           Mode
	TensorParallel int // how many GPUs will share each layer; 0 means 1
}

// Model is a checkpoint that can be written in one mode.
type Model struct {
	name      string
	config    []byte  // the source's
	format    *format // nil for None
	groupSize int
	items     []item // in the order of their names
	ignore    []string
	shardSize int64
}

// An item is one tensor of the source, which is either quantized or copied.
type item struct {
	name      string
	source    weights.Tensor
	quantized bool
}

// New decides what becomes of each tensor, and reads none.
func New(c Checkpoint, o Options) (*Model, error) {
	m := &Model{name: c.Name, config: c.Config, format: formats[o.Mode], shardSize: shardSize}
	config := gjson.ParseBytes(c.Config)
	switch {
	case m.format == nil && o.Mode != None:
		return nil, m.refuse("there is no mode %.40q for vLLM", o.Mode).WithHint("use fp8, w4a16 or none")
	case o.TensorParallel < 0:
		return nil, m.refuse("the tensor parallelism is %d", o.TensorParallel).WithHint("use 1 or more")
	case !isObject(c.Config):
		return nil, m.refuse("its config.json is not a JSON object").WithHint("save the model again with transformers")
	}
	tensors := c.Tensors
	if o.Mode != None {
		var err error
		if tensors, err = tensors.SplitExperts(config.Get("model_type").String()); err != nil {
			return nil, m.refuse("%v", err).WithHint(useNone)
		}
	}
	if err := m.choose(tensors); err != nil {
		return nil, err
	}
	if o.Mode == W4A16 {
		if err := m.chooseGroupSize(int64(cmp.Or(o.TensorParallel, 1))); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// GroupSize returns how many inputs share a scale in [W4A16], and 0 in any other mode.
func (m *Model) GroupSize() int { return m.groupSize }

// Size returns the bytes of the tensors that [Model.Write] writes.
func (m *Model) Size() (size int64) {
	for _, it := range m.items {
		size += sizeOf(m.outputs(it))
	}
	return size
}

func sizeOf(tensors []safetensors.Tensor) (size int64) {
	for _, t := range tensors {
		size += t.Size
	}
	return size
}

const useNone = "use the mode none, which leaves the weights as they are"

func (m *Model) refuse(cause string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "quantization_unsupported", "%s cannot be quantized, as "+cause, append([]any{m.name}, args...)...)
}
