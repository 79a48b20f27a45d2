package rating_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/platform/fault"
)

var usual = rating.Options{Prior: rating.DefaultPrior}

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Errorf(format string, args ...any)
	Fatal(args ...any)
}

func fit(t tester, tallies []rating.Tally, opts rating.Options) rating.Table {
	t.Helper()
	table, err := rating.Fit(tallies, opts)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func byModel(t tester, tallies []rating.Tally, opts rating.Options) map[string]rating.Rating {
	t.Helper()
	ratings := map[string]rating.Rating{}
	for _, r := range fit(t, tallies, opts).Ratings {
		ratings[r.Model] = r
	}
	return ratings
}

func near(t tester, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %.6g, want %.6g ± %.3g", what, got, want, within)
	}
}

func score(a, b string, aWins, bWins, ties int64) rating.Tally {
	return rating.Tally{A: a, B: b, AWins: aWins, BWins: bWins, Ties: ties}
}

func TestTwoModelsGetTheTextbookAnswer(t *testing.T) {
	got := byModel(t, []rating.Tally{score("a", "b", 75, 0, 0), score("b", "a", 25, 0, 0)}, rating.Options{})
	gap, se := 400*math.Log10(3), 400/math.Ln10/math.Sqrt(100*0.75*0.25)
	near(t, "a's rating", got["a"].Rating, 1000+gap/2, 1e-6)
	near(t, "b's rating", got["b"].Rating, 1000-gap/2, 1e-6)
	near(t, "a's SE", got["a"].SE, se/2, 1e-4)
	if a := got["a"]; a.Rank != 1 || a.BestRank != 1 || a.WorstRank != 1 || a.Votes != 100 || a.Provisional {
		t.Errorf("got %+v, want a sure first place on 100 votes", a)
	}
}

func TestTiesCountHalf(t *testing.T) {
	got := byModel(t, []rating.Tally{score("a", "b", 50, 0, 50)}, rating.Options{})
	near(t, "the gap", got["a"].Rating-got["b"].Rating, 400*math.Log10(3), 1e-6)
}

func TestPriorAddsEvenVotes(t *testing.T) {
	got := byModel(t, []rating.Tally{score("a", "b", 75, 25, 0)}, rating.Options{Prior: 10})
	near(t, "the gap", got["a"].Rating-got["b"].Rating, 400*math.Log10(85.0/35), 1e-6)
}

func TestDoubtfulRecordsAreProvisionalAndSayWhy(t *testing.T) {
	tallies := []rating.Tally{
		score("a", "b", 600, 400, 0), score("b", "c", 600, 400, 0),
		score("unbeaten", "a", 29, 0, 0), score("hopeless", "c", 0, 20, 0), score("new", "b", 2, 1, 0),
		score("x", "y", 60_000, 40_000, 0), score("x", "a", 2, 0, 0),
		score("far", "away", 900, 100, 0),
	}
	want := map[string]string{
		"unbeaten": "won every", "hopeless": "lost every", "new": "fewer than 30",
		"x": "one way", "y": "one way", "far": "no votes link", "away": "no votes link",
	}
	for _, opts := range []rating.Options{{}, usual} {
		for model, r := range byModel(t, tallies, opts) {
			why, provisional := want[model]
			if r.Provisional != provisional || !strings.Contains(r.Why, why) || math.Abs(r.Rating-1000) > 1500 {
				t.Errorf("got %+v, want provisional %t because of %q", r, provisional, why)
			}
			if provisional && (r.BestRank == r.WorstRank || r.SE < 100) {
				t.Errorf("%+v looks certain", r)
			}
			if why == "no votes link" && r.Rank < 9 {
				t.Errorf("%+v is ranked among models that it cannot be compared with", r)
			}
		}
	}
}

func TestALineOfCleanSweepsKeepsItsOrder(t *testing.T) {
	got := byModel(t, []rating.Tally{score("a", "b", 10, 0, 0), score("b", "c", 10, 0, 0)}, rating.Options{})
	for i, model := range []string{"a", "b", "c"} {
		if r := got[model]; r.Rank != i+1 || !r.Provisional || r.BestRank != 1 || r.WorstRank != 3 {
			t.Errorf("got %+v, want a provisional rank %d that could be any", r, i+1)
		}
	}
	near(t, "b's rating", got["b"].Rating, 1000, 1e-6)
}

