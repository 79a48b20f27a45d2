package quantize

import (
	"fmt"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// BenchmarkCode times the arithmetic and its check on one core, in bytes of BF16.
func BenchmarkCode(b *testing.B) {
	raw := encoded(safetensors.BF16, gaussian(0, chunkValues))
	codes, scales := make([]byte, chunkValues), make([]byte, chunkValues)
	for name, c := range map[string]coder{
		"fp8/vector":     {format: fp8Format, group: 4096, steps: vector},
		"fp8/portable":   {format: fp8Format, group: 4096, steps: &portable},
		"w4a16/vector":   {format: int4Format, group: 128, steps: vector},
		"w4a16/portable": {format: int4Format, group: 128, steps: &portable},
	} {
		b.Run(name, func(b *testing.B) {
			c.dtype = safetensors.BF16
			b.SetBytes(int64(len(raw)))
			for b.Loop() {
				_, err := c.code(codes, scales, raw)
				check(b, err)
			}
		})
	}
}

// BenchmarkWrite times all of Write, syncs included. Its memory is flat for two
// sizes of one tensor, and grows only with the number of tensors.
func BenchmarkWrite(b *testing.B) {
	experts := shapes{}
	for i := range 94 { // Qwen3-235B has as many, each far larger.
		module := fmt.Sprintf("model.layers.%d.mlp.experts.", i)
		experts[module+"gate_up_proj"], experts[module+"down_proj"] = []int64{128, 16, 128}, []int64{128, 8, 128}
	}
	for name, tensors := range map[string]shapes{"256MB": {upProj: {31_250, 4096}}, "2GB": {upProj: {244_000, 4096}}, "experts": experts} {
		f := endlessFixture(tensors)
		for _, mode := range []Mode{FP8, W4A16} {
			b.Run(name+"/"+string(mode), func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(f.model(b, None).Size())
				dir := b.TempDir()
				for b.Loop() {
					_, err := f.model(b, mode).Write(b.Context(), dir, f.files, nil)
					check(b, err)
				}
			})
		}
	}
}
