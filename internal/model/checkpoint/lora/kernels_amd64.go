package lora

import (
	"golang.org/x/sys/cpu"

	"gauntlet/internal/model/checkpoint/safetensors"
)

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		combine, addInto = combineFMA, addIntoAVX2
	}
}

func addIntoAVX2(row []byte, change []float32, dtype safetensors.DType) {
	if n := len(change) &^ 7; dtype == safetensors.BF16 && n > 0 {
		addIntoBF16(row[:2*n], change[:n])
		row, change = row[2*n:], change[n:]
	}
	addIntoPortable(row, change, dtype)
}

// addIntoBF16 needs a positive multiple of 8 values.
//
//go:noescape
func addIntoBF16(row []byte, change []float32)

// combineFMA needs at least one coefficient.
//
//go:noescape
func combineFMA(dst *[tileWidth]float32, coefficients, strip []float32, scale float32)
