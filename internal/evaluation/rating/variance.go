package rating

import "gonum.org/v1/gonum/floats"

// minNoise is the least share of the curvature's variance that is ever reported.
// Without it, votes that were all ties would give an interval of no width.
const minNoise = 0.1

// An adjustment turns the variance of parameter i under independent votes into one by voter.
type adjustment func(variance float64, i int, x []float64) float64

// variances returns the sandwich variance of each strength's distance from the
// baseline, and then of each effect. For a contrast c, that is xᵀNx, where Hx = c,
// H is the curvature of the loss and N is the noise in its gradient.
func (f *field) variances(fit fit, records []record, byVoter adjustment) []float64 {
	noise := f.sum(fit.estimate, cell.noise)
	n := len(fit.estimate)
	weights := baseline(records)
	fromBaseline := make([]float64, n)
	fit.curvature.solve(fromBaseline, weights, exactly)

	variances, unit, x := make([]float64, n), make([]float64, n), make([]float64, n)
	for i := range variances {
		isModel := i < len(records)
		unit[i] = 1
		fit.curvature.solve(x, unit, closely)
		unit[i] = 0
		byCurvature := x[i]
		if isModel {
			floats.Sub(x, fromBaseline)
			byCurvature = x[i] - floats.Dot(weights, x)
		}

		variance := byVoter(noise.at(x), i, x)
		floor := minNoise * byCurvature
		if isModel && !records[i].bounded() {
			floor = byCurvature // a thin record says little about its own noise
		}
		variances[i] = max(variance, floor)
	}
	return variances
}

// baseline returns the weights of the mean that intervals are measured from. It is
// not the anchor, whose own noise would widen every interval, and for the same reason
// it leaves out provisional models and one-sided records, so long as two others remain.
func baseline(records []record) []float64 {
	weights := make([]float64, len(records)+numEffects)
	for i, r := range records {
		if r.bounded() {
			weights[i] = 1
		}
	}
	if floats.Sum(weights) < 2 {
		for i := range records {
			weights[i] = 1
		}
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}
