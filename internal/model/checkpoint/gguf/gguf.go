// Package gguf writes llama.cpp's model format as a stream, and reads the header
// of a file that someone else wrote. It knows the container only: which keys and
// tensors a model needs is the business of package convert.
package gguf

const (
	magic     = "GGUF"
	version   = 3
	alignment = 32
)

// Type is how a tensor's values are stored.
type Type uint32

// The types that hold plain numbers.
const (
	F32  Type = 0
	F16  Type = 1
	BF16 Type = 30
)

// blocks says how many values each of ggml's types packs into how many bytes. The gaps are types that it dropped.
var blocks = map[Type]struct{ values, bytes int64 }{
	F32:  {1, 4},     // f32
	F16:  {1, 2},     // f16
	2:    {32, 18},   // q4_0
	3:    {32, 20},   // q4_1
	6:    {32, 22},   // q5_0
	7:    {32, 24},   // q5_1
	8:    {32, 34},   // q8_0
	9:    {32, 36},   // q8_1
	10:   {256, 84},  // q2_k
	11:   {256, 110}, // q3_k
	12:   {256, 144}, // q4_k
	13:   {256, 176}, // q5_k
	14:   {256, 210}, // q6_k
	15:   {256, 292}, // q8_k
	16:   {256, 66},  // iq2_xxs
	17:   {256, 74},  // iq2_xs
	18:   {256, 98},  // iq3_xxs
	19:   {256, 50},  // iq1_s
	20:   {32, 18},   // iq4_nl
	21:   {256, 110}, // iq3_s
	22:   {256, 82},  // iq2_s
	23:   {256, 136}, // iq4_xs
	24:   {1, 1},     // i8
	25:   {1, 2},     // i16
	26:   {1, 4},     // i32
	27:   {1, 8},     // i64
	28:   {1, 8},     // f64
	29:   {256, 56},  // iq1_m
	BF16: {1, 2},     // bf16
	34:   {256, 54},  // tq1_0
	35:   {256, 66},  // tq2_0
	39:   {32, 17},   // mxfp4
	40:   {64, 36},   // nvfp4
	41:   {128, 18},  // q1_0
}

// Tensor describes one tensor of a file.
type Tensor struct {
	Name  string
	Type  Type
	Shape []int64 // outermost dimension first, which is the reverse of the file's order
}

// Elements returns how many values the tensor holds.
func (t Tensor) Elements() int64 {
	n := int64(1)
	for _, dim := range t.Shape {
		n *= dim
	}
	return n
}

// Size returns the tensor's length in bytes, or 0 if its type is unknown.
func (t Tensor) Size() int64 {
	block, ok := blocks[t.Type]
	if !ok {
		return 0
	}
	return t.Elements() / block.values * block.bytes
}

// valueType tags a metadata value.
type valueType uint32

const (
	typeUint8 valueType = iota
	typeInt8
	typeUint16
	typeInt16
	typeUint32
	typeInt32
	typeFloat32
	typeBool
	typeString
	typeArray
	typeUint64
	typeInt64
	typeFloat64
)

// padding returns how many bytes bring offset to a multiple of align.
func padding(offset, align int64) int64 { return (align - offset%align) % align }
