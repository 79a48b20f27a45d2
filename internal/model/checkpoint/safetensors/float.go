package safetensors

import (
	"encoding/binary"
	"math"
)

// Decode fills dst with the values at the start of src, exactly. d must be plain, or [E4M3].
func (d DType) Decode(dst []float32, src []byte) {
	switch d {
	case BF16:
		for i := range dst {
			dst[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*i:])) << 16)
		}
	case F16:
		for i := range dst {
			dst[i] = fromHalf(binary.LittleEndian.Uint16(src[2*i:]))
		}
	case E4M3:
		for i := range dst {
			dst[i] = e4m3Values[src[i]]
		}
	default:
		for i := range dst {
			dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(src[4*i:]))
		}
	}
}

// Encode writes src to the start of dst, rounding to nearest and ties to even. d must be plain.
func (d DType) Encode(dst []byte, src []float32) {
	switch d {
	case BF16:
		for i, x := range src {
			binary.LittleEndian.PutUint16(dst[2*i:], toBrain(x))
		}
	case F16:
		for i, x := range src {
			binary.LittleEndian.PutUint16(dst[2*i:], toHalf(x))
		}
	default:
		for i, x := range src {
			binary.LittleEndian.PutUint32(dst[4*i:], math.Float32bits(x))
		}
	}
}

const infinity = 0x7f800000 // as a float32; larger magnitudes are NaN

func toBrain(x float32) uint16 {
	bits := math.Float32bits(x)
	if bits&^(1<<31) > infinity {
		return 0x7fc0
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

func fromHalf(half uint16) float32 {
	sign, magnitude := uint32(half&0x8000)<<16, uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | infinity | magnitude)
	}
	// The factor makes up the difference between the exponents' biases, for subnormals too.
	return math.Float32frombits(sign|magnitude) * 0x1p112
}

func toHalf(x float32) uint16 {
	bits := math.Float32bits(x)
	sign, magnitude := uint16(bits>>16&0x8000), bits&^(1<<31)
	switch size := math.Float32frombits(magnitude); {
	case magnitude > infinity:
		return sign | 0x7e00
	case size >= 0x1p16:
		return sign | 0x7c00
	case size < 0x1p-14: // Subnormals are whole multiples of 2^-24.
		return sign | uint16(math.RoundToEven(float64(size)*0x1p24))
	default:
		return sign | uint16((magnitude-112<<23+0xfff+magnitude>>13&1)>>13)
	}
}

var e4m3Values = func() (values [256]float32) {
	for code := range 128 {
		exponent, fraction := code>>3, float64(code&7)/8
		value := math.Ldexp(1+fraction, exponent-7)
		switch {
		case code == 127:
			value = math.NaN()
		case exponent == 0:
			value = math.Ldexp(fraction, -6)
		}
		values[code], values[code+128] = float32(value), float32(-value)
	}
	return values
}()
