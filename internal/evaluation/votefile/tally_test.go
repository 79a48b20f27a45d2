package votefile_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/evaluation/votefile"
)

func TestTalliesKeepSidesLengthsAndVotersApart(t *testing.T) {
	got, err := votefile.Tally(strings.NewReader("left,right,winner,count,voter,len_a,len_b\n"+
		"x,y,a,2,u,5,5\nx,y,both_bad,1,,9,\ny,x,b,1,v,5,5\nx,y,b,3,u,10,30\n"), votefile.Options{}, true)
	if err != nil {
		t.Fatal(err)
	}
	swapped, shorter := rating.Tally{A: "y", B: "x", BWins: 1}, rating.Tally{A: "x", B: "y", BWins: 3, Bucket: -5}
	if diff := cmp.Diff([]rating.Tally{{A: "x", B: "y", AWins: 2, Ties: 1}, swapped, shorter}, got.All); diff != "" {
		t.Error(diff)
	}
	var voters [][]rating.Tally
	for own := range got.Voters {
		voters = append(voters, slices.Clone(own))
	}
	if diff := cmp.Diff([][]rating.Tally{{shorter, {A: "x", B: "y", AWins: 2}}, {swapped}}, voters); diff != "" {
		t.Error(diff)
	}
}

func TestTalliesOfManyModelsAreSummed(t *testing.T) {
	var rows strings.Builder
	for i := range 300 {
		fmt.Fprintf(&rows, "m%d,m%d,a\n", i, i+1)
	}
	got, err := votefile.Tally(strings.NewReader(header+rows.String()+rows.String()), votefile.Options{}, false)
	if err != nil || len(got.All) != 300 || slices.ContainsFunc(got.All, func(t rating.Tally) bool { return t.AWins != 2 }) {
		t.Errorf("got %+v and %v", got.All, err)
	}
}

func TestColumnsThatARatingDoesNotUseCannotStopIt(t *testing.T) {
	got, err := votefile.Tally(strings.NewReader("left,right,winner,date,time,len_a,len_b\nx,y,a,01/02/2024,noon,long,short\n"), votefile.Options{}, false)
	if err != nil || len(got.All) != 1 || got.Voters != nil {
		t.Errorf("got %+v and %v", got, err)
	}
}

// BenchmarkRateRawRows reads and fits as many votes and models as Chatbot Arena's log of August 2024 has.
func BenchmarkRateRawRows(b *testing.B) {
	for _, form := range []struct{ name, header, row string }{
		{"csv", header, "made-up-model-%[1]d,made-up-model-%[2]d,%[3]s\n"},
		{"quoted", header, `"made-up-model-%[1]d","made-up-model-%[2]d","%[3]s"` + "\n"},
		{"voters", "model_a,model_b,winner,judge\n", "made-up-model-%d,made-up-model-%d,%s,user-%d\n"},
		{"jsonl", "", `{"model_a":"made-up-model-%[1]d","model_b":"made-up-model-%[2]d","winner":"%[3]s"}` + "\n"},
	} {
		b.Run(form.name, func(b *testing.B) {
			random, file := rand.New(rand.NewPCG(1, 1)), []byte(form.header)
			winners := []string{"model_a", "model_b", "tie", "tie (bothbad)"}
			for range 1_670_250 {
				file = fmt.Appendf(file, form.row, random.IntN(129), random.IntN(129), winners[random.IntN(4)], random.IntN(300_000))
			}
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				tallies, err := votefile.Tally(bytes.NewReader(file), votefile.Options{}, false)
				if err == nil {
					_, err = rating.Fit(tallies.All, rating.Options{Voters: tallies.Voters})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
