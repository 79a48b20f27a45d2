package lora

import (
	"math/rand/v2"
	"testing"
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
