// Package preference learns which replies people prefer: a Bradley-Terry model that is
// linear in a reply's features, and an account of how well it does on conversations that
// it has not seen. It is pure: the caller supplies the embeddings.
package preference

import (
	"math"
	"unicode/utf8"

	"gonum.org/v1/gonum/floats"
)

// Features describe a reply: its embedding, how near that is to the last turn's, and the logarithm of its length.
// Stored heads depend on this layout.
type Features []float64

// scalars is how many features follow the embedding.
const scalars = 2

// Describe returns a reply's features. The embeddings must be of one size, and of unit length.
func Describe(reply string, embedding, lastTurn []float32) Features {
	f, nearness := make(Features, len(embedding), len(embedding)+scalars), 0.0
	for i, x := range embedding {
		f[i] = float64(x)
		nearness += f[i] * float64(lastTurn[i])
	}
	return append(f, nearness, math.Log1p(float64(utf8.RuneCountInString(reply))))
}

// Head has a weight for each feature.
type Head []float64

// Reward is such that the difference between two replies' rewards is the log-odds that the first is preferred.
func (h Head) Reward(f Features) float64 { return floats.Dot(h, f) }

// Example is one vote.
type Example struct {
	Conversation int      // the same for all the votes of one chat
	Difference   Features // the chosen reply's less the rejected one's
}

// Less returns f less g.
func (f Features) Less(g Features) Features { return floats.SubTo(make(Features, len(f)), f, g) }

// Longer is the margin by which the chosen reply is the longer.
func (e Example) Longer() float64 { return e.Difference[len(e.Difference)-1] }
