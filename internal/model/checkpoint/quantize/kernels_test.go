package quantize

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

var plainTypes = []safetensors.DType{safetensors.BF16, safetensors.F16, safetensors.F32}

func eachKernelSet(t *testing.T, test func(*testing.T, *kernels)) {
	t.Run("portable", func(t *testing.T) { test(t, &portable) })
	t.Run("vector", func(t *testing.T) { test(t, vector) })
}

// everyPattern returns each 16-bit number once.
func everyPattern() (raw []byte) {
	for i := range 1 << 16 {
		raw = binary.LittleEndian.AppendUint16(raw, uint16(i))
	}
	return raw
}

// edgeValues returns every BF16 and F16 value below limit in magnitude, each with the
// float32s on either side of it, and the ties between it and the next in either type.
func edgeValues(limit float32) (values []float32) {
	for _, dtype := range plainTypes[:2] {
		for _, x := range decoded(dtype, everyPattern()) {
			for _, step := range []int32{0, 1, -1, 0xfff, 0x1000, 0x1001, 0x7fff, 0x8000, 0x8001} {
				if near := math.Float32frombits(math.Float32bits(x) + uint32(step)); -limit < near && near < limit {
					values = append(values, near)
				}
			}
		}
	}
	return append(values, make([]float32, -len(values)&(vectorValues-1))...)
}

func requireSameBits(t *testing.T, what string, got, want []float32) {
	t.Helper()
	for i, x := range got {
		bothNaN := math.IsNaN(float64(x)) && math.IsNaN(float64(want[i]))
		if math.Float32bits(x) != math.Float32bits(want[i]) && !bothNaN {
			t.Fatalf("%s: value %d is %g, want %g", what, i, x, want[i])
		}
	}
}

func TestKernelsDecodeEveryBitPattern(t *testing.T) {
	raw := everyPattern()
	for _, dtype := range plainTypes {
		want := decoded(dtype, raw)
		got := make([]float32, len(want))
		vector.widen(got, raw, dtype)
		requireSameBits(t, string(dtype), got, want)
	}
	got, want := make([]float32, 2*len(raw)), make([]float32, 2*len(raw))
	vector.decodeInt4(got, raw)
	portable.decodeInt4(want, raw)
	requireSameBits(t, "int4", got, want)
	vector.decodeFP8(got[:len(raw)], raw)
	requireSameBits(t, "FP8", got[:len(raw)], decoded(safetensors.E4M3, raw))
}

func TestKernelsRoundAlikeAtEveryEdge(t *testing.T) {
	for _, dtype := range plainTypes {
		got := edgeValues(math.MaxFloat32)
		want := slices.Clone(got)
		vector.round(got, dtype)
		portable.round(want, dtype)
		requireSameBits(t, string(dtype), got, want)
	}
}

func TestFP8CodesAreTheNearestWithTiesToEven(t *testing.T) {
	var levels []float32
	for code := range byte(0x7f) {
		levels = append(levels, decoded(safetensors.E4M3, []byte{code})...)
	}
	values := edgeValues(math.MaxFloat32)
	eachKernelSet(t, func(t *testing.T, k *kernels) {
		codes := make([]byte, len(values))
		k.encodeFP8(codes, values)
		for i, x := range values {
			size := min(max(x, -x), 448)
			want, exact := slices.BinarySearch(levels, size)
			if !exact {
				if middle := (levels[want-1] + levels[want]) / 2; size < middle || size == middle && want%2 == 1 {
					want--
				}
			}
			if math.Signbit(float64(x)) {
				want |= 0x80
			}
			if codes[i] != byte(want) {
				t.Fatalf("%g became %#x, want %#x", x, codes[i], want)
			}
		}
	})
}

func TestInt4CodesAreTheNearestWithTiesToEven(t *testing.T) {
	values := edgeValues(1 << 22)
	eachKernelSet(t, func(t *testing.T, k *kernels) {
		codes := make([]byte, len(values)/2)
		k.encodeInt4(codes, values)
		for i, x := range values {
			if got, want := int4At(codes, i), min(max(math.RoundToEven(float64(x)), -8), 7); got != float32(want) {
				t.Fatalf("%g became %g, want %g", x, got, want)
			}
		}
		k.encodeInt4(codes[:16], slices.Repeat([]float32{-8, -1, 0, 1, 7, 2, 3, 4}, 4))
		if word := binary.LittleEndian.Uint32(codes); word != 0xcbaf9870 {
			t.Errorf("the packed word is %#x, want compressed-tensors' 0xcbaf9870", word)
		}
	})
}

// codeAlike requires that both sets of kernels make the same of raw, and that their own check accepts it.
func codeAlike(t *testing.T, raw []byte, dtype safetensors.DType, group int64) {
	t.Helper()
	values := int64(len(raw)) / dtype.Size() / group * group
	for _, f := range formats {
		var (
			out  [2][]byte
			lost [2]loss
			errs [2]error
		)
		for i, steps := range []*kernels{&portable, vector} {
			c := coder{format: f, dtype: dtype, group: group, steps: steps}
			out[i] = make([]byte, values*f.bits/8+values/group*dtype.Size())
			lost[i], errs[i] = c.code(out[i], out[i][values*f.bits/8:], raw[:values*dtype.Size()])
			if errs[i] != nil && !isBadWeight(errs[i]) {
				t.Fatalf("%s from %s: %v", f.name, dtype, errs[i])
			}
		}
		if !bytes.Equal(out[0], out[1]) || (errs[0] == nil) != (errs[1] == nil) || math.Abs(lost[0].relative()-lost[1].relative()) > 1e-4 {
			t.Fatalf("%s from %s: the kernels differ, with the losses %v and errors %v", f.name, dtype, lost, errs)
		}
	}
}

func TestEveryValueIsCodedAlikeAsThePeakOfAGroup(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, dtype := range plainTypes[:2] {
		var values []float32
		for _, peak := range decoded(dtype, everyPattern()[:1<<16]) {
			if peak <= maxWeight {
				for range vectorValues {
					values = append(values, peak*(2*random.Float32()-1))
				}
				values[len(values)-1-random.IntN(vectorValues)] = peak
			}
		}
		codeAlike(t, encoded(dtype, values), dtype, vectorValues)
	}
}

func FuzzKernelsCodeAlike(f *testing.F) {
	for i, dtype := range plainTypes {
		f.Add(encoded(dtype, gaussian(uint64(i), 512)), uint8(i), uint8(i))
	}
	f.Fuzz(func(t *testing.T, raw []byte, dtype, group uint8) {
		codeAlike(t, raw, plainTypes[dtype%3], vectorValues*int64(1+group%5))
	})
}
