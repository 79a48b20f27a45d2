package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders of internal/ from the top down, as docs/architecture.md does.
var layers = strings.Fields(`cli app client web webhook overview evaluation serving model platform testenv`)

// pure packages do no I/O: they get time, randomness and tokenizers as arguments.
var pure = strings.Fields(`model/recipe model/prompt evaluation/trial evaluation/rating evaluation/pairing evaluation/contest evaluation/judge evaluation/character/card serving/scorer/preference`)

// Since serving is below evaluation, it can know nothing of votes.
func TestImportsPointDown(t *testing.T) {
	const root = "gauntlet/internal/"
	layerOf := func(pkg string) int {
		folder, _, _ := strings.Cut(strings.TrimPrefix(pkg, root), "/")
		return slices.Index(layers, folder)
	}
	listing := must(exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, root+"...").Output())
	for line := range strings.Lines(string(listing)) {
		pkg, imports := strings.Fields(line)[0], strings.Fields(line)[1:]
		if layerOf(pkg) < 0 {
			t.Errorf("%s has no place in the layers", pkg)
		}
		forTests := strings.HasSuffix(pkg, "test") || pkg == root+"testenv"
		for _, imported := range imports {
			switch {
			case strings.HasPrefix(imported, root) && layerOf(imported) < layerOf(pkg):
				t.Errorf("%s imports %s, which is above it", pkg, imported)
			case !forTests && (imported == "testing" || imported == root+"testenv"):
				t.Errorf("%s imports %s, which is for tests", pkg, imported)
			case slices.Contains(pure, strings.TrimPrefix(pkg, root)) && slices.Contains([]string{"os", "net/http", "database/sql"}, imported):
				t.Errorf("%s must be pure, and imports %s", pkg, imported)
			}
		}
	}
}
