package weights

import (
	"io"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// bandBytes is about how much of a computed matrix is made at once.
const bandBytes = 256 << 10

// A RowFunc fills dst, which holds a whole number of rows, with those from row first on.
type RowFunc func(dst []byte, first int64) error

// Computed returns a matrix whose rows are made as they are read. Each reader
// calls start once, so the RowFunc that it returns may keep buffers.
func Computed(dtype safetensors.DType, rows, columns int64, start func(Files) RowFunc) Tensor {
	return Tensor{DType: dtype, Shape: []int64{rows, columns}, open: func(files Files) io.ReaderAt {
		rowSize := columns * dtype.Size()
		return &bandReader{fill: start(files), rowSize: rowSize, size: rows * rowSize}
	}}
}

// bandReader keeps the latest band of rows, so that reads of any length and alignment cost the same.
type bandReader struct {
	fill          RowFunc
	rowSize, size int64

	band  []byte
	start int64 // of the band, within the matrix
}

func (r *bandReader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if at >= r.size {
			return n, io.EOF
		}
		if at < r.start || at >= r.start+int64(len(r.band)) {
			if err := r.load(at); err != nil {
				return n, err
			}
		}
		n += copy(p[n:], r.band[at-r.start:])
	}
	return n, nil
}

func (r *bandReader) load(at int64) error {
	length := min(max(1, bandBytes/r.rowSize)*r.rowSize, r.size)
	if r.band == nil {
		r.band = make([]byte, length)
	}
	r.start = at - at%length
	r.band = r.band[:min(length, r.size-r.start)]
	err := r.fill(r.band, r.start/r.rowSize)
	if err != nil {
		r.band = r.band[:0]
	}
	return err
}
