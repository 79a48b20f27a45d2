package contest

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// A pair is two models. a is below b.
type pair struct{ a, b int }

func pairsOf(models int) (pairs []pair) {
	for a := range models {
		for b := a + 1; b < models; b++ {
			pairs = append(pairs, pair{a, b})
		}
	}
	return pairs
}

func shuffled(n int, seed uint64) []int { return rand.New(rand.NewPCG(seed, 1)).Perm(n) }

// A fit gives each model a strength by least squares, so that the difference of two is the win rate of one less 0.5.
// It allows for whom each has met, as a mean score does not.
type fit struct {
	votes    []Vote
	strength []float64
	inverse  mat.SymDense
}

func newFit(models int, votes []Vote) *fit {
	f, meetings, leads := &fit{votes: votes, strength: make([]float64, models)}, mat.NewSymDense(models, nil), make([]float64, models)
	for m := range models {
		meetings.SetSym(m, m, 1) // a tie with an average model, for those that have met nobody
	}
	for _, v := range votes {
		meetings.SetSym(v.A, v.A, meetings.At(v.A, v.A)+1)
		meetings.SetSym(v.B, v.B, meetings.At(v.B, v.B)+1)
		meetings.SetSym(v.A, v.B, meetings.At(v.A, v.B)-1)
		leads[v.A], leads[v.B] = leads[v.A]+v.Score-0.5, leads[v.B]-v.Score+0.5
	}
	var factors mat.Cholesky
	factors.Factorize(meetings)
	_ = factors.InverseTo(&f.inverse) // the diagonal dominates, so there is an inverse
	mat.NewVecDense(models, f.strength).MulVec(&f.inverse, mat.NewVecDense(models, leads))
	for m, s := range f.strength {
		f.strength[m] = math.Round(s*1e9) / 1e9 // equals stay equal on every processor
	}
	return f
}

func strengths(models int, votes []Vote) []float64 { return newFit(models, votes).strength }

// z is by how many standard errors one model is stronger than another, over all their matches with anyone.
func (f *fit) z(a, b int) float64 {
	var alone, clustered float64
	byPrompt := map[int]float64{}
	for _, v := range f.votes {
		weight := f.inverse.At(a, v.A) - f.inverse.At(b, v.A) - f.inverse.At(a, v.B) + f.inverse.At(b, v.B)
		alone += weight * weight * (v.Score - 0.5) * (v.Score - 0.5)
		byPrompt[v.Prompt] += weight * (v.Score - 0.5 - f.strength[v.A] + f.strength[v.B])
	}
	for _, residual := range byPrompt {
		clustered += residual * residual
	}
	return (f.strength[a] - f.strength[b]) / math.Sqrt(max(alone, clustered, 1e-12))
}
