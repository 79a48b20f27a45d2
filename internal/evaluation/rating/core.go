package rating

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// A tolerance is the error that a solution may have, relative to it, in the norm that
// the system defines. That also bounds the relative error of a standard error from it.
type tolerance float64

const (
	exactly tolerance = 1e-7
	closely tolerance = 0.05
)

// A core solves a well-connected graph's Laplacian by conjugate gradients, scaled by
// the degrees. The density that defeats elimination makes this converge in a few steps,
// and for a single model's interval the first of them touch only its neighbours.
type core struct {
	neighbours [][]int32
	weights    [][]float64
	degrees    []float64
	volume     float64
	// bottlenecks are the modes, between groups that seldom meet, that iteration would
	// be slow to find. They are solved for directly.
	bottlenecks []mode
	// gap is the scaled Laplacian's least eigenvalue beyond those, or 0 until it is needed.
	gap                        float64
	residual, direction, image []float64
}

// A mode is a shape x and its image Lx, scaled so that xᵀLx is 1.
type mode struct{ shape, image []float64 }

// newCore takes each place's links to later places, numbered from first.
func newCore(later [][]int32, weights [][]float64, first int32) *core {
	n := len(later)
	c := &core{
		neighbours: make([][]int32, n), weights: make([][]float64, n), degrees: make([]float64, n),
		residual: make([]float64, n), direction: make([]float64, n), image: make([]float64, n),
	}
	join := func(v, w int32, weight float64) {
		c.neighbours[v], c.weights[v] = append(c.neighbours[v], w), append(c.weights[v], weight)
		c.degrees[v] += weight
		c.volume += weight
	}
	for v := range int32(n) {
		for i, place := range later[v] {
			join(v, place-first, weights[v][i])
			join(place-first, v, weights[v][i])
		}
	}
	return c
}

// solve replaces b with a solution of Lx = b. Whatever b sums to drains away through
// all models, by their degrees; that share is left implicit, to keep vectors sparse.
func (c *core) solve(b []float64, within tolerance) {
	// A residual's size over the gap bounds the squared error. An exact solution
	// needs no such care, which lets the gap itself be found with exact solutions.
	enough := float64(within * within)
	if within != exactly {
		if c.gap == 0 {
			c.findBottlenecks()
		}
		enough *= c.gap
	}
	x, r, p, lp := b, c.residual, c.direction, c.image
	copy(r, b)
	clear(x)
	clear(p)
	for _, m := range c.bottlenecks {
		amount := floats.Dot(m.shape, r)
		floats.AddScaled(x, amount, m.shape)
		floats.AddScaled(r, -amount, m.image)
	}
	drained := floats.Sum(r) / c.volume
	var energy, lastSize float64
	for step := range 10 * len(b) {
		var size float64
		for v, d := range c.degrees {
			rest := r[v] - drained*d
			size += rest * rest / d
		}
		if size <= enough*energy {
			return
		}
		var keep float64
		if step > 0 {
			keep = size / lastSize
		}
		for v, d := range c.degrees {
			p[v] = r[v]/d + keep*p[v]
		}
		bend := c.multiply(lp, p)
		if bend <= 0 {
			return
		}
		floats.AddScaled(x, size/bend, p)
		floats.AddScaled(r, -size/bend, lp)
		energy, lastSize = energy+size*size/bend, size
	}
}

// multiply sets lx to Lx and returns xᵀLx.
func (c *core) multiply(lx, x []float64) float64 {
	floats.MulTo(lx, c.degrees, x)
	for v, xv := range x {
		if xv == 0 {
			continue
		}
		weights := c.weights[v]
		for i, w := range c.neighbours[v] {
			lx[w] -= weights[i] * xv
		}
	}
	return floats.Dot(x, lx)
}

// findBottlenecks takes out the smoothest modes until the rest converge fast, and
// notes the gap that is left.
func (c *core) findBottlenecks() {
	const wideGap, most = 0.05, 32
	random := rand.New(rand.NewPCG(0, 0)) // any start without a pattern will do
	for {
		m, eigenvalue := c.smoothestMode(random)
		if c.gap = eigenvalue; c.gap >= wideGap || len(c.bottlenecks) == min(most, len(c.degrees)-2) {
			return
		}
		c.bottlenecks = append(c.bottlenecks, m)
	}
}

// smoothestMode finds, by inverse iteration, about the least positive eigenvalue of the
// scaled Laplacian beyond the known bottlenecks. A small one stands out in a few rounds.
func (c *core) smoothestMode(random *rand.Rand) (m mode, eigenvalue float64) {
	x, lx := make([]float64, len(c.degrees)), make([]float64, len(c.degrees))
	for v := range x {
		x[v] = random.NormFloat64()
	}
	for range 6 {
		floats.Mul(x, c.degrees)
		c.solve(x, exactly)
		for _, known := range c.bottlenecks {
			floats.AddScaled(x, -floats.Dot(known.image, x), known.shape)
		}
		floats.AddConst(-floats.Dot(x, c.degrees)/c.volume, x)
		norm := math.Sqrt(c.multiply(lx, x))
		floats.Scale(1/norm, x)
		floats.Scale(1/norm, lx)
	}
	return mode{x, lx}, 1 / floats.Dot(floats.MulTo(c.image, x, x), c.degrees)
}
