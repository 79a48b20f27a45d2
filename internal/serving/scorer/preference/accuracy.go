package preference

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Interval is an estimate with its 95% confidence interval.
type Interval struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Comparison sets a rival way to pick replies beside a learned head, on the same votes.
type Comparison struct {
	Pairs    int      `json:"pairs"`
	Accuracy Interval `json:"accuracy" doc:"The rival's."`
	Lead     Interval `json:"lead" doc:"The learned head's accuracy less the rival's, paired."`

	conversations int
}

// Won reports whether the head's lead is beyond chance.
func (c Comparison) Won() bool { return c.Lead.Low > 0 }

// WonAt is [Comparison.Won] for the nth attempt to beat one rival. It allows an error of 2.5% / n², so that
// any number of attempts together err at most 4.2% of the time. c must come from [Compare].
func (c Comparison) WonAt(n int) bool {
	t := distuv.StudentsT{Sigma: 1, Nu: float64(c.conversations - 1)}
	return c.Won() && c.Lead.Value > (c.Lead.Value-c.Lead.Low)*t.Quantile(1-0.025/float64(n*n))/t.Quantile(0.975)
}

// Outcome is the margin by which a head, and a rival, favoured the reply that was chosen. Zero is a coin toss.
type Outcome struct {
	Conversation   int
	HeldOut, Rival float64
}

// sharedTraining multiplies the variance of a cross-validated figure. Each vote counts twice,
// once as a test and once in training the heads that test the rest, which the usual formula misses.
const sharedTraining = 2

// Accuracy is the share of votes that the head gets right.
func Accuracy(outcomes []Outcome) Interval {
	return mean(outcomes, sharedTraining, func(o Outcome) float64 { return credit(o.HeldOut) }).within(0, 1)
}

// Compare measures the rival, and the head's lead over it. There must be at least one outcome.
func Compare(outcomes []Outcome) Comparison {
	conversations := map[int]bool{}
	for _, o := range outcomes {
		conversations[o.Conversation] = true
	}
	return Comparison{
		Pairs:    len(outcomes),
		Accuracy: mean(outcomes, 1, func(o Outcome) float64 { return credit(o.Rival) }).within(0, 1),
		Lead:     mean(outcomes, sharedTraining, func(o Outcome) float64 { return credit(o.HeldOut) - credit(o.Rival) }).within(-1, 1),

		conversations: len(conversations),
	}
}

func credit(margin float64) float64 {
	switch {
	case margin > 0:
		return 1
	case margin < 0:
		return 0
	default:
		return 0.5
	}
}

// mean takes conversations, not votes, to be independent. Of one alone it can say nothing.
func mean(outcomes []Outcome, inflation float64, value func(Outcome) float64) Interval {
	n, m := float64(len(outcomes)), 0.0
	for _, o := range outcomes {
		m += value(o)
	}
	m /= n
	residuals := map[int]float64{}
	for _, o := range outcomes {
		residuals[o.Conversation] += (value(o) - m) / n
	}
	conversations, variance := float64(len(residuals)), 0.0
	if conversations < 2 {
		return Interval{m, math.Inf(-1), math.Inf(1)}
	}
	for _, r := range residuals {
		variance += r * r * conversations / (conversations - 1)
	}
	half := distuv.StudentsT{Sigma: 1, Nu: conversations - 1}.Quantile(0.975) * math.Sqrt(inflation*variance)
	return Interval{m, m - half, m + half}
}

func (i Interval) within(least, most float64) Interval {
	return Interval{i.Value, max(i.Low, least), min(i.High, most)}
}
