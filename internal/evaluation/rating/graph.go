package rating

import "slices"

// components splits f into connected fields. main is the index of the largest, or
// -1 when none is.
func (f *field) components() (components []*field, main int) {
	groups, n := f.groups(func(cell) (bool, bool) { return true, true })
	if n == 1 {
		return []*field{f}, 0
	}
	components = make([]*field, n)
	for i := range components {
		components[i] = &field{}
	}
	numbers := make([]int32, len(f.models))
	for i, model := range f.models {
		component := components[groups[i]]
		numbers[i] = int32(len(component.models))
		component.models = append(component.models, model)
	}
	for _, c := range f.cells {
		component := components[groups[c.a]]
		c.a, c.b = numbers[c.a], numbers[c.b]
		component.cells = append(component.cells, c)
	}
	return components, f.largest(groups, n)
}

// sccs returns the strongly connected components: the models that have each taken points from the other, directly
// or through others. Only within an SCC do the votes bound a gap on both sides.
func (f *field) sccs() (sccs []int, largest int) {
	sccs, n := f.groups(func(c cell) (bool, bool) { return c.wins+c.ties > 0, c.losses+c.ties > 0 })
	return sccs, f.largest(sccs, n)
}

// firmlyLinked says which models belong to the main group of SCCs. Votes that all went one way join two SCCs once
// there are [minVotes] of them: a model that wins 300 of 300 is no less proven than one that wins 299.
func (f *field) firmlyLinked(sccs []int) []bool {
	pair := func(c cell) [2]int { return [2]int{min(sccs[c.a], sccs[c.b]), max(sccs[c.a], sccs[c.b])} }
	votes := map[[2]int]float64{}
	for _, c := range f.cells {
		if sccs[c.a] != sccs[c.b] {
			votes[pair(c)] += c.votes()
		}
	}
	groups, n := f.groups(func(c cell) (bool, bool) {
		firm := sccs[c.a] == sccs[c.b] || votes[pair(c)] >= minVotes
		return firm, firm
	})
	main, linked := f.largest(groups, n), make([]bool, len(groups))
	for i, group := range groups {
		linked[i] = group == main
	}
	return linked
}

// groups numbers the strongly connected components of the graph in which arrows
// says whether a cell leads from a to b, and from b to a (Kosaraju's algorithm).
func (f *field) groups(arrows func(cell) (ab, ba bool)) (groups []int, n int) {
	out, in := make([][]int32, len(f.models)), make([][]int32, len(f.models))
	for _, c := range f.cells {
		ab, ba := arrows(c)
		if ab {
			out[c.a], in[c.b] = append(out[c.a], c.b), append(in[c.b], c.a)
		}
		if ba {
			out[c.b], in[c.a] = append(out[c.b], c.a), append(in[c.a], c.b)
		}
	}
	var finished []int32
	seen := make([]bool, len(f.models))
	for i := range f.models {
		walk(out, int32(i), seen, func(v int32) { finished = append(finished, v) })
	}
	clear(seen)
	groups = make([]int, len(f.models))
	for _, start := range slices.Backward(finished) {
		if !seen[start] {
			walk(in, start, seen, func(v int32) { groups[v] = n })
			n++
		}
	}
	return groups, n
}

// walk goes depth first through what is not yet seen, and calls done on the way back.
func walk(next [][]int32, v int32, seen []bool, done func(int32)) {
	if seen[v] {
		return
	}
	seen[v] = true
	for _, w := range next[v] {
		walk(next, w, seen, done)
	}
	done(v)
}

// largest returns the group with the most models that have [minVotes] within it, then the most models, and then
// the most votes. A draw gives -1, since only a name could break it.
func (f *field) largest(groups []int, n int) int {
	sizes, votes := make([][3]float64, n), make([]float64, len(groups))
	for _, c := range f.cells {
		if groups[c.a] == groups[c.b] {
			sizes[groups[c.a]][2] += c.votes()
			votes[c.a] += c.votes()
			votes[c.b] += c.votes()
		}
	}
	for i, g := range groups {
		if sizes[g][1]++; votes[i] >= minVotes {
			sizes[g][0]++
		}
	}
	largest, most := -1, [3]float64{}
	for g, size := range sizes {
		if size == most {
			largest = -1
		} else if slices.Compare(size[:], most[:]) > 0 {
			largest, most = g, size
		}
	}
	return largest
}
