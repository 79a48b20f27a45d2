package rating_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gauntlet/internal/evaluation/rating"
)

const points = 400 / math.Ln10

// A world is models of known strength, and voters who may be swayed by other things.
type world struct {
	*rand.Rand
	names     []string
	strengths []float64 // in logits
	ties      float64   // the share of ties between equals
	taste     float64   // the deviation of a voter's liking for a model
	side      float64
	length    float64
}

func newWorld(seed uint64, models int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), ties: 0.3}
	for i := range models {
		w.names, w.strengths = append(w.names, fmt.Sprint("model", i)), append(w.strengths, 0.4*w.NormFloat64())
	}
	return w
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// vote adds a vote to t that is worth p to A on average, ties included.
func (w *world) vote(t *rating.Tally, p float64) {
	tie := 2 * w.ties * min(p, 1-p)
	switch u := w.Float64(); {
	case u < tie:
		t.Ties++
	case u < p+tie/2:
		t.AWins++
	default:
		t.BWins++
	}
}

// voter returns one voter's votes on random pairs. Tastes shift the chance of a win
// and cancel out over voters, so the true strengths stay what the fit should find.
// Each model writes longer replies than the one before.
func (w *world) voter(votes int) []rating.Tally {
	n := len(w.names)
	tastes := make([]float64, n)
	for i := range tastes {
		tastes[i] = w.taste * w.NormFloat64()
	}
	tallies := make([]rating.Tally, votes)
	for i := range tallies {
		a := w.IntN(n)
		b := (a + 1 + w.IntN(n-1)) % n
		aLength, bLength := (a+2)*(10+w.IntN(90)), (b+2)*(10+w.IntN(90))
		longer := float64(aLength-bLength) / float64(aLength+bLength)
		p := logistic(w.strengths[a] - w.strengths[b] + w.side + w.length*longer)
		tallies[i] = rating.Tally{A: w.names[a], B: w.names[b], Bucket: rating.LengthBucket(aLength, bLength)}
		w.vote(&tallies[i], p+min(p, 1-p)*math.Tanh(tastes[a]-tastes[b]))
	}
	return tallies
}

func (w *world) voters(n, votesEach int) [][]rating.Tally {
	voters := make([][]rating.Tally, n)
	for i := range voters {
		voters[i] = w.voter(votesEach)
	}
	return voters
}

// covered counts the models whose interval holds their true rating.
func (w *world) covered(t *testing.T, tallies []rating.Tally, opts rating.Options) (n float64) {
	var mean float64
	for _, s := range w.strengths {
		mean += s / float64(len(w.strengths))
	}
	got := byModel(t, tallies, opts)
	for i, name := range w.names {
		if truth := 1000 + points*(w.strengths[i]-mean); got[name].Lower <= truth && truth <= got[name].Upper {
			n++
		}
	}
	return n
}

const (
	arenas     = 400
	modelsEach = 10
	percent    = 100.0 / (arenas * modelsEach)
)

func TestIntervalsCoverTheTruth95PercentOfTheTime(t *testing.T) {
	var coverage float64
	for seed := range uint64(arenas) {
		w := newWorld(seed, modelsEach)
		coverage += percent * w.covered(t, w.voter(1000), usual)
	}
	t.Logf("coverage %.1f%%", coverage)
	near(t, "the coverage", coverage, 95, 1)
}

func TestIntervalsCoverTheTruthWhenRepeatVotersHaveTastes(t *testing.T) {
	var byVoter, naive float64
	for seed := range uint64(arenas) {
		w := newWorld(seed, modelsEach)
		w.taste = 1
		voters := w.voters(150, 20)
		tallies := slices.Concat(voters...)
		byVoter += percent * w.covered(t, tallies, rating.Options{Prior: rating.DefaultPrior, Voters: slices.Values(voters)})
		naive += percent * w.covered(t, tallies, usual)
	}
	t.Logf("coverage %.1f%% by voter, %.1f%% without", byVoter, naive)
	near(t, "the coverage", byVoter, 95, 1)
	if naive > 90 {
		t.Errorf("independent intervals cover %.1f%%, so the tastes are too weak to test anything", naive)
	}
}

