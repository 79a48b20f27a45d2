package preference

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// penalties are tried from the strongest down. Under one of 4, the embedding and
// each scalar are expected to move a vote's log-odds by 1/√4.
var penalties = []float64{64, 16, 4, 1, 1.0 / 4, 1.0 / 16, 1.0 / 64}

// Learn fits a head to all the examples. It also gives each example's margin, the chosen reply's reward
// less the other's, under a head whose weights and penalty were both found without that example's fold.
func Learn(ctx context.Context, examples []Example) (head Head, heldOut []float64, err error) {
	foldOf := deal(examples)
	if len(foldOf) < Folds {
		return nil, nil, fmt.Errorf("%d conversations cannot fill %d folds", len(foldOf), Folds)
	}
	scale, folds := scales(examples), make([]fold, Folds)
	for _, e := range examples {
		k := foldOf[e.Conversation]
		folds[k] = append(folds[k], floats.MulTo(make([]float64, len(scale)), e.Difference, scale))
	}

	heads := make([]Head, Folds+1) // one without each fold, and one with all
	for k := range heads {
		training := folds
		if k < Folds {
			training = without(folds, k)
		}
		if heads[k], err = tune(ctx, training); err != nil {
			return nil, nil, err
		}
		floats.Mul(heads[k], scale)
	}
	for _, e := range examples {
		heldOut = append(heldOut, heads[foldOf[e.Conversation]].Reward(e.Difference))
	}
	return heads[Folds], heldOut, nil
}

// tune weakens the penalty for as long as that helps the other folds to predict each one, and fits them all under the best.
func tune(ctx context.Context, folds []fold) (_ []float64, err error) {
	zero := make([]float64, len(folds[0][0]))
	weights := slices.Repeat([][]float64{zero}, len(folds))
	best, least := penalties[0], math.Inf(1)
	for _, penalty := range penalties {
		total := 0.0
		for k := range folds {
			if weights[k], err = fit(ctx, without(folds, k), penalty, weights[k]); err != nil {
				return nil, err
			}
			total += folds[k].loss(weights[k])
		}
		if total >= least {
			break
		}
		best, least = penalty, total
	}
	return fit(ctx, folds, best, zero)
}

// fit minimises the penalised loss, from a first guess.
func fit(ctx context.Context, folds []fold, penalty float64, guess []float64) ([]float64, error) {
	votes := slices.Concat(folds...)
	result, err := optimize.Minimize(optimize.Problem{
		Func: func(w []float64) float64 { return votes.loss(w) + penalty*floats.Dot(w, w)/2 },
		Grad: func(gradient, w []float64) {
			floats.ScaleTo(gradient, penalty, w)
			for _, x := range votes {
				floats.AddScaled(gradient, -1/(1+math.Exp(floats.Dot(w, x))), x)
			}
		},
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, ctx.Err() },
	}, guess, &optimize.Settings{GradientThreshold: 1e-3, MajorIterations: 500}, &optimize.LBFGS{})
	if err != nil {
		return nil, fmt.Errorf("fit the preference head: %w", err)
	}
	return result.X, nil
}

// loss is the negative log-likelihood of the fold's votes.
func (f fold) loss(w []float64) (sum float64) {
	for _, x := range f {
		margin := floats.Dot(w, x)
		sum += max(-margin, 0) + math.Log1p(math.Exp(-math.Abs(margin)))
	}
	return sum
}
