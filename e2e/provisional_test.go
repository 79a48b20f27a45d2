package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
)

func TestProvisionalModelsComeAfterSettledOnesEverywhere(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		votes := []battle.ImportedVote{
			{A: "proven", B: "weaker", Winner: arena.WinnerA, Count: 6500},
			{A: "proven", B: "weaker", Winner: arena.WinnerB, Count: 3500},
			{A: "lucky", B: "proven", Winner: arena.WinnerA, Count: 1},
		}
		must(s.Import(t.Context(), battle.Batch{Source: "test", Votes: votes}))
		_, reads := s.readers()
		must(0, reads.AwaitRatings(t.Context(), "default"))
		if proven, lucky := s.record("proven_v1"), s.record("lucky_v1"); proven.RankSummary() != "1" || *lucky.Rating.Rank != 3 || *lucky.ControlledRating.Rank != 3 {
			t.Errorf("got %+v and %+v, want the ranks 1 and 3", proven.Rating, lucky.Rating)
		}
		for query, want := range map[string]string{
			"": "proven_v1 weaker_v1 lucky_v1", "controlled=true": "proven_v1 weaker_v1 lucky_v1", "sort=win_ratio": "proven_v1 weaker_v1 lucky_v1",
			"sort=battles&ascending=true": "weaker_v1 proven_v1 lucky_v1", "roll_up=model_group": "proven_v1 weaker_v1 lucky_v1",
			"roll_up=developer": "proven_v1",
		} {
			for _, path := range []string{"/api/v1/leaderboard", "/leaderboard", "/leaderboard/matrix", "/leaderboard.csv"} {
				if strings.Contains(query, "sort") && strings.HasSuffix(path, "matrix") {
					continue // which is always by rating
				}
				t.Log(path, query)
				wantInOrder(t, newBrowser(t, s.URL).open(path+"?"+query), strings.Fields(want)...)
			}
		}
		wantInOrder(t, must(runWith(s.Client, "leaderboard")), "proven", "weaker", "\n3 ", "lucky", "provisional")
		wantNone(t, must(runWith(s.Client, "leaderboard", "--by", "developer")), "lucky")

		chai := call(t, s.Client, http.MethodGet, "/chaiverse/leaderboard", "").body
		if got := gjson.Get(chai, "[@keys,lucky_v1.user_preference,proven_v1.user_preference]").Raw; got != `[["proven_v1","weaker_v1","lucky_v1"],null,1000]` {
			t.Errorf("Chaiverse's client gets %s", got)
		}
	}, openVoting)
}

func TestRateRanksAProvisionalModelLast(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "votes.csv")
	rows := "model_a,model_b,winner\nlucky,proven,model_a\n" + strings.Repeat("proven,weaker,model_a\n", 65) + strings.Repeat("proven,weaker,model_b\n", 35)
	must(0, os.WriteFile(file, []byte(rows), 0o600))
	wantInOrder(t, must(home{}.command("rate", file)), "\n1 ", "proven", "\n2 ", "weaker", "\n3 ", "lucky", "provisional")
}
