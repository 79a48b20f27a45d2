package preference

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// crowd makes up votes. The votes of one conversation are on the same two replies,
// and all go the same way: the worst case for folds and for intervals.
type crowd struct {
	conversations, turns, dimensions int
	taste                            func(Features) float64 // a reply's true reward
}

func indifferent(Features) float64 { return 0 }

func (c crowd) votes(r *rand.Rand) (examples []Example) {
	embed := func() []float32 {
		v, unit := make([]float64, c.dimensions), make([]float32, c.dimensions)
		for i := range v {
			v[i] = r.NormFloat64()
		}
		floats.Scale(1/floats.Norm(v, 2), v)
		for i, x := range v {
			unit[i] = float32(x)
		}
		return unit
	}
	for id := range c.conversations {
		turn := embed()
		a, b := Describe(strings.Repeat("é", 1+r.IntN(200)), embed(), turn), Describe(strings.Repeat("e", 1+r.IntN(200)), embed(), turn)
		if r.Float64() > 1/(1+math.Exp(c.taste(b)-c.taste(a))) {
			a, b = b, a
		}
		for range c.turns {
			examples = append(examples, Example{id, a.Less(b)})
		}
	}
	return examples
}

func learn(t testing.TB, examples []Example, rival func(Example) float64) (Head, []Outcome) {
	t.Helper()
	head, heldOut, err := Learn(t.Context(), examples)
	if err != nil {
		t.Fatal(err)
	}
	outcomes := make([]Outcome, len(examples))
	for i, e := range examples {
		outcomes[i] = Outcome{e.Conversation, heldOut[i], rival(e)}
	}
	return head, outcomes
}

func coin(Example) float64 { return 0 }

func TestAPlantedPreferenceIsLearned(t *testing.T) {
	const dimensions = 16
	for name, taste := range map[string]func(Features) float64{
		"a subject":     func(f Features) float64 { return 12 * (f[3] - f[7]) },
		"to the point":  func(f Features) float64 { return 16 * f[dimensions] },
		"short replies": func(f Features) float64 { return -6 * f[dimensions+1] },
	} {
		r := rand.New(rand.NewPCG(1, 2))
		head, outcomes := learn(t, crowd{400, 1, dimensions, taste}.votes(r), Example.Longer)
		if got := Accuracy(outcomes); got.Low < 0.8 || !Compare(outcomes).Won() {
			t.Errorf("%s: accuracy %v, and beside the longer reply %v", name, got, Compare(outcomes))
		}
		var learned, planted []float64
		for _, e := range (crowd{200, 1, dimensions, indifferent}).votes(r) {
			learned, planted = append(learned, head.Reward(e.Difference)), append(planted, taste(e.Difference))
		}
		if off := floats.Distance(learned, planted, 2) / floats.Norm(planted, 2); off > 0.4 {
			t.Errorf("%s: on new replies the rewards are %.0f%% off the planted ones", name, 100*off)
		}
	}
}

func TestAConversationIsNeverTestedOnItsOwnTurns(t *testing.T) {
	examples := crowd{40, 5, 64, indifferent}.votes(rand.New(rand.NewPCG(1, 2)))
	if _, outcomes := learn(t, examples, coin); Compare(outcomes).Won() {
		t.Errorf("noise was predicted: %v", Accuracy(outcomes))
	}
	for i := range examples {
		examples[i].Conversation = i
	}
	if _, outcomes := learn(t, examples, coin); !Compare(outcomes).Won() {
		t.Errorf("these votes cannot show a leak: %v", Accuracy(outcomes))
	}
}

func falsePromotions(t testing.TB, c crowd, arenas int) (share float64) {
	r := rand.New(rand.NewPCG(3, 4))
	for range arenas {
		if _, outcomes := learn(t, c.votes(r), coin); Compare(outcomes).Won() {
			share += 1 / float64(arenas)
		}
	}
	return share
}

func TestNoiseIsSeldomPromoted(t *testing.T) {
	if share := falsePromotions(t, crowd{50, 2, 8, indifferent}, 400); share > 0.04 {
		t.Errorf("%.1f%% of heads that were fitted to noise won, want about 2.5%%", 100*share)
	}
}

// BenchmarkFalsePromotions reports how often a head that was fitted to noise beats a coin toss.
func BenchmarkFalsePromotions(b *testing.B) {
	for _, c := range []crowd{{10, 10, 32, indifferent}, {50, 2, 8, indifferent}, {100, 1, 384, indifferent}} {
		b.Run(fmt.Sprintf("%dx%d votes in %d dimensions", c.conversations, c.turns, c.dimensions), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(100*falsePromotions(b, c, 1000), "%promoted")
			}
		})
	}
}

func BenchmarkLearn(b *testing.B) {
	examples := crowd{10_000, 1, 384, func(f Features) float64 { return 10 * f[0] }}.votes(rand.New(rand.NewPCG(1, 2)))
	b.ReportAllocs()
	for b.Loop() {
		learn(b, examples, coin)
	}
}

func TestIntervalsCountConversationsAndTiesAreHalfRight(t *testing.T) {
	var outcomes []Outcome
	for id := range 16 {
		outcomes = append(outcomes, Outcome{id, 1, float64(id%2*2 - 1)})
	}
	// Sixteen tosses with eight heads have a standard error of √(1/60), and t is 2.1314.
	want := Interval{0.5, 0.5 - 0.27517, 0.5 + 0.27517}
	for _, same := range [][]Outcome{outcomes, append(outcomes, outcomes...)} {
		if got := Compare(same).Accuracy; got.Value != want.Value || math.Abs(got.Low-want.Low) > 1e-4 || math.Abs(got.High-want.High) > 1e-4 {
			t.Errorf("%d votes: got %v, want %v", len(same), got, want)
		}
	}
	if got := Compare([]Outcome{{1, 1, 0}, {1, 1, 0}}); got.Accuracy.Value != 0.5 || got.Won() {
		t.Errorf("one conversation of ties gave %v", got)
	}
}

func TestRepliesThatCannotBeToldApartTeachNothing(t *testing.T) {
	var examples []Example
	for id := range 20 {
		examples = append(examples, Example{id, make(Features, 6)})
	}
	if head, outcomes := learn(t, examples, coin); floats.Norm(head, 2) != 0 || Accuracy(outcomes).Value != 0.5 {
		t.Errorf("got the head %v with accuracy %v", head, Accuracy(outcomes))
	}
}

func TestLearningStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Learn(ctx, crowd{20, 1, 4, indifferent}.votes(rand.New(rand.NewPCG(1, 2)))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
