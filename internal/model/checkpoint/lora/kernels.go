package lora

import (
	"math"
	"slices"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// combine sets dst to scale times the sum of a strip's rows, each times its coefficient. It adds in order and
// rounds once for each term, as PyTorch's BLAS does. Vector code replaces it where it can.
var combine = combinePortable

func combinePortable(dst *[tileWidth]float32, coefficients, strip []float32, scale float32) {
	clear(dst[:])
	for k, c := range coefficients {
		for j, x := range (*[tileWidth]float32)(strip[k*tileWidth:]) {
			dst[j] = float32(float64(c)*float64(x) + float64(dst[j]))
		}
	}
	for j := range dst {
		dst[j] *= scale
	}
}

// addInto adds change, which it may overwrite, to the values at the start of row.
func addInto(row []byte, change []float32, dtype safetensors.DType) {
	addDecoded(change, row, dtype)
	dtype.Encode(row, change)
}

// addAndStretch is addInto for DoRA, which then gives the row a length. It reports whether that could be done.
func addAndStretch(row []byte, change []float32, dtype safetensors.DType, length float32) bool {
	addDecoded(change, row, dtype)
	var squares float64
	for _, x := range change {
		squares += float64(x) * float64(x)
	}
	ratio := length / float32(math.Sqrt(squares))
	for j := range change {
		change[j] *= ratio
	}
	dtype.Encode(row, change)
	return finite(ratio)
}

func addDecoded(sums []float32, row []byte, dtype safetensors.DType) {
	var values [256]float32
	for part := range slices.Chunk(sums, len(values)) {
		dtype.Decode(values[:len(part)], row)
		for j := range part {
			part[j] += values[j]
		}
		row = row[int64(len(part))*dtype.Size():]
	}
}
