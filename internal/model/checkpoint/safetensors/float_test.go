package safetensors_test

import (
	"encoding/binary"
	"math"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// narrow is a 16-bit format: a sign, an exponent, and this many bits of fraction.
var narrow = map[safetensors.DType]int{safetensors.BF16: 7, safetensors.F16: 10}

// magnitude is what a code means by IEEE 754, if its largest exponent is an ordinary one.
func magnitude(code, fractionBits, bias int) float64 {
	exponent, fraction := code>>fractionBits, code&(1<<fractionBits-1)
	if exponent > 0 {
		fraction += 1 << fractionBits
	}
	return math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits)
}

func decodeOne(dtype safetensors.DType, code int) float32 {
	var x [1]float32
	dtype.Decode(x[:], binary.LittleEndian.AppendUint32(nil, uint32(code)))
	return x[0]
}

func encodeOne(dtype safetensors.DType, x float32) int {
	var code [4]byte
	dtype.Encode(code[:], []float32{x})
	return int(binary.LittleEndian.Uint32(code[:]))
}

func same(got float32, want float64) bool {
	return math.IsNaN(float64(got)) && math.IsNaN(want) || math.Float64bits(float64(got)) == math.Float64bits(want)
}

func TestEverySixteenBitCodeDecodesToItsValue(t *testing.T) {
	for dtype, bits := range narrow {
		infinity := 0x7fff >> bits << bits
		for code := range 0x8000 {
			want := magnitude(code, bits, 0x3fff>>bits)
			if code == infinity {
				want = math.Inf(1)
			} else if code > infinity {
				want = math.NaN()
			}
			if plus, minus := decodeOne(dtype, code), decodeOne(dtype, code|0x8000); !same(plus, want) || !same(minus, -want) {
				t.Fatalf("%s %#04x: got %g and %g, want ±%g", dtype, code, plus, minus, want)
			}
		}
	}
}

func TestEveryFP8CodeDecodesToItsValue(t *testing.T) {
	for code := range 0x80 {
		want := magnitude(code, 3, 7)
		if code == 0x7f {
			want = math.NaN()
		}
		if plus, minus := decodeOne(safetensors.E4M3, code), decodeOne(safetensors.E4M3, code|0x80); !same(plus, want) || !same(minus, -want) {
			t.Errorf("%#02x: got %g and %g, want ±%g", code, plus, minus, want)
		}
	}
}

func TestEncodingRoundsToNearestAndTiesToEvenBetweenEveryPairOfCodes(t *testing.T) {
	for dtype, bits := range narrow {
		for code := range 0x7fff >> bits << bits { // The last pair ends at infinity.
			low, high := magnitude(code, bits, 0x3fff>>bits), magnitude(code+1, bits, 0x3fff>>bits)
			tie := float32((low + high) / 2)
			for x, want := range map[float32]int{
				float32(low): code, math.Nextafter32(tie, 0): code, tie: code + code&1, math.Nextafter32(tie, math.MaxFloat32): code + 1,
			} {
				if plus, minus := encodeOne(dtype, x), encodeOne(dtype, -x); plus != want || minus != want|0x8000 {
					t.Fatalf("%s ±%g: got %#04x and %#04x, want %#04x", dtype, x, plus, minus, want)
				}
			}
		}
	}
}

func TestEncodingKeepsWhatIsNotFinite(t *testing.T) {
	for _, dtype := range []safetensors.DType{safetensors.BF16, safetensors.F16, safetensors.F32} {
		for _, bits := range []uint32{0x7f800000, 0xff800000, 0x7f800001, 0x7fc00000, 0xffffffff} {
			x := math.Float32frombits(bits)
			if got := decodeOne(dtype, encodeOne(dtype, x)); !same(got, float64(x)) {
				t.Errorf("%s: %#x came back as %g", dtype, bits, got)
			}
		}
	}
}
