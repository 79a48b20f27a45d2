package lora

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

func TestVectorAndPortableProductsAgreeToTheBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for rank := 1; rank < 70; rank++ {
		values := make([]float32, rank+rank*tileWidth)
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
		var got, want [tileWidth]float32
		combine(&got, values[:rank], values[rank:], 1.7)
		if combinePortable(&want, values[:rank], values[rank:], 1.7); got != want {
			t.Fatalf("rank %d: got %g, want %g", rank, got, want)
		}
	}
}

func TestVectorAndPortableSumsAgreeOnEveryBF16Value(t *testing.T) {
	const n = 1<<16 + 5 // The last few fill no vector.
	var row []byte
	for code := range n {
		row = binary.LittleEndian.AppendUint16(row, uint16(code))
	}
	sums := func(add func([]byte, []float32, safetensors.DType), change float32) []float32 {
		row, values := slices.Clone(row), slices.Repeat([]float32{change}, n)
		add(row, values, safetensors.BF16)
		safetensors.BF16.Decode(values, row)
		return values
	}
	for _, change := range []float32{0, 0x1p-8, -0.0123, 3e38} {
		if slices.Compare(sums(addInto, change), sums(addIntoPortable, change)) != 0 { // It takes NaNs as equal.
			t.Errorf("they differ when adding %g", change)
		}
	}
}