func TestTiesAloneGiveNoFalseCertainty(t *testing.T) {
	for ties, leastSE := range map[int64]float64{1: 150, 100: 5} {
		for _, r := range byModel(t, []rating.Tally{score("a", "b", 0, 0, ties)}, rating.Options{}) {
			if r.SE < leastSE || r.Rank != 1 || r.WorstRank != 2 {
				t.Errorf("after %d ties got %+v, want a shared rank and an SE of %g or more", ties, r, leastSE)
			}
		}
	}
}

func TestScaleHoldsStillAsModelsComeAndGo(t *testing.T) {
	opts := rating.Options{Prior: rating.DefaultPrior, Anchor: "champion0"}
	var tallies []rating.Tally
	for i := range 20 {
		tallies = append(tallies, score(fmt.Sprint("champion", i+1), fmt.Sprint("champion", i), 550, 450, 0))
	}
	before := byModel(t, tallies, opts)
	for i := range 300 {
		tallies = append(tallies, score(fmt.Sprint("weak", i), fmt.Sprint("champion", i%21), 10, 90, 0))
	}
	after := byModel(t, tallies, opts)
	near(t, "the anchor's rating", after["champion0"].Rating, 1000, 0)
	near(t, "the last champion's rating", after["champion20"].Rating, 1000+20*400*math.Log10(55.0/45), 1)
	for model, r := range before {
		near(t, model+"'s rating", after[model].Rating, r.Rating, 0.5)
	}
}

func TestNeitherAnchorNorBarelySeenModelsWidenIntervals(t *testing.T) {
	tallies := []rating.Tally{score("a", "b", 6000, 4000, 0), score("b", "c", 6000, 4000, 0)}
	before := byModel(t, tallies, usual)
	for i := range 10 {
		tallies = append(tallies, score(fmt.Sprint("new", i), "c", 1, 2, 0))
	}
	after := byModel(t, tallies, rating.Options{Prior: rating.DefaultPrior, Anchor: "new0"})
	near(t, "the anchor's rating", after["new0"].Rating, 1000, 0)
	for model, r := range before {
		near(t, model+"'s SE", after[model].SE, r.SE, 0.001)
		if got := after[model]; got.BestRank != r.Rank || got.WorstRank != r.Rank {
			t.Errorf("got %+v, want a sure rank %d", got, r.Rank)
		}
	}
}

