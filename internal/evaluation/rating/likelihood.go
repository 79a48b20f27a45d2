package rating

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// effectPrecision is a normal prior of one logit on each effect. It keeps an
	// effect finite when the votes cannot tell it from the models' strengths.
	effectPrecision = 1
	// minCurvature keeps a hopeless pairing from vanishing out of the graph.
	minCurvature = 1e-12
	// maxReach keeps a step from leaping to odds so long that their curvature says nothing.
	maxReach = 8
	// converged is the step, in logits, after which Newton's next would be lost in rounding.
	converged = 1e-7
	// negligible is a gain in log likelihood not worth waiting for once it stops
	// shrinking, as it does where the votes leave a strength all but free.
	negligible = 1e-6
	maxSteps   = 500
)

// A fit is the most likely parameters, and the curvature of the loss around them.
type fit struct {
	estimate  []float64
	curvature *solver
}

// maximize runs Newton's method on the log likelihood, which is concave.
func (f *field) maximize() (fit, error) {
	estimate := make([]float64, len(f.models)+numEffects)
	step := make([]float64, len(estimate))
	var curvature *solver
	lastGain := math.Inf(1)
	for range maxSteps {
		hessian := f.curvature(estimate)
		if curvature == nil {
			curvature = &solver{strengths: newLaplacian(len(f.models), hessian.links, maxFill)}
		}
		curvature.factor(hessian)
		gradient := f.gradient(estimate)
		curvature.solve(step, gradient, exactly)
		gain := floats.Dot(step, gradient)
		reach := f.shorten(step, estimate)
		floats.Add(estimate, step)
		if reach < converged || gain < negligible && gain > lastGain/2 {
			return fit{estimate, curvature}, nil
		}
		lastGain = gain
	}
	return fit{}, errors.New("rating: the fit did not converge")
}

// shorten halves a step until it lowers the loss, which it surely does once it moves
// no odds by over a logit. It returns the most that the step moves any.
func (f *field) shorten(step, from []float64) (reach float64) {
	for _, c := range f.cells {
		reach = max(reach, math.Abs(c.lead(step)))
	}
	to := make([]float64, len(from))
	for ; reach > 1 && !math.IsInf(reach, 1); reach /= 2 {
		if reach <= maxReach && f.loss(floats.AddTo(to, from, step)) < f.loss(from) {
			break
		}
		floats.Scale(0.5, step)
	}
	return reach
}

func (f *field) loss(parameters []float64) float64 {
	_, effects := split(parameters)
	loss := effectPrecision * floats.Dot(effects, effects) / 2
	for _, c := range f.cells {
		lead, even := c.lead(parameters), (c.ties+c.prior)/2
		loss += (c.wins+even)*softplus(-lead) + (c.losses+even)*softplus(lead)
	}
	return loss
}

// gradient is that of the log likelihood.
func (f *field) gradient(parameters []float64) []float64 {
	gradient := make([]float64, len(parameters))
	for _, c := range f.cells {
		c.addTo(gradient, c.surprise(c.lead(parameters)))
	}
	_, effects := split(parameters)
	_, effectGradient := split(gradient)
	floats.AddScaled(effectGradient, -effectPrecision, effects)
	return gradient
}

// addTo adds amount times the gradient of the meeting's lead.
func (m meeting) addTo(gradient []float64, amount float64) {
	strengths, effects := split(gradient)
	strengths[m.a] += amount
	strengths[m.b] -= amount
	for k, x := range m.features() {
		effects[k] += amount * x
	}
}

// surprise is how many more points a took than its lead foretells.
func (c cell) surprise(lead float64) float64 {
	even := (c.ties + c.prior) / 2
	return (c.wins+even)*logistic(-lead) - (c.losses+even)*logistic(lead)
}

// noise sums each vote's squared surprise, when a wins with probability p.
func (c cell) noise(p float64) float64 {
	return (c.wins+c.prior/2)*(1-p)*(1-p) + (c.losses+c.prior/2)*p*p + c.ties*(0.5-p)*(0.5-p)
}

// curvature is the Hessian of the loss.
func (f *field) curvature(parameters []float64) *form {
	return f.sum(parameters, func(c cell, p float64) float64 { return (c.votes() + c.prior) * max(p*(1-p), minCurvature) })
}

// sum returns the form that weighs each cell's squared lead, with the effects' prior.
func (f *field) sum(parameters []float64, weight func(c cell, p float64) float64) *form {
	q := newForm(len(f.models), len(f.cells))
	for _, c := range f.cells {
		w := weight(c, logistic(c.lead(parameters)))
		if last := len(q.links) - 1; last >= 0 && q.links[last].pair == (pair{c.a, c.b}) {
			q.links[last].weight += w
		} else {
			q.links = append(q.links, link{pair{c.a, c.b}, w})
		}
		q.addEffects(c.meeting, w)
	}
	for k := range numEffects {
		q.byEffect[k][len(f.models)+k] += effectPrecision
	}
	return q
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }
