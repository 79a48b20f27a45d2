package safetensors

// DType is the type of a tensor's values, as headers spell it.
type DType string

// The types that unquantized weights come in.
const (
	BF16 DType = "BF16"
	F16  DType = "F16"
	F32  DType = "F32"
)

// The types that quantized weights come in. E4M3 has no infinity, and its largest value is 448.
const (
	E4M3 DType = "F8_E4M3"
	I32  DType = "I32"
	I64  DType = "I64"
)

// Plain reports whether d is [BF16], [F16] or [F32].
func (d DType) Plain() bool { return d == BF16 || d == F16 || d == F32 }

// Size returns the bytes that one value takes, or 0 for an unknown type.
func (d DType) Size() int64 {
	switch d {
	case "BOOL", "U8", "I8", E4M3, "F8_E4M3FNUZ", "F8_E5M2", "F8_E8M0":
		return 1
	case BF16, F16, "U16", "I16":
		return 2
	case F32, "U32", I32:
		return 4
	case "F64", "U64", I64:
		return 8
	default:
		return 0
	}
}