func TestNewcomersTakeNoSettledModelsRank(t *testing.T) {
	clique := []rating.Tally{score("x", "y", 2, 1, 0), score("y", "z", 2, 1, 0)}
	for name, newcomers := range map[string][]rating.Tally{
		"one win":                    {score("x", "a", 1, 0, 0)},
		"few votes":                  {score("x", "a", 9, 1, 0)},
		"a larger group, unlinked":   clique,
		"a larger group, by one win": append(clique, score("z", "a", 1, 0, 0)),
	} {
		got := byModel(t, append(newcomers, score("a", "b", 6500, 3500, 0)), usual)
		if a := got["a"]; a.Provisional || a.Rank != 1 || a.WorstRank != 1 || got["b"].Rank != 2 || got["x"].Rank != 3 || got["x"].BestRank != 1 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestManyVotesSettleARatingThoughAllWentOneWay(t *testing.T) {
	tallies := []rating.Tally{score("a", "b", 600, 400, 0), score("unbeaten", "a", 15, 0, 0), score("unbeaten", "b", 15, 0, 0), score("hopeless", "b", 0, 40, 0)}
	byVoter := usual
	byVoter.Voters = slices.Values(slices.Repeat([][]rating.Tally{{score("hopeless", "b", 0, 1, 0)}}, 40))
	for _, opts := range []rating.Options{usual, byVoter} {
		got := byModel(t, tallies, opts)
		for model, rank := range map[string]int{"unbeaten": 1, "hopeless": 4} {
			if r := got[model]; r.Provisional || r.Rank != rank || r.SE < 100 {
				t.Errorf("got %+v, want a settled rank %d with a wide interval", r, rank)
			}
		}
	}
}

func TestOneVoterAloneGetsTheIntervalsOfIndependentVotes(t *testing.T) {
	tallies := []rating.Tally{score("a", "b", 60, 40, 5), score("b", "c", 30, 45, 9), score("c", "a", 20, 22, 0)}
	want := byModel(t, tallies, usual)
	for model, r := range byModel(t, tallies, rating.Options{Prior: rating.DefaultPrior, Voters: slices.Values([][]rating.Tally{tallies})}) {
		near(t, model+"'s SE", r.SE, want[model].SE, 1e-9)
	}
}

func TestAFewVotersWhoDisagreeWidenIntervals(t *testing.T) {
	voters := [][]rating.Tally{{score("a", "b", 90, 10, 0)}, {score("a", "b", 20, 80, 0)}}
	tallies := slices.Concat(voters...)
	alone, byVoter := byModel(t, tallies, usual), byModel(t, tallies, rating.Options{Prior: rating.DefaultPrior, Voters: slices.Values(voters)})
	if byVoter["a"].SE < 5*alone["a"].SE {
		t.Errorf("the SE is %g by voter and %g without; want it far wider", byVoter["a"].SE, alone["a"].SE)
	}
}

func TestNoVotesGiveAnEmptyTable(t *testing.T) {
	table := fit(t, []rating.Tally{score("a", "b", 0, 0, 0), score("a", "a", 3, 1, 0)}, rating.Options{Controlled: true})
	if len(table.Ratings) != 0 || table.Effects != nil {
		t.Errorf("got %+v, want nothing", table)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	good := []rating.Tally{score("a", "b", 1, 1, 0)}
	for _, bad := range []rating.Tally{score("", "b", 1, 0, 0), score("a", "b", -1, 0, 0), score("a", "b", 0, 0, math.MaxInt64), {A: "a", B: "b", Bucket: 11}} {
		if _, err := rating.Fit([]rating.Tally{bad}, usual); !fault.Is(err, "invalid_tally") {
			t.Errorf("tally %+v gave %v", bad, err)
		}
		if _, err := rating.Fit(good, rating.Options{Voters: slices.Values([][]rating.Tally{{bad}})}); !fault.Is(err, "invalid_tally") {
			t.Errorf("a voter's tally %+v gave %v", bad, err)
		}
	}
	for _, prior := range []float64{-1, math.NaN(), math.Inf(1)} {
		if _, err := rating.Fit(good, rating.Options{Prior: prior}); !fault.Is(err, "invalid_prior") {
			t.Errorf("prior %g gave %v", prior, err)
		}
	}
}

func TestLengthBucketsNeverChange(t *testing.T) {
	for _, c := range [][3]int{{0, 0, 0}, {100, 100, 0}, {110, 100, 0}, {125, 100, 1}, {200, 100, 3}, {400, 100, 6}, {100, 0, 10}, {math.MaxInt, -1, 10}} {
		if got, mirrored := rating.LengthBucket(c[0], c[1]), rating.LengthBucket(c[1], c[0]); got != c[2] || mirrored != -c[2] {
			t.Errorf("lengths %d and %d give %d, and %d mirrored; want %d", c[0], c[1], got, mirrored, c[2])
		}
	}
}

func anyArena(t *rapid.T, mostVotes int64) ([]rating.Tally, rating.Options) {
	model := rapid.StringMatching(`[a-h]`)
	count := rapid.SampledFrom([]int64{0, 0, 0, 1, 2, 40, mostVotes})
	tallies := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) rating.Tally {
		return rating.Tally{
			A: model.Draw(t, "a"), B: model.Draw(t, "b"), Bucket: rapid.IntRange(-10, 10).Draw(t, "bucket"),
			AWins: count.Draw(t, "aWins"), BWins: count.Draw(t, "bWins"), Ties: count.Draw(t, "ties"),
		}
	}), 0, 16).Draw(t, "tallies")
	return tallies, rating.Options{
		Prior:      rapid.SampledFrom([]float64{0, 1e-9, rating.DefaultPrior, 50}).Draw(t, "prior"),
		Controlled: rapid.Bool().Draw(t, "controlled"),
	}
}

