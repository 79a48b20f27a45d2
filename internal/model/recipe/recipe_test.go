package recipe_test

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/testenv"
)

var onGPU = recipe.Defaults{BestOf: 8}

func draft(t *testing.T, text string, assignments ...string) *recipe.Draft {
	t.Helper()
	d, err := recipe.Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, assignment := range assignments {
		if err := d.Set(assignment); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

func resolve(t *testing.T, text string, assignments ...string) recipe.Recipe {
	t.Helper()
	r, _, err := draft(t, text, assignments...).Resolve(onGPU)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func preset(t *testing.T, name string) prompt.Preset {
	t.Helper()
	p, ok := prompt.LookupPreset(name)
	if !ok {
		t.Fatalf("no preset %s", name)
	}
	return p
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func example(name string) string { return filepath.Join(testenv.Root(), "examples", name+".yaml") }

// survivesJSON checks that r comes back unchanged both from storage and as a recipe file.
func survivesJSON(t *testing.T, r recipe.Recipe) {
	t.Helper()
	data, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	var stored recipe.Recipe
	if err := json.Unmarshal(data, &stored); err != nil {
		t.Fatal(err)
	}
	same(t, stored, r)
	same(t, resolve(t, string(data)), r)
}

func TestStopWordsComeFromTheDeveloperThenThePreset(t *testing.T) {
	chatML, gemma := preset(t, "chatml"), preset(t, "gemma")
	for _, c := range []struct {
		assignments []string
		formatter   string
		words       []string
	}{
		{nil, "Gemma", gemma.StopWords},
		{[]string{"stopping_words=[]"}, "Gemma", []string{}},
		{[]string{"stopping_words=[x, y, x]"}, "Gemma", []string{"x", "y"}},
		{[]string{"formatter=chatml"}, "ChatML", chatML.StopWords},
		{[]string{"formatter=chatml", "response_template=Reply:"}, "ChatML", chatML.StopWords},
		{[]string{"formatter=chatml", "stopping_words=[]"}, "ChatML", []string{}},
		{[]string{"response_template=Reply:"}, "", []string{"\n"}},
	} {
		r := resolve(t, "model_repo: org/model\ndefaults: chaiverse", c.assignments...)
		survivesJSON(t, r)
		r = r.WithPreset(gemma)
		survivesJSON(t, r)
		same(t, r.Preset, c.formatter)
		same(t, r.GenerationParams.StoppingWords, c.words)
	}
}

func TestOmittedTemplatesAreChaiversesAndEmptyOnesStayEmpty(t *testing.T) {
	r := resolve(t, `{"model_repo": "org/model", "formatter": {"prompt_template": ""}, "reward_formatter": "XLReward"}`)
	same(t, *r.Formatter, prompt.Formatter{
		MemoryTemplate: "{bot_name}'s Persona: {memory}\n####\n", BotTemplate: "{bot_name}: {message}\n",
		UserTemplate: "{user_name}: {message}\n", ResponseTemplate: "{bot_name}:",
	})
	same(t, *r.RewardFormatter, preset(t, "XLReward").Formatter)
	survivesJSON(t, r)
}

func TestSubjectNamesEveryKindOfSource(t *testing.T) {
	for text, want := range map[string]struct{ subject, path string }{
		"model_repo: https://huggingface.co/org/model/":   {subject: "org/model"},
		"model_repo: /models/../tuned/v2/":                {"v2", "/tuned/v2"},
		"endpoint: {url: 'http://gpu:8000/v1', model: m}": {subject: "m"},
		"endpoint: http://gpu:8000/v1":                    {subject: "endpoint"},
		"endpoint: {url: 'http://gpu', model: /srv/m}":    {subject: "m"},
		"endpoint: lab":                                    {subject: "lab"},
		"model_repo: s3://team/runs/v3/":                   {subject: "v3"},
		"{model_repo: org/model, endpoint: {name: 'lab'}}": {subject: "org/model"},
	} {
		r := resolve(t, text)
		var path string
		if filepath.IsAbs(r.ModelRepo) {
			path = r.ModelRepo
		}
		if r.Subject() != want.subject || path != want.path {
			t.Errorf("%s has subject %q and path %q, want %q", text, r.Subject(), path, want)
		}
		survivesJSON(t, r)
	}
}

func TestExamplesResolve(t *testing.T) {
	paths, err := filepath.Glob(example("*"))
	if err != nil || len(paths) < 7 {
		t.Fatalf("found examples %q: %v", paths, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, r := range recipesIn(t, readFile(t, path)) {
				survivesJSON(t, r)
			}
		})
	}
}

func TestChaiversePagesResolveToTheirExamples(t *testing.T) {
	for record, name := range map[string]string{
		"000": "storyteller", "001": "chatml-persona", "002": "chatml-presence-penalty",
		"003": "plain-transcript", "004": "chatml-large-moe",
	} {
		page := readFile(t, testenv.Shared(t, "records", record+".txt"))
		same(t, resolve(t, page), resolve(t, readFile(t, example(name))))
	}
}

func TestManualShowsOnlyValidRecipesAndEveryPreset(t *testing.T) {
	manual := readFile(t, filepath.Join(testenv.Root(), "docs", "recipes.md"))
	for _, block := range strings.Split(manual, "```yaml\n")[1:] {
		text, _, _ := strings.Cut(block, "```")
		recipesIn(t, text)
	}
	for _, p := range prompt.Presets() {
		if !strings.Contains(manual, "`"+p.Name+"`") {
			t.Errorf("the manual lacks the preset %s", p.Name)
		}
	}
}

func TestIDsAndGroupsAreChaiverses(t *testing.T) {
	const long = "ChaiML/7b07-69d4-linear-w01-FP8"
	same(t, recipe.SubmissionID("Qwen/Qwen3.5-35B-A3B-FP8", 9), "qwen-qwen3-5-35b-a3b-fp8_v9")
	same(t, recipe.SubmissionID(long, 6), "chaiml-7b07-69d4-linear_27339_v6")
	same(t, recipe.SubmissionID(long, 14), "chaiml-7b07-69d4-linea_27339_v14")
	same(t, recipe.SubmissionID("org/Modèle", 1), "org-mod-le_v1")
	same(t, recipe.ModelGroup(long), "ChaiML/7b07-69d4-linear-")
	same(t, recipe.ModelGroup(strings.Repeat("è", 30)), strings.Repeat("è", 24))
}

func TestIDsMatchThoseThatChaiverseGave(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(readFile(t, testenv.Shared(t, "data", "submission-ids.csv")))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		version, err := strconv.Atoi(row[1][strings.LastIndex(row[1], "_v")+2:])
		if err != nil {
			t.Fatal(err)
		}
		same(t, recipe.SubmissionID(row[0], version), row[1])
	}
}

// says checks that the findings are on exactly the wanted fields, and hold the wanted words.
func says(t *testing.T, got []fault.Problem, want map[string]string) {
	t.Helper()
	for field, words := range want {
		if !slices.ContainsFunc(got, func(p fault.Problem) bool { return p.Field == field && strings.Contains(p.Message, words) }) {
			t.Errorf("nothing says %q of %s in %q", words, field, got)
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %q, want %d findings", got, len(want))
	}
}
