package quantize

import (
	"errors"
	"fmt"
	"math"

	"gauntlet/internal/model/checkpoint/safetensors"
)

const (
	// tileValues is about how many values go through all the steps together, within the first-level cache.
	tileValues = 2048
	// maxWeight is beyond any trained weight, and keeps a row's sum of squares finite.
	maxWeight = 1e15
)

var (
	errNotFinite = errors.New("NaN or infinity")
	errHuge      = fmt.Errorf("a weight beyond %g", maxWeight)
)

func isBadWeight(err error) bool { return errors.Is(err, errNotFinite) || errors.Is(err, errHuge) }

// A coder turns groups of weights into codes and scales, and checks the result.
type coder struct {
	format *format
	dtype  safetensors.DType // of the weights, the scales and the arithmetic
	group  int64
	steps  *kernels

	weights, work         []float32 // one for each value of a tile
	peaks, scales, errors []float32 // one for each group
}

func (c *coder) use(f *format, dtype safetensors.DType, group int64) {
	c.format, c.dtype, c.group, c.steps = f, dtype, group, kernelsFor(group)
}

// code fills codes and scales from raw, which holds whole groups.
func (c *coder) code(codes, scales, raw []byte) (total loss, err error) {
	size := c.dtype.Size()
	step, values := wholeGroups(tileValues, c.group), int64(len(raw))/size
	for first := int64(0); first < values; first += step {
		n := min(step, values-first)
		c.weights, c.work = resized(c.weights, n), resized(c.work, n)
		c.peaks, c.scales, c.errors = resized(c.peaks, n/c.group), resized(c.scales, n/c.group), resized(c.errors, n/c.group)
		tileCodes, tileScales := codes[first*c.format.bits/8:][:n*c.format.bits/8], scales[first/c.group*size:]

		c.steps.widen(c.weights, raw[first*size:][:n*size], c.dtype)
		if err := c.encode(tileCodes, tileScales); err != nil {
			return loss{}, err
		}
		lost, err := c.check(tileCodes, tileScales)
		if err != nil {
			return loss{}, err
		}
		total = total.plus(lost)
	}
	return total, nil
}

// encode rounds scales and quotients to the source's type, as PyTorch's arithmetic does.
func (c *coder) encode(codes, scales []byte) error {
	c.steps.peaks(c.peaks, c.weights)
	for i, peak := range c.peaks {
		switch {
		case peak <= maxWeight:
			c.scales[i] = peak / c.format.reach
		case peak <= math.MaxFloat32:
			return errHuge
		default:
			return errNotFinite
		}
	}
	portable.round(c.scales, c.dtype)
	for i, scale := range c.scales {
		if scale == 0 {
			c.scales[i] = limitsOf(c.dtype).epsilon
		}
	}
	c.dtype.Encode(scales, c.scales)

	c.steps.divide(c.work, c.weights, c.scales)
	c.steps.round(c.work, c.dtype)
	if c.format == fp8Format {
		c.steps.encodeFP8(codes, c.work)
	} else {
		c.steps.encodeInt4(codes, c.work)
	}
	return nil
}

// check reads codes and scales as an engine would, and measures how far they are from the weights.
func (c *coder) check(codes, scales []byte) (loss, error) {
	c.dtype.Decode(c.scales, scales)
	if c.format == fp8Format {
		c.steps.decodeFP8(c.work, codes)
	} else {
		c.steps.decodeInt4(c.work, codes)
	}
	c.steps.residuals(c.work, c.weights, c.scales)
	c.steps.peaks(c.errors, c.work)

	// A subnormal scale can be off by half of the smallest number, and a code multiplies that.
	slack := c.format.reach * limitsOf(c.dtype).smallest
	for i, worst := range c.errors {
		if allowed := c.format.tolerance*c.peaks[i] + slack; !(worst <= allowed) {
			return loss{}, fmt.Errorf("a weight came out wrong by %g, where the format allows %g", worst, allowed)
		}
	}
	return loss{noise: float64(c.steps.sumSquares(c.work)), signal: float64(c.steps.sumSquares(c.weights))}, nil
}

// finite reports whether raw, which is of a plain type, is free of NaN and infinity.
func (c *coder) finite(raw []byte, dtype safetensors.DType) bool {
	for size := dtype.Size(); len(raw) > 0; {
		n := min(tileValues, int64(len(raw))/size)
		c.weights, c.peaks = resized(c.weights, n), resized(c.peaks, 1)
		steps := kernelsFor(n)
		steps.widen(c.weights, raw[:n*size], dtype)
		if steps.peaks(c.peaks, c.weights); !(c.peaks[0] <= math.MaxFloat32) {
			return false
		}
		raw = raw[n*size:]
	}
	return true
}

type limits struct {
	epsilon  float32 // the scale of a group that would have none
	smallest float32 // above zero; for the wide types, a normal number, as subnormals are slow
}

func limitsOf(dtype safetensors.DType) limits {
	switch dtype {
	case safetensors.BF16:
		return limits{epsilon: 0x1p-7, smallest: 0x1p-126}
	case safetensors.F16:
		return limits{epsilon: 0x1p-10, smallest: 0x1p-24}
	default:
		return limits{epsilon: 0x1p-23, smallest: 0x1p-126}
	}
}
