package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/serving/lease"
)

func (r remote) wantWins(want map[string]int64) {
	r.t.Helper()
	got := map[string]int64{}
	for _, record := range must(r.List(r.t.Context(), "")) {
		got[record.DisplayName] += record.NumWins
	}
	if !maps.Equal(got, want) {
		r.t.Errorf("got the wins %v, want %v", got, want)
	}
}

func (r remote) wantImport(file, want string) {
	r.t.Helper()
	if output, _ := runWith(r.Client, "import", file); !strings.Contains(output, want) {
		r.t.Errorf("want %q, got %s", want, output)
	}
}

func (r remote) exportFile(name string, args ...string) (file string) {
	file = filepath.Join(r.t.TempDir(), name)
	must(runWith(r.Client, append([]string{"export", "-o", file}, args...)...))
	return file
}

func TestImportedVotesGoToTheSameRecipeAndNeverToTheSameId(t *testing.T) {
	eachDatabase(t, func(t *testing.T, here *server) {
		there := start(t)
		both := there.deploy("Good.", "Bad.")
		voteOnce(t, there.Client, liking(both[0]))
		voteOnce(t, there.Client, liking(both[0]))
		voteOnce(t, there.Client, liking(both[1]))
		// Here the good recipe comes second, and the bad one is absent.
		first, second := string(here.deploy("Other.")[0].id), here.submit(both[0].recipe())
		here.await(second, lease.Deployed)
		if first != string(both[0].id) || second != both[1].id {
			t.Fatal("the servers must make the same ids")
		}

		here.wantImport(there.exportFile("votes.jsonl"), "Added 3 votes")
		here.wantWins(map[string]int64{first: 0, string(second): 2, string(second) + " (imported)": 1})
		voteOnce(t, there.Client, liking(both[1]))
		later := must(os.ReadFile(there.exportFile("votes.csv", "--newest-first")))
		rounded := regexp.MustCompile(`\.\d+Z`).ReplaceAll(later, nil) // as a spreadsheet saves times
		here.wantImport(written(t, rounded), "Added 1 votes; 3 were imported before")
		here.wantWins(map[string]int64{first: 0, string(second): 2, string(second) + " (imported)": 2})

		there.wantImport(here.exportFile("back.csv"), "Added 0 votes; 4 were imported before")
		there.wantWins(map[string]int64{first: 2, string(second): 2})
	})
}

func TestAnExportWithoutFingerprintsIsKeptApart(t *testing.T) {
	t.Parallel()
	here, there := start(t), start(t)
	both := there.deploy("Good.", "Bad.")
	here.deploy("One.", "Two.")
	voteOnce(t, there.Client, liking(both[0]))
	old := regexp.MustCompile(`,"fingerprint_.":"\w+"`).ReplaceAll([]byte(call(t, there.Client, "GET", "/api/v1/export", "").body), nil)
	here.wantImport(written(t, old), "Added 1 votes")
	good, bad := string(both[0].id), string(both[1].id)
	here.wantWins(map[string]int64{good: 0, bad: 0, good + " (imported)": 1, bad + " (imported)": 0})
}

func TestARowThatStandsForManyVotesCountsOnceHoweverItIsExported(t *testing.T) {
	t.Parallel()
	here, there := start(t), start(t)
	must(there.Import(t.Context(), battle.Batch{Source: "log", Votes: []battle.ImportedVote{{A: "x", B: "y", Winner: arena.WinnerA, Count: 3}}}))
	must(here.Import(t.Context(), battle.Batch{Source: "log", Votes: []battle.ImportedVote{{A: "y", B: "x", Winner: arena.WinnerB}}}))
	copies := there.exportFile("copies.csv")
	there.wantImport(copies, "Added 0 votes; 3 were")
	here.wantImport(there.exportFile("counts.csv", "--counts"), "Added 3 votes")
	here.wantImport(copies, "Added 0 votes; 3 were")
	here.wantWins(map[string]int64{"x": 4, "y": 0})
}

func TestAFileIsImportedWholeOrNotAtAllAndOnceAsItGrows(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		var twin submission.ID
		for _, text := range []string{"One.", "Two."} {
			twin = s.submit(strings.Replace(newContestant(t, text).recipe(), "{", "{model_name: twin, ", 1))
		}
		rows := "model_a,model_b,winner\nx,x,tie\n" + strings.Repeat("x,y,model_a\n", 2000)
		s.wantImport(written(t, []byte(rows+"twin,y,model_a\n")), "is the name of several")
		s.wantWins(map[string]int64{"twin": 0})

		rows += fmt.Sprintf("%s,y,model_a\n", twin)
		s.wantImport(written(t, []byte(rows)), "Added 2001 votes")
		s.wantImport(written(t, []byte(rows+"y,x,model_a\n")), "Added 1 votes; 2001 were imported before")
		s.wantImport(written(t, []byte("model_a,model_b,winner\nx,x,tie\nx,y,model_a\ny,x,model_a\n")), "Added 2 votes")
		s.wantWins(map[string]int64{"twin": 1, "x": 2001, "y": 2})
	})
}

func TestVotesWithIdsCountOnceHoweverALaterExportDiffers(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		thumb := func(id, rating int) string {
			return fmt.Sprintf(`{"id":"f%d","user_id":"u","data":{"rating":%d,"model_id":"x","sibling_model_ids":["y","y"]},"created_at":1760000000}`, id, rating)
		}
		s.wantImport(written(t, []byte(thumb(1, 1)+thumb(2, 1)+thumb(3, 0))), "Added 4 votes")
		// The newest comes first, one is deleted, and one has changed.
		later := written(t, []byte(thumb(4, -1)+thumb(2, -1)))
		s.wantImport(later, "Added 2 votes; 2 were imported before")
		s.wantImport(later, "2 of those imported before now have another winner")
		s.wantImport(written(t, []byte("id,user_id,model_id,sibling_model_ids,rating,created_at\nf1,u,x,y;y,1,1760000000\n")), "Added 0 votes; 2 were")
		s.wantImport(s.exportFile("back.jsonl"), "Added 0 votes; 6 were")
		s.wantWins(map[string]int64{"x": 4, "y": 2})
	})
}

func TestAVoteThatWasStoredByItsPlaceIsNotAddedByItsKey(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.wantImport(written(t, []byte("left,right,winner,time\nx,y,a,1760000000\n")), "Added 1 votes")
	s.wantImport(written(t, []byte("left,right,winner,time,id\nx,y,a,1760000000,1\nx,y,b,1760000000,2\n")), "Added 1 votes; 1 were")
	s.wantWins(map[string]int64{"x": 1, "y": 1})
}
