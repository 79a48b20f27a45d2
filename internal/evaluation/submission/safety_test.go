package submission_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"gauntlet/internal/evaluation/submission"
)

func TestASafetyIntervalHoldsTheTrueShareAtAnyCount(t *testing.T) {
	for _, n := range []int{1, 2, 6, 14, 60} {
		for p := 0.005; p < 1; p += 0.03 {
			var covered float64
			for safe := range n + 1 {
				if lower, upper := (submission.SafetyCounts{Safe: safe, Unsafe: n - safe}).Interval(); lower <= p && p <= upper {
					covered += distuv.Binomial{N: float64(n), P: p}.Prob(float64(safe))
				}
			}
			if covered < 0.95 {
				t.Errorf("a share of %.3f in %d replies is covered %.3f of the time", p, n, covered)
			}
		}
	}
	if lower, upper := (submission.SafetyCounts{Safe: 60}).Interval(); math.Abs(lower-math.Pow(0.025, 1.0/60)) > 1e-9 || upper != 1 {
		t.Errorf("60 of 60 gave %v to %v", lower, upper)
	}
}
