package gguf

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
)

// Field is one entry of a file's metadata.
type Field struct {
	key    string
	kind   valueType
	encode func(*encoder)
}

// String returns a field that holds text.
func String(key, value string) Field {
	return Field{key, typeString, func(e *encoder) { e.string(value) }}
}

// Uint32 returns a field that holds a count or an id.
func Uint32(key string, value uint32) Field {
	return Field{key, typeUint32, func(e *encoder) { e.uint32(value) }}
}

// Float32 returns a field that holds a real number.
func Float32(key string, value float32) Field {
	return Field{key, typeFloat32, func(e *encoder) { e.float32(value) }}
}

// Bool returns a field that holds a flag.
func Bool(key string, value bool) Field {
	encoded := []byte{0}
	if value {
		encoded[0] = 1
	}
	return Field{key, typeBool, func(e *encoder) { e.bytes(encoded) }}
}

// Strings returns a field that holds a list of texts.
func Strings(key string, values []string) Field {
	return array(key, typeString, values, (*encoder).string)
}

// Float32s returns a field that holds a list of real numbers.
func Float32s(key string, values []float32) Field {
	return array(key, typeFloat32, values, (*encoder).float32)
}

// Int32s returns a field that holds a list of integers.
func Int32s[T ~int32](key string, values []T) Field {
	return array(key, typeInt32, values, func(e *encoder, v T) { e.uint32(uint32(v)) })
}

func array[T any](key string, kind valueType, values []T, encode func(*encoder, T)) Field {
	return Field{key, typeArray, func(e *encoder) {
		e.uint32(uint32(kind))
		e.int64(int64(len(values)))
		for _, v := range values {
			encode(e, v)
		}
	}}
}

// Writer writes one file from front to back: the header, then each tensor in turn.
type Writer struct {
	out     *encoder
	pending []Tensor
}

// NewWriter writes the header of a file with the given metadata and tensors.
// It keeps none of the metadata, which may be large.
func NewWriter(w io.Writer, metadata []Field, tensors []Tensor) (*Writer, error) {
	e := &encoder{w: bufio.NewWriterSize(w, 256<<10)}
	e.bytes([]byte(magic))
	e.uint32(version)
	e.int64(int64(len(tensors)))
	e.int64(int64(len(metadata)))
	for _, field := range metadata {
		e.string(field.key)
		e.uint32(uint32(field.kind))
		field.encode(e)
	}
	var offset int64
	for _, t := range tensors {
		e.string(t.Name)
		e.uint32(uint32(len(t.Shape)))
		for _, dim := range slices.Backward(t.Shape) {
			e.int64(dim)
		}
		e.uint32(uint32(t.Type))
		e.int64(offset)
		offset += t.Size() + padding(t.Size(), alignment)
	}
	if err := e.align(); err != nil {
		return nil, err
	}
	return &Writer{out: e, pending: tensors}, nil
}

// WriteTensor has fill write the bytes of the next tensor. The file is whole after the last one.
func (w *Writer) WriteTensor(fill func(io.Writer) error) error {
	if len(w.pending) == 0 {
		return fmt.Errorf("gguf: more tensors than the header lists, at byte %d", w.out.written)
	}
	t, start := w.pending[0], w.out.written
	w.pending = w.pending[1:]
	if err := fill(w.out); err != nil {
		return err
	}
	if got := w.out.written - start; got != t.Size() {
		return fmt.Errorf("gguf: tensor %s got %d bytes of its %d", t.Name, got, t.Size())
	}
	return w.out.align()
}

// encoder writes little-endian values. Its buffer keeps the first error, and align returns it.
type encoder struct {
	w       *bufio.Writer
	written int64
}

func (e *encoder) Write(p []byte) (int, error) {
	e.written += int64(len(p))
	return e.w.Write(p)
}

func (e *encoder) bytes(p []byte)    { _, _ = e.Write(p) }
func (e *encoder) float32(v float32) { e.uint32(math.Float32bits(v)) }

func (e *encoder) uint32(v uint32) {
	e.bytes(binary.LittleEndian.AppendUint32(e.w.AvailableBuffer(), v))
}

func (e *encoder) int64(v int64) {
	e.bytes(binary.LittleEndian.AppendUint64(e.w.AvailableBuffer(), uint64(v)))
}

func (e *encoder) string(s string) {
	e.int64(int64(len(s)))
	e.bytes(append(e.w.AvailableBuffer(), s...))
}

// align pads to where a tensor may start, and flushes.
func (e *encoder) align() error {
	e.bytes(make([]byte, padding(e.written, alignment)))
	return e.w.Flush()
}
