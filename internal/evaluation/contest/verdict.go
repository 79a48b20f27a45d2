package contest

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Verdict is how a model stands against the baseline.
type Verdict string

// The verdicts.
const (
	Better  Verdict = "better"
	NoWorse Verdict = "no_worse" // its win rate is shown to be above 0.5 less the Margin
	Worse   Verdict = "worse"
	Unknown Verdict = "unknown"
)

// Margin is how far below 0.5 the win rate of a model that is no worse may be.
const Margin = 0.05

// falseClaims is the most often that any of a set of claims may be made by chance.
const falseClaims = 0.05

// A test says whether votes show a claim.
type test struct {
	level      float64 // one-sided
	sequential bool    // it holds however often it is looked at
}

// critical returns the standard errors that it takes after so many votes. A sequential test uses Robbins's normal mixture.
func (c test) critical(votes float64) float64 {
	if !c.sequential {
		return distuv.UnitNormal.Quantile(1 - c.level)
	}
	r := max(votes, 1) / 20
	return math.Sqrt((1 + 1/r) * (math.Log1p(r) - 2*math.Log(2*c.level)))
}

// beats is the sign test, with a correction for continuity where there is one look.
func (c test) beats(t tally) bool {
	decisive, lead := t.n*(t.win+t.loss), t.n*(t.win-t.loss)
	if !c.sequential {
		lead--
	}
	return lead > c.critical(decisive)*math.Sqrt(decisive)
}

// noWorse corrects for continuity by turning half a win into a loss, as far as there are any.
func (c test) noWorse(t tally) bool {
	half := min(t.win, (t.win+t.loss)/(2*max(1, t.n)))
	t.win, t.loss = t.win-half, t.loss+half
	return t.z(0.5-Margin) > c.critical(t.n)
}

// needs returns how many times as many votes would show a lead like this one, four times in five. A smaller lead than 2 points is taken as that.
func (c test) needs(t tally) float64 {
	lead := max(0.04, t.n*math.Abs(t.win-t.loss)/(t.n+2))
	decisive, n := (t.n*(t.win+t.loss)+1)/(t.n+1), 100.0
	for range 5 {
		n = decisive*math.Pow((c.critical(n*decisive)+0.84)/lead, 2) + 2/lead
	}
	return n / max(t.n, 1)
}
