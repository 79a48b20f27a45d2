package quantize

import (
	"math"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// kernels are the loops over every value. Where one takes a slice with
// an entry for each group, the values divide evenly between its entries.
type kernels struct {
	// widen decodes values of a plain type.
	widen func(dst []float32, src []byte, dtype safetensors.DType)
	// round rounds finite values to a plain type, in place.
	round func(values []float32, dtype safetensors.DType)
	// peaks finds each group's largest magnitude. NaN counts as the largest of all.
	peaks func(dst, values []float32)
	// divide divides each value by its group's scale.
	divide func(dst, values, scales []float32)
	// residuals replaces each decoded code with its value, less the code times its group's scale.
	residuals func(codes, values, scales []float32)
	// sumSquares is the one kernel whose last bits may differ between processors.
	sumSquares func(values []float32) float32

	// The encoders clamp, and round to nearest with ties to even.
	encodeFP8, encodeInt4 func(dst []byte, values []float32)
	decodeFP8, decodeInt4 func(dst []float32, codes []byte)
}

// vectorValues is what the length of a group must be a multiple of for [vector] to take it.
const vectorValues = 32

// vector is the fastest set of kernels that this processor runs.
var vector = &portable

func kernelsFor(group int64) *kernels {
	if group%vectorValues == 0 {
		return vector
	}
	return &portable
}

var portable = kernels{
	widen:      func(dst []float32, src []byte, dtype safetensors.DType) { dtype.Decode(dst, src) },
	round:      round,
	peaks:      peaks,
	divide:     divide,
	residuals:  residuals,
	sumSquares: sumSquares,
	encodeFP8:  encodeFP8,
	encodeInt4: encodeInt4,
	decodeFP8:  safetensors.E4M3.Decode,
	decodeInt4: decodeInt4,
}

const signBit = 1 << 31

func round(values []float32, dtype safetensors.DType) {
	var narrow [256]byte
	for len(values) > 0 && dtype != safetensors.F32 {
		some := values[:min(len(values), len(narrow)/2)]
		dtype.Encode(narrow[:], some)
		dtype.Decode(some, narrow[:])
		values = values[len(some):]
	}
}

func peaks(dst, values []float32) {
	group := len(values) / len(dst)
	for i := range dst {
		var peak uint32 // Magnitudes are in the order of their bits.
		for _, x := range values[i*group:][:group] {
			peak = max(peak, math.Float32bits(x)&^signBit)
		}
		dst[i] = math.Float32frombits(peak)
	}
}

func divide(dst, values, scales []float32) {
	group := len(values) / len(scales)
	for i, scale := range scales {
		quotients := dst[i*group:][:group]
		for j, x := range values[i*group:][:group] {
			quotients[j] = x / scale
		}
	}
}

func residuals(codes, values, scales []float32) {
	group := len(values) / len(scales)
	for i, scale := range scales {
		own := codes[i*group:][:group]
		for j, x := range values[i*group:][:group] {
			own[j] = x - float32(own[j]*scale) // The conversion forbids a fused multiply-add.
		}
	}
}

func sumSquares(values []float32) (sum float32) {
	for _, x := range values {
		sum += x * x
	}
	return sum
}

// nearest rounds a number of magnitude below 2^22: adding 1.5 × 2^23 leaves no room for a fraction.
func nearest(x float32) int32 {
	const magic = 0x1.8p23
	return int32(math.Float32bits(x+magic) - math.Float32bits(magic))
}

func encodeFP8(dst []byte, values []float32) {
	for i, x := range values {
		bits := math.Float32bits(x)
		size := min(bits&^signBit, math.Float32bits(448))
		// Keep 3 of the fraction's 23 bits, and change the exponent's bias from 127 to 7.
		normal := int32((size+0x7ffff+size>>20&1)>>20) - 120<<3
		// Codes up to 8 count in steps of 2^-9. Below that, normal is never the larger.
		subnormal := min(nearest(math.Float32frombits(size)*0x1p9), 8)
		dst[i] = byte(max(normal, subnormal)) | byte(bits>>24)&0x80
	}
}

// encodeInt4 adds 8 to each code, and puts the first of each pair in the low half of their byte.
func encodeInt4(dst []byte, values []float32) {
	code := func(x float32) byte { return byte(min(max(nearest(x), -8), 7) + 8) }
	for i := range dst {
		dst[i] = code(values[2*i]) | code(values[2*i+1])<<4
	}
}

func decodeInt4(dst []float32, codes []byte) {
	for i, pair := range codes {
		dst[2*i], dst[2*i+1] = int4Values[pair&15], int4Values[pair>>4]
	}
}

var int4Values = [16]float32{-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7}