func TestControlledFitSeesThroughLengthAndSide(t *testing.T) {
	w := newWorld(1, 6)
	clear(w.strengths)
	w.side, w.length = 0.2, 1.5
	tallies := w.voter(60_000)

	if plain := fit(t, tallies, usual); plain.Ratings[0].Model != "model5" || plain.Ratings[0].Rating < 1040 || plain.Effects != nil {
		t.Errorf("got %+v, want the plain fit to flatter the longest writer", plain)
	}
	table := fit(t, tallies, rating.Options{Prior: rating.DefaultPrior, Controlled: true})
	for _, r := range table.Ratings {
		near(t, r.Model+"'s rating", r.Rating, 1000, 3*r.SE)
	}
	near(t, "the side's effect", table.Effects.Side.Points, w.side*points, 4)
	near(t, "the length's effect", table.Effects.Length.Points, w.length*points/3, 4)
}

func (w *world) meet(a, b, votes int) rating.Tally {
	t := rating.Tally{A: w.names[a], B: w.names[b]}
	for range votes {
		w.vote(&t, logistic(w.strengths[a]-w.strengths[b]))
	}
	return t
}

// randomOpponents has each model meet some opponents drawn from its own league, of which
// there may be several, joined in a line by single meetings.
func (w *world) randomOpponents(leagues, opponents int) (tallies []rating.Tally) {
	size := len(w.names) / leagues
	for a := range w.names {
		for range opponents {
			tallies = append(tallies, w.meet(a, a/size*size+w.IntN(size), 5+w.IntN(50)))
		}
		if a%size == 0 && a > 0 {
			tallies = append(tallies, w.meet(a, a-1, 50))
		}
	}
	return tallies
}

// succession has each model challenge the champion and meet a few of its
// contemporaries. Every tenth becomes the champion, and the field grows stronger.
func (w *world) succession() (tallies []rating.Tally) {
	for a := 1; a < len(w.names); a++ {
		w.strengths[a] += float64(a) / 200
		tallies = append(tallies, w.meet(a, (a-1)/10*10, 300))
		for range 4 {
			tallies = append(tallies, w.meet(a, max(0, a-1-w.IntN(20)), 20))
		}
	}
	return tallies
}

func BenchmarkFit(b *testing.B) {
	for _, shape := range []struct {
		name    string
		models  int
		tallies func(*world) []rating.Tally
	}{
		{"succession", 5000, (*world).succession},
		{"4 opponents", 5000, func(w *world) []rating.Tally { return w.randomOpponents(1, 2) }},
		{"10 opponents", 5000, func(w *world) []rating.Tally { return w.randomOpponents(1, 5) }},
		{"40 opponents", 5000, func(w *world) []rating.Tally { return w.randomOpponents(1, 20) }},
		{"5 leagues", 5000, func(w *world) []rating.Tally { return w.randomOpponents(5, 5) }},
		{"200 opponents", 1000, func(w *world) []rating.Tally { return w.randomOpponents(1, 100) }},
		{"1.67M single votes", 129, func(w *world) []rating.Tally { return w.voter(1_670_000) }},
	} {
		b.Run(fmt.Sprintf("%d models/%s", shape.models, shape.name), func(b *testing.B) {
			tallies := shape.tallies(newWorld(1, shape.models))
			for b.Loop() {
				fit(b, tallies, usual)
			}
		})
	}
}

func BenchmarkFitByVoter(b *testing.B) {
	tallies := newWorld(1, 5000).succession()
	opts := rating.Options{Prior: rating.DefaultPrior, Voters: slices.Chunk(tallies, 10)}
	for b.Loop() {
		fit(b, tallies, opts)
	}
}
