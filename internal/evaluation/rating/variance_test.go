package rating

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// leagues returns the votes of voters who each judge two random pairs of one league.
// The leagues are joined in a line, and a chain of ten models hangs from the first.
func leagues(count, size, votersPerModel int) (voters [][]Tally) {
	random := rand.New(rand.NewPCG(1, 0))
	meet := func(a, b int) Tally {
		return Tally{
			A: fmt.Sprint(a), B: fmt.Sprint(b), Bucket: random.IntN(2*maxBucket+1) - maxBucket,
			AWins: 15 + random.Int64N(30), BWins: 15 + random.Int64N(30), Ties: random.Int64N(60),
		}
	}
	for a := range count * size {
		for range votersPerModel {
			first := a / size * size
			other := func() int { return first + (a-first+1+random.IntN(size-1))%size }
			voters = append(voters, []Tally{meet(a, other()), meet(other(), a)})
		}
		if a%size == 0 && a > 0 {
			voters = append(voters, []Tally{meet(a, a-1)})
		}
	}
	for a := range 10 {
		voters = append(voters, []Tally{meet(-a-1, -a)})
	}
	return voters
}

func fitted(t *testing.T, voters [][]Tally) (*field, fit) {
	t.Helper()
	f, err := newField(slices.Concat(voters...), true)
	if err != nil {
		t.Fatal(err)
	}
	fit, err := f.maximize()
	if err != nil {
		t.Fatal(err)
	}
	return f, fit
}

func unadjusted(variance float64, _ int, _ []float64) float64 { return variance }

func compareErrors(t *testing.T, got, want []float64, within float64) {
	t.Helper()
	for i := range want {
		if ratio := math.Sqrt(got[i] / want[i]); !(math.Abs(ratio-1) <= within) {
			t.Errorf("parameter %d has %.4f times the exact standard error", i, ratio)
		}
	}
}

func TestSparseVariancesEqualTheDenseSandwich(t *testing.T) {
	voters := leagues(2, 15, 3)
	f, fit := fitted(t, voters)
	n, models, numbers := len(fit.estimate), len(f.models), f.numbers()

	// Adding the square of the strengths' sum pins their mean, which centre then removes.
	curvature, centre := mat.NewSymDense(n, nil), mat.NewDense(n, n, nil)
	for i := range models {
		for j := range models {
			curvature.SetSym(i, j, 1)
			centre.Set(i, j, -1/float64(models))
		}
	}
	independent, byVoter := mat.NewSymDense(n, nil), mat.NewSymDense(n, nil)
	for i := range n {
		centre.Set(i, i, centre.At(i, i)+1)
		if i >= models {
			for _, m := range []*mat.SymDense{curvature, independent, byVoter} {
				m.SetSym(i, i, effectPrecision)
			}
		}
	}
	for _, tallies := range voters {
		gradient := mat.NewVecDense(n, nil)
		for _, v := range tallies {
			x := mat.NewVecDense(n, nil)
			x.SetVec(int(numbers[v.A]), 1)
			x.SetVec(int(numbers[v.B]), -1)
			x.SetVec(models+sideEffect, 1)
			x.SetVec(models+lengthEffect, float64(v.Bucket)/maxBucket)
			p := logistic(mat.Dot(x, mat.NewVecDense(n, fit.estimate)))
			for outcome, count := range map[float64]int64{1: v.AWins, 0: v.BWins, 0.5: v.Ties} {
				curvature.SymRankOne(curvature, float64(count)*p*(1-p), x)
				independent.SymRankOne(independent, float64(count)*(outcome-p)*(outcome-p), x)
				gradient.AddScaledVec(gradient, float64(count)*(outcome-p), x)
			}
		}
		byVoter.SymRankOne(byVoter, 1, gradient)
	}
	sandwich := func(noise mat.Matrix) (variances []float64) {
		var bread, covariance mat.Dense
		if err := bread.Solve(curvature, centre); err != nil {
			t.Fatal(err)
		}
		covariance.Product(bread.T(), noise, &bread)
		for i := range n {
			variances = append(variances, covariance.At(i, i))
		}
		return variances
	}

	want := sandwich(independent)
	compareErrors(t, f.variances(fit, f.records(), unadjusted), want, 1e-6)

	repeats, err := f.readVoters(Options{Controlled: true, Voters: slices.Values(voters)}, fit.estimate)
	if err != nil {
		t.Fatal(err)
	}
	for i, v := range sandwich(byVoter) {
		if i < models { // each of which has too few voters for a narrower interval
			v = max(v, want[i])
		}
		want[i] = v
	}
	compareErrors(t, f.variances(fit, f.records(), repeats.adjust), want, 1e-6)
}

func TestIteratedCoreIsCloseToExactEvenThroughBottlenecks(t *testing.T) {
	for _, count := range []int{1, 4} {
		f, fit := fitted(t, leagues(count, 240/count, 4))
		want := f.variances(fit, f.records(), unadjusted)

		hessian := f.curvature(fit.estimate)
		fit.curvature = &solver{strengths: newLaplacian(len(f.models), hessian.links, 0)}
		fit.curvature.factor(hessian)
		if l := fit.curvature.strengths; l.core == nil || len(l.pivots) < 10 {
			t.Fatal("want the chain eliminated and a core left")
		}
		compareErrors(t, f.variances(fit, f.records(), unadjusted), want, 0.02)
	}
}

func TestVotersWhoLinkTooManyPairsStillWidenIntervals(t *testing.T) {
	// Fans of each model outvote its critics, or the other way round, in every battle it has.
	const models = 1100
	var voters [][]Tally
	var everyone []Tally
	for a := range models {
		var fan, critic []Tally
		for step := 1; step <= 3; step++ {
			tally := Tally{A: fmt.Sprint(a), B: fmt.Sprint((a + step) % models)}
			fan = append(fan, Tally{A: tally.A, B: tally.B, AWins: 10})
			critic = append(critic, Tally{A: tally.A, B: tally.B, BWins: 10})
		}
		voters, everyone = append(voters, fan, critic), append(everyone, Tally{A: fan[0].A, B: fan[0].B, Ties: 1})
	}
	voters = append(voters, everyone)
	f, fit := fitted(t, voters)
	repeats, err := f.readVoters(Options{Controlled: true, Voters: slices.Values(voters)}, fit.estimate)
	if err != nil || repeats.excess != nil {
		t.Fatalf("want the pairs to overflow; error %v", err)
	}
	// A model's 120 decisive votes come as two blocks of 30 and six of 10.
	want := f.variances(fit, f.records(), unadjusted)[:models]
	for i := range want {
		want[i] *= (2*30*30 + 6*10*10) / 120.0
	}
	compareErrors(t, f.variances(fit, f.records(), repeats.adjust), want, 1e-6)
}

func TestAnEarlierFitsClusteringStandsInForItsVoters(t *testing.T) {
	voters := leagues(2, 15, 3)
	errorsWith := func(opts Options) (Table, []float64) {
		opts.Controlled = true
		table, err := Fit(slices.Concat(voters...), opts)
		if err != nil {
			t.Fatal(err)
		}
		errs := []float64{table.Effects.Side.SE, table.Effects.Length.SE}
		for _, r := range table.Ratings {
			errs = append(errs, r.SE)
		}
		return table, errs
	}
	earlier, want := errorsWith(Options{Voters: slices.Values(voters)})
	_, got := errorsWith(Options{Clustering: earlier.Clustering})
	compareErrors(t, got, want, 1e-9)
	if _, independent := errorsWith(Options{}); slices.Equal(independent, want) {
		t.Error("these voters change no interval")
	}
}
