// Package weights presents a checkpoint's tensors by what they mean rather than
// by how they are stored. A [Tensor] may be a range of a file, a part of another
// tensor, or the result of arithmetic done as it is read. Its type and shape are
// known from headers alone, and no tensor is ever whole in memory.
package weights

import (
	"io"
	"maps"
	"slices"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// Files are a checkpoint's open files, by name.
type Files map[string]io.ReaderAt

// Tensor is a type, a shape, and a way to get the values.
type Tensor struct {
	DType safetensors.DType
	Shape []int64 // outermost dimension first

	open func(Files) io.ReaderAt
}

// Stored returns the tensor that a header of the named file describes.
func Stored(file string, t safetensors.Tensor) Tensor {
	offset, size := t.Offset, t.Size
	return Tensor{DType: t.DType, Shape: t.Shape, open: func(files Files) io.ReaderAt {
		return io.NewSectionReader(files[file], offset, size)
	}}
}

// Elements returns how many values the tensor holds.
func (t Tensor) Elements() int64 {
	n := int64(1)
	for _, dim := range t.Shape {
		n *= dim
	}
	return n
}

// Size returns the bytes that the values take.
func (t Tensor) Size() int64 { return t.Elements() * t.DType.Size() }

// Open returns the tensor's bytes, in row-major order. The reader serves one
// goroutine; any number may be open at once.
func (t Tensor) Open(files Files) *io.SectionReader {
	return io.NewSectionReader(t.open(files), 0, t.Size())
}

// Part returns the tensor of the given shape that starts at t's value number first.
func (t Tensor) Part(first int64, shape ...int64) Tensor {
	part := Tensor{DType: t.DType, Shape: shape}
	offset, size := first*t.DType.Size(), part.Size()
	part.open = func(files Files) io.ReaderAt { return io.NewSectionReader(t.open(files), offset, size) }
	return part
}

// Set is a model's tensors, by name.
type Set map[string]Tensor

// Names returns the names in order.
func (s Set) Names() []string { return slices.Sorted(maps.Keys(s)) }
