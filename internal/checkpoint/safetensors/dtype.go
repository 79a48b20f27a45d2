package safetensors

import (
	"encoding/binary"
	"math"
)

// DType is the type of a tensor's values, as headers spell it.
type DType string

// The types that unquantized weights come in.
const (
	BF16 DType = "BF16"
	F16  DType = "F16"
	F32  DType = "F32"
)

// Size returns the bytes that one value takes, or 0 for an unknown type.
func (d DType) Size() int64 {
	switch d {
	case "BOOL", "U8", "I8", "F8_E4M3", "F8_E4M3FNUZ", "F8_E5M2", "F8_E8M0":
		return 1
	case BF16, F16, "U16", "I16":
		return 2
	case F32, "U32", "I32":
		return 4
	case "F64", "U64", "I64":
		return 8
	default:
		return 0
	}
}

// Float32 returns the value at the start of b, exactly. d must be [BF16], [F16] or [F32].
func (d DType) Float32(b []byte) float32 {
	switch d {
	case BF16:
		return math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16)
	case F16:
		return halfToFloat32(binary.LittleEndian.Uint16(b))
	default:
		return math.Float32frombits(binary.LittleEndian.Uint32(b))
	}
}

func halfToFloat32(half uint16) float32 {
	sign, magnitude := uint32(half&0x8000)<<16, uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 { // infinity or NaN
		return math.Float32frombits(sign | 0x7f800000 | magnitude)
	}
	// The factor makes up the difference between the exponents' biases, for subnormals too.
	return math.Float32frombits(sign|magnitude) * 0x1p112
}
