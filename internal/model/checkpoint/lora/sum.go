package lora

import (
	"io"
	"math"
	"slices"

	"gauntlet/internal/model/checkpoint/weights"
)

const (
	batchRows = 32
	// A reader holds the right factor whole.
	maxRank         = 4096
	maxFactorValues = 16 << 20
)

// sum is the matrix base + scale·left·right, worked out in float32.
type sum struct {
	base        weights.Tensor
	left, right factor
	scale       float32
	// magnitudes, if there are any, are the lengths that DoRA gives to the rows.
	magnitudes weights.Tensor
	// roundsTwice rounds the update to the base's type before adding it, as PEFT does for all but linear layers.
	roundsTwice bool
	notFinite   func() error
}

func (s sum) tensor() weights.Tensor {
	return weights.Computed(s.base.DType, s.left.rows, s.right.columns, func(files weights.Files) weights.RowFunc {
		r := &sumReader{sum: s, files: files, baseBytes: s.base.Open(files), leftValues: openValues(s.left.tensor, files)}
		if s.magnitudes.Shape != nil {
			r.lengths = openValues(s.magnitudes, files)
		}
		return r.fill
	})
}

type sumReader struct {
	sum
	files               weights.Files
	baseBytes           io.ReaderAt
	leftValues, lengths *valueReader

	tiles             *tiles // of the right factor
	leftRows, product []float32
	rounded           []byte
}

func (r *sumReader) fill(dst []byte, first int64) error {
	if r.tiles == nil {
		right := make([]float32, r.right.rows*r.right.columns)
		if err := r.readFactor(r.right, openValues(r.right.tensor, r.files), right, 0); err != nil {
			return err
		}
		r.tiles = newTiles(right, r.right.rows)
	}
	rowSize := r.right.columns * r.base.DType.Size()
	if err := readAt(r.baseBytes, dst, first*rowSize); err != nil {
		return err
	}
	for batch := range slices.Chunk(dst, int(batchRows*rowSize)) {
		if err := r.updateBatch(batch, first, int64(len(batch))/rowSize); err != nil {
			return err
		}
		first += batchRows
	}
	return nil
}

func (r *sumReader) readFactor(f factor, source *valueReader, dst []float32, first int64) error {
	if err := f.read(source, dst, first, int64(len(dst))/f.columns); err != nil {
		return err
	}
	for _, x := range dst {
		if !finite(x) {
			return r.notFinite()
		}
	}
	return nil
}

// updateBatch changes rows of the base in place.
func (r *sumReader) updateBatch(batch []byte, first, rows int64) (err error) {
	r.leftRows, r.product = resize(r.leftRows, rows*r.left.columns), resize(r.product, rows*r.tiles.width)
	if err := r.readFactor(r.left, r.leftValues, r.leftRows, first); err != nil {
		return err
	}
	r.tiles.multiply(r.product, r.leftRows, r.scale)
	var lengths []float32
	if r.lengths != nil {
		if lengths, err = r.lengths.read(first, rows); err != nil {
			return err
		}
	}
	dtype, columns := r.base.DType, r.right.columns
	for i := range rows {
		row, change := batch[i*columns*dtype.Size():], r.product[i*r.tiles.width:][:columns]
		if r.roundsTwice {
			r.rounded = resize(r.rounded, columns*dtype.Size())
			dtype.Encode(r.rounded, change)
			dtype.Decode(change, r.rounded)
		}
		if lengths == nil {
			addInto(row, change, dtype)
		} else if !addAndStretch(row, change, dtype, lengths[i]) {
			return r.notFinite()
		}
	}
	return nil
}

func finite(x float32) bool { return x >= -math.MaxFloat32 && x <= math.MaxFloat32 }
