package quantize

import (
	"gauntlet/internal/model/checkpoint/safetensors"
)

// A format is how codes stand for weights. Each group of weights shares a
// scale, and a weight is about its code times that scale.
type format struct {
	name string // in config.json
	bits int64  // of a code
	// reach is a group's largest magnitude over its scale.
	reach float32
	// tolerance is how far a weight can be from what it becomes, over its group's largest
	// magnitude: half of the widest step, and a little for rounding the scale and the quotient.
	tolerance float32
}

var (
	fp8Format  = &format{name: "float-quantized", bits: 8, reach: 448, tolerance: 17.5 / 448}
	int4Format = &format{name: "pack-quantized", bits: 4, reach: 7.5, tolerance: 0.54 / 7.5}

	formats = map[Mode]*format{FP8: fp8Format, W4A16: int4Format}
)

// What is added to the name of a weight to name the tensors that stand for it.
const (
	scaleSuffix  = "_scale"
	packedSuffix = "_packed"
	shapeSuffix  = "_shape"
)

// The places of tensors among an item's outputs. A copy has only the first, and FP8 has no shape.
const (
	valuesOutput = iota
	scalesOutput
	shapeOutput
)

// outputs returns the tensors that an item becomes, without offsets.
func (m *Model) outputs(it item) []safetensors.Tensor {
	tensor := func(suffix string, dtype safetensors.DType, shape ...int64) safetensors.Tensor {
		size := dtype.Size()
		for _, dim := range shape {
			size *= dim
		}
		return safetensors.Tensor{Name: it.name + suffix, DType: dtype, Shape: shape, Size: size}
	}
	if !it.quantized {
		return []safetensors.Tensor{tensor("", it.source.DType, it.source.Shape...)}
	}
	rows, columns := it.source.Shape[0], it.source.Shape[1]
	scales := tensor(scaleSuffix, it.source.DType, rows, columns/m.groupOf(it))
	if m.format == fp8Format {
		return []safetensors.Tensor{tensor("", safetensors.E4M3, rows, columns), scales}
	}
	return []safetensors.Tensor{tensor(packedSuffix, safetensors.I32, rows, columns/8), scales, tensor(shapeSuffix, safetensors.I64, 2)}
}

// groupOf returns how many consecutive values of an item must be taken together.
func (m *Model) groupOf(it item) int64 {
	switch {
	case !it.quantized:
		return 1
	case m.format == fp8Format:
		return it.source.Shape[1]
	default:
		return int64(m.groupSize)
	}
}

// bytesBefore returns how much of one of an item's outputs stands for its first so many values.
func (m *Model) bytesBefore(values int64, it item, output int) int64 {
	switch {
	case output == shapeOutput:
		return 0
	case output == valuesOutput && it.quantized:
		return values * m.format.bits / 8
	default:
		return values / m.groupOf(it) * it.source.DType.Size()
	}
}
