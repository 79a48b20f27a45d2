package cli

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"gauntlet/internal/testenv"
)

func TestRateMatchesPublicReferences(t *testing.T) {
	type table struct {
		Votes  int64
		Models []struct {
			Model                    string
			Votes, Rank              int
			Rating, SE, Lower, Upper float64
			SEByVoter                float64 `json:"se_by_voter"`
		}
	}
	for _, file := range [][2]string{{"llmfao", "votes.csv"}, {"llmfao", "original.csv"}, {"arena-2024-08", "votes.csv"}} {
		var out strings.Builder
		cmd := (&cli{stdout: &out, stderr: t.Output()}).rateCommand()
		cmd.SetArgs([]string{testenv.Shared(t, "data", "votes", file[0], file[1]), "--prior", "0", "--json"})
		if err := cmd.ExecuteContext(t.Context()); err != nil {
			t.Fatal(err)
		}
		expected, err := os.ReadFile(testenv.Shared(t, "data", "votes", file[0], "expected.json"))
		var got, want table
		if err != nil || json.Unmarshal(expected, &want) != nil || json.Unmarshal([]byte(out.String()), &got) != nil ||
			got.Votes != want.Votes || len(got.Models) != len(want.Models) {
			t.Fatalf("%s: got %d votes on %d models, want %d on %d (%v)", file, got.Votes, len(got.Models), want.Votes, len(want.Models), err)
		}
		for i, w := range want.Models {
			g := got.Models[i]
			if w.SEByVoter != 0 {
				w.Lower, w.Upper = w.Rating-1.959964*w.SEByVoter, w.Rating+1.959964*w.SEByVoter
			}
			if g.Model != w.Model || g.Votes != w.Votes || g.Rank != w.Rank ||
				max(math.Abs(g.Rating-w.Rating), math.Abs(g.Lower-w.Lower), math.Abs(g.Upper-w.Upper)) > 0.01 ||
				math.Abs(g.SE-w.SE) > w.SE/1000 || math.Abs(g.SEByVoter-w.SEByVoter) > w.SEByVoter/1000 {
				t.Errorf("%s: got %+v, want %+v", file, g, w)
			}
		}
	}
}
