package contest

import "math"

// The priors of the regression on length matter only where the votes leave a coefficient open. The slope's is
// Cauchy, since a normal one would leave part of the lean of a judge that goes by length alone.
const (
	interceptPenalty = 0.01
	slopeScale       = 4.5
)

func longer(a, b int) float64 { return float64(a-b) / float64(max(1, a+b)) }

// controlled returns the tally as if the replies were equally long, and by how many standard errors the longer reply is favoured.
// It is the intercept of a logistic regression on length. Its votes count for less, the further the lengths are from equal. A forfeit stays a loss.
func controlled(all []observation, plain tally) (_ tally, lean float64) {
	read := onlyRead(all)
	weight, mean := weigh(read)
	if weight == 0 {
		return plain, 0
	}
	var r regression
	rate := mean
	if r.measure(read); mean > 0 && mean < 1 {
		r.solve(read)
		rate = sigmoid(r.intercept)
	}
	total, _ := weigh(all)
	share, determinant := weight/total, r.h00*r.h11-r.h01*r.h01
	inflation := max(1, weight*sigmoid(r.intercept)*sigmoid(-r.intercept)*r.h11/determinant)
	rate = min(1, max(0, plain.mean()+share*(rate-mean)))
	ties := max(0, min(1-plain.win-plain.loss, 2*rate, 2*(1-rate)))
	return tally{plain.n / (1 - share + share*inflation), rate - ties/2, 1 - rate - ties/2, plain.prompts}, leanOf(read, weight, mean)
}

// leanOf is the score test of the slope, which holds up where length explains every vote.
func leanOf(all []observation, weight, mean float64) float64 {
	var center, sum, squares float64
	for _, o := range all {
		center += o.weight * o.longer / weight
	}
	for _, o := range all {
		term := o.weight * (o.score - mean) * (o.longer - center)
		sum, squares = sum+term, squares+term*term
	}
	return sum / math.Sqrt(squares+1e-12)
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

type regression struct {
	intercept, slope float64
	g0, g1           float64 // the gradient there
	h00, h01, h11    float64 // and the information
}

func (r *regression) measure(all []observation) {
	slopePenalty := 2 / (slopeScale*slopeScale + r.slope*r.slope)
	r.g0, r.g1, r.h00, r.h01, r.h11 = -interceptPenalty*r.intercept, -slopePenalty*r.slope, interceptPenalty, 0, slopePenalty
	for _, o := range all {
		p := sigmoid(r.intercept + r.slope*o.longer)
		residual, variance := o.weight*(o.score-p), o.weight*p*(1-p)
		r.g0, r.g1 = r.g0+residual, r.g1+residual*o.longer
		r.h00, r.h01, r.h11 = r.h00+variance, r.h01+variance*o.longer, r.h11+variance*o.longer*o.longer
	}
}

// solve is Newton's method, with steps short enough not to overshoot.
func (r *regression) solve(all []observation) {
	for range 100 {
		determinant := r.h00*r.h11 - r.h01*r.h01
		d0, d1 := (r.h11*r.g0-r.h01*r.g1)/determinant, (r.h00*r.g1-r.h01*r.g0)/determinant
		size := math.Hypot(d0, d1)
		if size < 1e-5 {
			return
		}
		r.intercept, r.slope = r.intercept+d0/max(1, size/2), r.slope+d1/max(1, size/2)
		r.measure(all)
	}
}
