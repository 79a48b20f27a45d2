package convert

import (
	"io"
	"slices"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
)

// order maps each row, or column, of an output to that of its source.
type order func(int64) int64

// reorderRows returns t with its outermost dimension in the given order. A nil order changes nothing.
func reorderRows(t weights.Tensor, order order) weights.Tensor {
	if order == nil {
		return t
	}
	columns := t.Elements() / t.Shape[0]
	size := columns * t.DType.Size()
	return reshape(weights.Computed(t.DType, t.Shape[0], columns, func(files weights.Files) weights.RowFunc {
		// An order may zip two runs of rows. Each gets a reader, as a computed source is slow to jump about in.
		source, other := t.Open(files), t.Open(files)
		var next int64
		return func(dst []byte, first int64) error {
			for i := range int64(len(dst)) / size {
				row := order(first + i)
				if row != next {
					source, other = other, source
				}
				if err := readAt(source, dst[i*size:][:size], row*size); err != nil {
					return err
				}
				next = row + 1
			}
			return nil
		}
	}), t.Shape...)
}

// reorderColumns returns the matrix t with each row cut into runs of width values, and those in the given order.
func reorderColumns(t weights.Tensor, width int64, order order) weights.Tensor {
	run := width * t.DType.Size()
	return weights.Computed(t.DType, t.Shape[0], t.Shape[1], func(files weights.Files) weights.RowFunc {
		source, row := t.Open(files), make([]byte, t.Shape[1]*t.DType.Size())
		return func(dst []byte, first int64) error {
			if err := readAt(source, dst, first*int64(len(row))); err != nil {
				return err
			}
			for out := range slices.Chunk(dst, len(row)) {
				copy(row, out)
				for i := range t.Shape[1] / width {
					copy(out[i*run:], row[order(i)*run:][:run])
				}
			}
			return nil
		}
	})
}

// transpose returns the matrix t with rows for columns. Its reader holds all of t in memory.
func transpose(t weights.Tensor) weights.Tensor {
	rows, columns, size := t.Shape[1], t.Shape[0], t.DType.Size()
	return weights.Computed(t.DType, rows, columns, func(files weights.Files) weights.RowFunc {
		source := make([]byte, t.Size())
		err := readAt(t.Open(files), source, 0)
		return func(dst []byte, first int64) error {
			count := int64(len(dst)) / size / columns
			for column := range columns {
				for i := range count {
					copy(dst[(i*columns+column)*size:][:size], source[(column*rows+first+i)*size:])
				}
			}
			return err
		}
	})
}

// widen returns t as F32, with each value passed through change unless that is nil.
func widen(t weights.Tensor, change func(float32) float32) weights.Tensor {
	if t.DType == safetensors.F32 && change == nil {
		return t
	}
	return reshape(weights.Computed(safetensors.F32, t.Elements(), 1, func(files weights.Files) weights.RowFunc {
		source := t.Open(files)
		var values []float32
		return func(dst []byte, first int64) error {
			values = slices.Grow(values[:0], len(dst)/4)[:len(dst)/4]
			narrow := dst[:int64(len(values))*t.DType.Size()]
			if err := readAt(source, narrow, first*t.DType.Size()); err != nil {
				return err
			}
			t.DType.Decode(values, narrow)
			if change != nil {
				for i, x := range values {
					values[i] = change(x)
				}
			}
			safetensors.F32.Encode(dst, values)
			return nil
		}
	}), t.Shape...)
}

// constant returns a vector that is computed from the config.
func constant(values []float32) weights.Tensor {
	length := int64(len(values))
	return reshape(weights.Computed(safetensors.F32, 1, length, func(weights.Files) weights.RowFunc {
		return func(dst []byte, _ int64) error {
			safetensors.F32.Encode(dst, values)
			return nil
		}
	}), length)
}

func reshape(t weights.Tensor, shape ...int64) weights.Tensor { return t.Part(0, shape...) }

// readAt fills p. A file that ends too soon must not pass for the end of the tensor.
func readAt(r io.ReaderAt, p []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(r, offset, int64(len(p))), p)
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}
