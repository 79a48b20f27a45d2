package rating

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// maxFill is the most links that a full elimination may make: every pair of 1,000
	// models, and more. It bounds memory, and the cost of each model's interval.
	maxFill = 550_000
	// cheapDegree is the most neighbours that a model may have and still be
	// eliminated from a graph that is too dense to eliminate in full.
	cheapDegree = 8
)

// A laplacian solves systems in a connected graph's Laplacian. It eliminates models
// one by one, those with the fewest neighbours first, each time linking the neighbours
// to each other. Champions with their challengers are eliminated at almost no cost. What
// remains of a large, dense graph is its core, which is solved by iteration.
type laplacian struct {
	place   []int32     // each model's place in the order of elimination
	later   [][]int32   // by place: the later places that it is linked to, sorted
	weights [][]float64 // of those links
	pivots  []float64   // for each eliminated place, the sum of its weights
	core    *core       // the places after those; nil when only the last is left
	work    []float64
}

// newLaplacian plans the elimination for links, which are sorted by pair.
func newLaplacian(n int, links []link, maxLinks int) *laplacian {
	order, neighbours := eliminate(n, links, n, maxLinks)
	if len(order) < n-1 {
		order, neighbours = eliminate(n, links, cheapDegree, len(links)+n*cheapDegree*cheapDegree)
	}
	l := &laplacian{
		place: slices.Repeat([]int32{-1}, n), later: make([][]int32, n), weights: make([][]float64, n),
		pivots: make([]float64, len(order)), work: make([]float64, n),
	}
	for p, v := range order {
		l.place[v] = int32(p)
	}
	next := int32(len(order))
	for v, p := range l.place {
		if p < 0 {
			l.place[v] = next
			next++
		}
	}
	for v, p := range l.place {
		later := neighbours[v][:0]
		for _, w := range neighbours[v] {
			if l.place[w] > p {
				later = append(later, l.place[w])
			}
		}
		slices.Sort(later)
		l.later[p], l.weights[p] = slices.Clone(later), make([]float64, len(later))
	}
	return l
}

// eliminate returns the models that can go, in order, within the limits on a model's
// neighbours and on all links. A model's neighbours include all that it had as it went.
func eliminate(n int, links []link, maxDegree, maxLinks int) (order []int32, neighbours [][]int32) {
	neighbours = make([][]int32, n)
	for _, l := range links {
		neighbours[l.a], neighbours[l.b] = append(neighbours[l.a], l.b), append(neighbours[l.b], l.a)
	}
	gone := make([]bool, n)
	var merged []int32
	for ends := 2 * len(links); len(order) < n-1 && ends <= 2*maxLinks; {
		v := int32(-1)
		for w := range int32(n) {
			if !gone[w] && (v < 0 || len(neighbours[w]) < len(neighbours[v])) {
				v = w
			}
		}
		if len(neighbours[v]) > maxDegree {
			break
		}
		if len(neighbours[v]) == n-len(order)-1 { // all that are left are linked already
			return append(order, neighbours[v]...), neighbours
		}
		order, gone[v] = append(order, v), true
		for _, w := range neighbours[v] {
			merged = union(merged[:0], neighbours[w], neighbours[v], v, w)
			ends += len(merged) + 1 - len(neighbours[w])
			neighbours[w] = append(neighbours[w][:0], merged...)
		}
	}
	return order, neighbours
}

// union merges two sorted sets into dst, leaving out notA from a and notB from b.
func union(dst, a, b []int32, notA, notB int32) []int32 {
	i := 0
	for _, v := range a {
		for ; i < len(b) && b[i] <= v; i++ {
			if b[i] != v && b[i] != notB {
				dst = append(dst, b[i])
			}
		}
		if v != notA {
			dst = append(dst, v)
		}
	}
	for _, v := range b[i:] {
		if v != notB {
			dst = append(dst, v)
		}
	}
	return dst
}

// factor carries out the elimination with new weights. It never subtracts, so it
// stays accurate however widely they range.
func (l *laplacian) factor(links []link) {
	for _, weights := range l.weights {
		clear(weights)
	}
	for _, link := range links {
		p, q := min(l.place[link.a], l.place[link.b]), max(l.place[link.a], l.place[link.b])
		i, _ := slices.BinarySearch(l.later[p], q)
		l.weights[p][i] = link.weight
	}
	for p := range l.pivots {
		later, weights := l.later[p], l.weights[p]
		l.pivots[p] = floats.Sum(weights)
		for i, q := range later {
			share, theirs, theirWeights, at := weights[i]/l.pivots[p], l.later[q], l.weights[q], 0
			if len(theirs) == len(later[i+1:]) { // and so they are the same places
				floats.AddScaled(theirWeights, share, weights[i+1:])
				continue
			}
			for j := i + 1; j < len(later); j++ {
				for theirs[at] != later[j] {
					at++
				}
				theirWeights[at] += share * weights[j]
				at++
			}
		}
	}
	if first := len(l.pivots); first < len(l.place)-1 {
		l.core = newCore(l.later[first:], l.weights[first:], int32(first))
	}
}

// solve sets x to a solution of Lx = b. Whatever b sums to drains away at a fixed
// ground, so the difference of two solutions solves the difference of their b.
// The last places tend to be linked to all later ones, and then need no index.
func (l *laplacian) solve(x, b []float64, within tolerance) {
	y := l.work
	for v, p := range l.place {
		y[p] = b[v]
	}
	for p, pivot := range l.pivots {
		if y[p] == 0 {
			continue
		}
		share, weights := y[p]/pivot, l.weights[p]
		if rest := y[p+1:]; len(weights) == len(rest) {
			floats.AddScaled(rest, share, weights)
			continue
		}
		for i, q := range l.later[p] {
			y[q] += share * weights[i]
		}
	}
	if rest := y[len(l.pivots):]; l.core != nil {
		l.core.solve(rest, within)
	} else {
		clear(rest)
	}
	for p, pivot := range slices.Backward(l.pivots) {
		sum, weights := y[p], l.weights[p]
		if rest := y[p+1:]; len(weights) == len(rest) {
			sum += floats.Dot(weights, rest)
		} else {
			for i, q := range l.later[p] {
				sum += weights[i] * y[q]
			}
		}
		y[p] = sum / pivot
	}
	for v, p := range l.place {
		x[v] = y[p]
	}
}
