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

// blocks says how many values each common type packs into how many bytes.
var blocks = map[Type]struct{ values, bytes int64 }{
	F32: {1, 4}, F16: {1, 2}, BF16: {1, 2},
	2: {32, 18}, 3: {32, 20}, 6: {32, 22}, 7: {32, 24}, 8: {32, 34}, // Q4_0, Q4_1, Q5_0, Q5_1, Q8_0
	10: {256, 84}, 11: {256, 110}, 12: {256, 144}, 13: {256, 176}, 14: {256, 210}, // Q2_K to Q6_K
	20: {32, 18}, 23: {256, 136}, // IQ4_NL, IQ4_XS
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

// Size returns the tensor's length in bytes, or 0 if its type is a rare one.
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