func TestAnyVotesGiveFiniteRatingsAndSoundRanks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tallies, opts := anyArena(t, 1e6)
		opts.Voters = slices.Chunk(tallies, 2)
		ratings := fit(t, tallies, opts).Ratings
		for _, r := range ratings {
			finite := math.Abs(r.Rating) < 1e5 && r.SE > 0 && !math.IsInf(r.SE, 0)
			ranked := 1 <= r.BestRank && r.BestRank <= r.Rank && r.Rank <= r.WorstRank && r.WorstRank <= len(ratings)
			if !finite || !ranked || r.Provisional && r.BestRank == r.WorstRank {
				t.Errorf("got %+v", r)
			}
		}
	})
}

func TestOrderAndNamesChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tallies, opts := anyArena(t, 500)
		want := fit(t, tallies, opts).Ratings
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		random.Shuffle(len(tallies), func(i, j int) { tallies[i], tallies[j] = tallies[j], tallies[i] })
		if got := fit(t, tallies, opts).Ratings; !slices.Equal(got, want) {
			t.Errorf("shuffled tallies give %+v, want %+v", got, want)
		}

		numbers := random.Perm(8)
		rename := func(model string) string { return fmt.Sprint(numbers[model[0]-'a']) }
		for i, tally := range tallies {
			tallies[i].A, tallies[i].B = rename(tally.A), rename(tally.B)
		}
		renamed := byModel(t, tallies, opts)
		for _, w := range want {
			r := renamed[rename(w.Model)]
			near(t, "a renamed model's rating", r.Rating, w.Rating, 0.01)
			near(t, "its SE", r.SE, w.SE, w.SE/1000)
			if r.Rank != w.Rank || r.BestRank != w.BestRank || r.WorstRank != w.WorstRank || r.Why != w.Why {
				t.Errorf("renamed, got %+v, want %+v", r, w)
			}
		}
	})
}

// connectedArena is a ring in which each model has both won and lost, and any votes besides.
func connectedArena(t *rapid.T) []rating.Tally {
	tallies, _ := anyArena(t, 500)
	for model := 'a'; model <= 'h'; model++ {
		tallies = append(tallies, score(string(model), string('a'+(model-'a'+1)%8), 1, 1, 0))
	}
	return tallies
}

// That is the equation which a Bradley-Terry fit solves, so it needs no other program to check it.
func TestThePlainFitExpectsOfEachModelExactlyThePointsThatItWon(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tallies := connectedArena(t)
		ratings, surplus := byModel(t, tallies, rating.Options{}), map[string]float64{}
		for _, tally := range tallies {
			chance := 1 / (1 + math.Pow(10, (ratings[tally.B].Rating-ratings[tally.A].Rating)/400))
			points := float64(tally.AWins) + float64(tally.Ties)/2 - chance*float64(tally.AWins+tally.BWins+tally.Ties)
			surplus[tally.A] += points
			surplus[tally.B] -= points
		}
		for model, points := range surplus {
			near(t, "the points that "+model+" won beyond its rating", points, 0, 1e-3)
		}
	})
}

func TestAWinRaisesTheWinnerAgainstEveryoneAndSidesChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tallies := connectedArena(t)
		before := byModel(t, tallies, rating.Options{})
		after := byModel(t, append(slices.Clip(tallies), score("a", rapid.StringMatching(`[b-h]`).Draw(t, "loser"), 1, 0, 0)), rating.Options{})
		for model := range before {
			if was, is := before["a"].Rating-before[model].Rating, after["a"].Rating-after[model].Rating; is < was-0.01 {
				t.Errorf("a win took a's lead over %s from %.3f to %.3f", model, was, is)
			}
		}

		before = byModel(t, tallies, usual)
		for i, tally := range tallies {
			tallies[i] = score(tally.B, tally.A, tally.BWins, tally.AWins, tally.Ties)
		}
		for model, r := range byModel(t, tallies, usual) {
			near(t, "with sides swapped, the rating of "+model, r.Rating, before[model].Rating, 0.01)
		}
	})
}
