package lora

import (
	"fmt"
	"io"
	"slices"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
)

// factor is a matrix within a tensor. Its value at (i, j) is the tensor's at start + i·rowStep + j·columnStep.
type factor struct {
	tensor                     weights.Tensor
	rows, columns              int64
	start, rowStep, columnStep int64
}

func byRows(matrix weights.Tensor) factor {
	return factor{tensor: matrix, rows: matrix.Shape[0], columns: matrix.Shape[1], rowStep: matrix.Shape[1], columnStep: 1}
}

func (f factor) transposed() factor {
	f.rows, f.columns, f.rowStep, f.columnStep = f.columns, f.rows, f.columnStep, f.rowStep
	return f
}

// read fills dst with n rows from first on. r is a reader of f's tensor.
func (f factor) read(r *valueReader, dst []float32, first, n int64) error {
	// A tall factor that is stored by columns takes a read for each, as its rows lie all over the tensor.
	step := f.columns
	if f.columnStep > f.rowStep && n < f.rows {
		step = 1
	}
	for column := int64(0); column < f.columns; column += step {
		span, err := r.read(f.start+first*f.rowStep+column*f.columnStep, (n-1)*f.rowStep+(step-1)*f.columnStep+1)
		if err != nil {
			return err
		}
		for i := range n {
			for j := range step {
				dst[i*f.columns+column+j] = span[i*f.rowStep+j*f.columnStep]
			}
		}
	}
	return nil
}

// valueReader reads runs of a tensor's values.
type valueReader struct {
	dtype  safetensors.DType
	source io.ReaderAt
	raw    []byte
	values []float32
}

func openValues(t weights.Tensor, files weights.Files) *valueReader {
	return &valueReader{dtype: t.DType, source: t.Open(files)}
}

// read returns n values from first on, which last until the next read.
func (r *valueReader) read(first, n int64) ([]float32, error) {
	r.raw, r.values = resize(r.raw, n*r.dtype.Size()), resize(r.values, n)
	if err := readAt(r.source, r.raw, first*r.dtype.Size()); err != nil {
		return nil, err
	}
	r.dtype.Decode(r.values, r.raw)
	return r.values, nil
}

func readAt(source io.ReaderAt, p []byte, offset int64) error {
	if n, err := source.ReadAt(p, offset); n < len(p) {
		return fmt.Errorf("lora: reading a tensor: %w", err) // A bare EOF would pass for the end of the result.
	}
	return nil
}

func resize[T any](s []T, n int64) []T { return slices.Grow(s[:0], int(n))[:n] }

// cast returns t with its values rounded to dtype.
func cast(t weights.Tensor, dtype safetensors.DType) weights.Tensor {
	if t.DType == dtype {
		return t
	}
	return weights.Computed(dtype, t.Elements(), 1, func(files weights.Files) weights.RowFunc {
		source := openValues(t, files)
		return func(dst []byte, first int64) error {
			values, err := source.read(first, int64(len(dst))/dtype.Size())
			dtype.Encode(dst, values)
			return err
		}
	}).Part(0, t.Shape...)
}
