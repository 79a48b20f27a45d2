package weights

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// fp8Block is the side of the square that shares a scale in every published block layout.
const fp8Block = 128

// WidenFP8 returns s with each 8-bit float matrix multiplied by its scales, as BF16, and
// without the scales. A scale may cover the matrix, a row or a block. The error, if any,
// completes the phrase "the model cannot be used, as".
func (s Set) WidenFP8() (Set, error) {
	wide := maps.Clone(s)
	for _, name := range s.Names() {
		codes := s[name]
		if codes.DType != safetensors.E4M3 {
			continue
		}
		// weight_scale_inv is multiplied too, despite its name.
		scaleName := name + "_scale"
		if _, ok := s[scaleName]; !ok {
			scaleName += "_inv"
		}
		scales := s[scaleName]
		if len(codes.Shape) != 2 || codes.Elements() == 0 || !scales.DType.Plain() {
			return nil, fmt.Errorf("%s is in FP8, and is not a matrix with scales beside it", name)
		}
		height, width, ok := scaledArea(codes.Shape, scales)
		if !ok {
			return nil, fmt.Errorf("the scales of %s, of shape %d, cover neither its rows nor its blocks of %d", name, scales.Shape, fp8Block)
		}
		wide[name] = widened(codes, scales, height, width)
		delete(wide, scaleName)
	}
	maps.DeleteFunc(wide, func(name string, _ Tensor) bool {
		return strings.HasSuffix(name, ".input_scale") || strings.HasSuffix(name, ".k_scale") || strings.HasSuffix(name, ".v_scale")
	})
	return wide, nil
}

// scaledArea returns how many rows and columns of a matrix share each scale.
func scaledArea(matrix []int64, scales Tensor) (height, width int64, ok bool) {
	rows, columns := matrix[0], matrix[1]
	switch {
	case scales.Elements() == 1:
		return rows, columns, true
	case slices.Equal(scales.Shape, []int64{rows, 1}) || slices.Equal(scales.Shape, []int64{rows}):
		return 1, columns, true
	default:
		return fp8Block, fp8Block, slices.Equal(scales.Shape, []int64{blocks(rows, fp8Block), blocks(columns, fp8Block)})
	}
}

func blocks(length, side int64) int64 { return (length + side - 1) / side }

func widened(codes, scales Tensor, height, width int64) Tensor {
	columns := codes.Shape[1]
	return Computed(safetensors.BF16, codes.Shape[0], columns, func(files Files) RowFunc {
		codeBytes, scaleBytes := codes.Open(files), scales.Open(files)
		values, factors := make([]float32, columns), make([]float32, blocks(columns, width))
		rawFactors := make([]byte, int64(len(factors))*scales.DType.Size())
		var rawCodes []byte
		return func(dst []byte, first int64) error {
			rawCodes = slices.Grow(rawCodes[:0], len(dst)/2)[:len(dst)/2]
			if n, err := codeBytes.ReadAt(rawCodes, first*columns); n < len(rawCodes) {
				return err
			}
			for i := range int64(len(rawCodes)) / columns {
				if row := first + i; i == 0 || row%height == 0 {
					if n, err := scaleBytes.ReadAt(rawFactors, row/height*int64(len(rawFactors))); n < len(rawFactors) {
						return err
					}
					scales.DType.Decode(factors, rawFactors)
				}
				safetensors.E4M3.Decode(values, rawCodes[i*columns:])
				for block, factor := range factors {
					for j := int64(block) * width; j < min(columns, int64(block+1)*width); j++ {
						values[j] *= factor
					}
				}
				safetensors.BF16.Encode(dst[2*i*columns:], values)
			}
			return nil
		}
	})
}
