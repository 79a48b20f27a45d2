package lora

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		combine = combineFMA
	}
}

// combineFMA needs at least one coefficient.
//
//go:noescape
func combineFMA(dst *[tileWidth]float32, coefficients, strip []float32, scale float32)
