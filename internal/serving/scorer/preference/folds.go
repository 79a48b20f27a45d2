package preference

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Folds is how many parts the votes are split into, and so the fewest conversations that [Learn] takes.
const Folds = 5

// A fold is the scaled differences of some whole conversations.
type fold [][]float64

// deal says which fold each conversation is in. The longest go first, each to the fold that has least.
func deal(examples []Example) map[int]int {
	votes := map[int]int{}
	var conversations []int
	for _, e := range examples {
		if votes[e.Conversation]++; votes[e.Conversation] == 1 {
			conversations = append(conversations, e.Conversation)
		}
	}
	slices.SortStableFunc(conversations, func(a, b int) int { return cmp.Compare(votes[b], votes[a]) })

	foldOf, sizes := map[int]int{}, make([]int, Folds)
	for _, c := range conversations {
		foldOf[c] = slices.Index(sizes, slices.Min(sizes))
		sizes[foldOf[c]] += votes[c]
	}
	return foldOf
}

// scales give the embedding as a whole the same spread as each scalar, so that one penalty suits
// them all. They are the same whichever reply was chosen, so they tell no fold of another's votes.
func scales(examples []Example) []float64 {
	squares := make([]float64, len(examples[0].Difference))
	for _, e := range examples {
		for i, x := range e.Difference {
			squares[i] += x * x / float64(len(examples))
		}
	}
	embedding := squares[:len(squares)-scalars]
	whole := floats.Sum(embedding)
	for i := range embedding {
		embedding[i] = whole
	}
	const still = 1e-9 // a feature that varies less is rounding error
	scale := make([]float64, len(squares))
	for i, square := range squares {
		if square > still {
			scale[i] = 1 / math.Sqrt(square)
		}
	}
	return scale
}

func without(folds []fold, i int) []fold { return slices.Concat(folds[:i], folds[i+1:]) }
