package weights_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
)

func TestFP8IsMultipliedByTheScaleOfItsTensorRowOrBlock(t *testing.T) {
	const rows, columns = 600, 300 // several bands, which start inside blocks, and partial blocks at both edges
	codes, meanings := []byte{0x38, 0xc0, 0x30, 0, 0x48, 0xb8, 0x40}, []float32{1, -2, 0.5, 0, 4, -1, 2}
	for _, c := range []struct {
		name  string
		shape []int64
		index func(row, column int) int
	}{
		{"weight_scale", nil, func(int, int) int { return 0 }},
		{"weight_scale", []int64{1}, func(int, int) int { return 0 }},
		{"weight_scale", []int64{rows}, func(row, _ int) int { return row }},
		{"weight_scale", []int64{rows, 1}, func(row, _ int) int { return row }},
		{"weight_scale_inv", []int64{5, 3}, func(row, column int) int { return row/128*3 + column/128 }},
	} {
		s, scales := store{}, make([]float32, weights.Tensor{Shape: c.shape}.Elements())
		for i := range scales {
			scales[i] = float32(3 + i%251)
		}
		wide, err := weights.Set{
			"m.weight":      s.raw(safetensors.E4M3, bytes.Repeat(codes, rows*columns)[:rows*columns], rows, columns),
			"m." + c.name:   s.floats(scales, c.shape...),
			"m.input_scale": s.counting(1), "m.k_scale": s.counting(), "m.bias": s.counting(rows),
		}.WidenFP8()
		if err != nil || !slices.Equal(wide.Names(), []string{"m.bias", "m.weight"}) || wide["m.weight"].DType != safetensors.BF16 {
			t.Fatalf("%d: got %q and %v", c.shape, wide.Names(), err)
		}
		for i, got := range s.values(t, wide["m.weight"]) {
			if want := meanings[i%len(codes)] * scales[c.index(i/columns, i%columns)]; got != want {
				t.Fatalf("%d: value %d is %g, want %g", c.shape, i, got, want)
			}
		}
	}
}

func TestFP8WithoutFittingScalesIsRefused(t *testing.T) {
	s := store{}
	matrix := s.raw(safetensors.E4M3, make([]byte, 8), 2, 4)
	for _, c := range []struct {
		set  weights.Set
		want string
	}{
		{weights.Set{"weight": matrix}, "with scales beside it"},
		{weights.Set{"weight": matrix.Part(0, 2, 2, 2), "weight_scale": s.counting(1)}, "not a matrix"},
		{weights.Set{"weight": matrix, "weight_scale": s.counting(2, 2)}, "neither its rows nor its blocks"},
	} {
		if _, err := c.set.WidenFP8(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
