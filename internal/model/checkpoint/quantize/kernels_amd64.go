package quantize

import (
	"golang.org/x/sys/cpu"

	"gauntlet/internal/model/checkpoint/safetensors"
)

func init() {
	if cpu.X86.HasAVX2 { // Every such processor has F16C too.
		vector = &avx2
	}
}

var avx2 = kernels{
	widen:      widenAVX2,
	round:      roundAVX2,
	peaks:      peaksAVX2,
	divide:     divideAVX2,
	residuals:  residualsAVX2,
	sumSquares: sumSquaresAVX2,
	encodeFP8:  encodeFP8AVX2,
	encodeInt4: encodeInt4AVX2,
	decodeFP8:  decodeFP8AVX2,
	decodeInt4: decodeInt4AVX2,
}

func widenAVX2(dst []float32, src []byte, dtype safetensors.DType) {
	switch dtype {
	case safetensors.BF16:
		widenBF16AVX2(dst, src)
	case safetensors.F16:
		widenF16AVX2(dst, src)
	default:
		portable.widen(dst, src, dtype)
	}
}

func roundAVX2(values []float32, dtype safetensors.DType) {
	switch dtype {
	case safetensors.BF16:
		roundBF16AVX2(values)
	case safetensors.F16:
		roundF16AVX2(values)
	default:
	}
}

// These check no bounds, and need at least [vectorValues] values.

func widenBF16AVX2(dst []float32, src []byte)
func widenF16AVX2(dst []float32, src []byte)
func roundBF16AVX2(values []float32)
func roundF16AVX2(values []float32)
func peaksAVX2(dst, values []float32)
func divideAVX2(dst, values, scales []float32)
func residualsAVX2(codes, values, scales []float32)
func sumSquaresAVX2(values []float32) float32
func encodeFP8AVX2(dst []byte, values []float32)
func encodeInt4AVX2(dst []byte, values []float32)
func decodeFP8AVX2(dst []float32, codes []byte)
func decodeInt4AVX2(dst []float32, codes []byte)
