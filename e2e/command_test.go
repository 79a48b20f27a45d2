package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
)

// Each script gets a server of its own, found through its data folder, and an engine at $ENGINE.
func TestCommands(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/scripts",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			t, _ := env.T().(testing.TB)
			s, slow := start(t), newContestant(t, "")
			slow.hang()
			env.Setenv("GAUNTLET_SERVER_DATA", s.data)
			env.Setenv("HF_ENDPOINT", s.hub.URL)
			env.Setenv("SERVER", s.URL)
			env.Setenv("ENGINE", newContestant(t, "Well met.").URL)
			env.Setenv("SLOW_ENGINE", slow.URL)
			env.Setenv("NOWHERE", closedPort())
			env.Setenv("EXAMPLES", filepath.Join(testenv.Root(), "examples"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}

func TestTheRecordsRecipesDeployAndChat(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	for _, name := range []string{"storyteller", "chatml-persona", "chatml-presence-penalty", "plain-transcript", "chatml-large-moe"} {
		draft := must(recipe.Read(must(os.ReadFile(filepath.Join(testenv.Root(), "examples", name+".yaml")))))
		if err := draft.Set("model_repo=" + tinyRepo); err != nil {
			t.Fatal(err)
		}
		record := s.await(s.submit(string(draft.JSON())), lease.Deployed)
		if answer := must(s.Chat(t.Context(), record.SubmissionID, hello)); len(answer.Candidates) != record.BestOf {
			t.Errorf("%s gave %d candidates, want %d", name, len(answer.Candidates), record.BestOf)
		}
	}
}
