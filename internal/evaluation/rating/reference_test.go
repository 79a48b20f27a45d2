package rating_test

import (
	"encoding/csv"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"

	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/testenv"
)

// reference is a public set of votes, with the ratings that other tools give it.
type reference struct {
	tallies []rating.Tally
	voters  map[string][]rating.Tally

	Controlled struct {
		Side   struct{ Coef, SE float64 } `json:"position_a"`
		Length struct{ Coef, SE float64 }
	}
	Models []struct {
		Model                    string
		Votes                    int64
		Rating, SE, Lower, Upper float64
		Rank                     int
		BestRank                 int     `json:"rank_best"`
		WorstRank                int     `json:"rank_worst"`
		SEByVoter                float64 `json:"se_by_voter"`
		Controlled               float64 `json:"rating_controlled"`
	}
}

func readReference(t testing.TB, name string) reference {
	t.Helper()
	ref := reference{voters: map[string][]rating.Tally{}}
	expected, err := os.ReadFile(testenv.Shared(t, "data", "votes", name, "expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(expected, &ref); err != nil || len(ref.Models) == 0 {
		t.Fatalf("no reference ratings: %v", err)
	}
	file, err := os.Open(testenv.Shared(t, "data", "votes", name, "votes.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		number := func(column string) (n int) {
			if i := slices.Index(rows[0], column); i >= 0 {
				if n, err = strconv.Atoi(row[i]); err != nil {
					t.Fatal(err)
				}
			}
			return n
		}
		tally := rating.Tally{A: row[0], B: row[1], Bucket: rating.LengthBucket(number("len_a"), number("len_b"))}
		switch count := int64(number("count")); row[2] {
		case "model_a":
			tally.AWins = count
		case "model_b":
			tally.BWins = count
		default:
			tally.Ties = count
		}
		voter := strconv.Itoa(number("voter"))
		ref.tallies, ref.voters[voter] = append(ref.tallies, tally), append(ref.voters[voter], tally)
	}
	return ref
}

func TestPlainFitMatchesPublicReferences(t *testing.T) {
	for _, name := range []string{"llmfao", "arena-2024-08"} {
		ref := readReference(t, name)
		got := byModel(t, ref.tallies, rating.Options{})
		for _, want := range ref.Models {
			r := got[want.Model]
			near(t, want.Model+"'s rating", r.Rating, want.Rating, 0.01)
			near(t, want.Model+"'s SE", r.SE, want.SE, want.SE/1000)
			near(t, want.Model+"'s lower bound", r.Lower, want.Lower, 0.01)
			near(t, want.Model+"'s upper bound", r.Upper, want.Upper, 0.01)
			if r.Votes != want.Votes || r.Rank != want.Rank || r.BestRank != want.BestRank || r.WorstRank != want.WorstRank || r.Provisional {
				t.Errorf("got %+v, want %+v", r, want)
			}
		}
	}
}

func TestErrorsByVoterMatchThePublicReference(t *testing.T) {
	ref := readReference(t, "llmfao")
	got := byModel(t, ref.tallies, rating.Options{Voters: maps.Values(ref.voters)})
	for _, want := range ref.Models {
		near(t, want.Model+"'s SE", got[want.Model].SE, want.SEByVoter, want.SEByVoter/1000)
	}
}

// The reference knows each reply's exact length; buckets must lose little of that.
func TestControlledFitIsCloseToThePublicReference(t *testing.T) {
	ref := readReference(t, "llmfao")
	effects, want := fit(t, ref.tallies, rating.Options{Controlled: true}).Effects, ref.Controlled
	near(t, "the side's effect", effects.Side.Points, want.Side.Coef*points, 0.1)
	near(t, "its SE", effects.Side.SE, want.Side.SE*points, 0.01)
	near(t, "the length's effect", effects.Length.Points, want.Length.Coef*points/3, 0.5)
	near(t, "its SE", effects.Length.SE, want.Length.SE*points/3, 0.1)
	got := byModel(t, ref.tallies, rating.Options{Controlled: true})
	for _, want := range ref.Models {
		near(t, want.Model+"'s rating", got[want.Model].Rating, want.Controlled, 1.5)
	}
}
