package recipe_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
)

const (
	asJSON = `{
	"model_repo": "org/model",
	"generation_params": {"top_p": 0.9, "stopping_words": ["\n", "it's \"é\" \ud83d\ude00"], "best_of": 4},
	"formatter": {"bot_template": "<b>{message}\n", "truncate_by_message": true}
}
`
	asYAML = `model_repo: org/model
generation_params:
  top_p: 0.9
  stopping_words: ["\n", it's "é" 😀]
  best_of: 4
formatter:
  bot_template: |
    <b>{message}
  truncate_by_message: yes
`
	pageRecipe = `generation_params: {'top_p': 0.9, 'stopping_words': ['\n', 'it\'s "\xe9" \U0001f600'], 'best_of': 4}
formatter: {'bot_template': "<b>{message}\n", 'truncate_by_message': True}
`
	asPage = `developer_uid: dev
submission_id: org-model_v3
model_name: org-model_v2
model_group: org/model
model_size: 1B
model_repo: org/model
best_of: 4
reward_model: default
ineligible_reason: max_output_tokens!=64
` + pageRecipe + `Resubmit model
org-model-v3-uploader: {'unclosed
model_repo: other/model
`
	asPython = `{'model_repo': 'org/model', 'revision': None,  # the latest
 'generation_params': {'top_p': .9, 'stopping_words': ['\n', "it's \"é\" 😀",], 'best_of': 4},
 'formatter': {'bot_template': '<b>{message}\n', 'truncate_by_message': True},}
`
)

func TestEverySyntaxAndEncodingGivesTheSameRecipe(t *testing.T) {
	want := resolve(t, asJSON)
	same(t, want.GenerationParams.StoppingWords, []string{"\n", `it's "é" 😀`})
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
		return func(s string) string {
			encoded, err := unicode.UTF16(order, bom).NewEncoder().String(s)
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"as it is":  func(s string) string { return s },
		"BOM":       func(s string) string { return "\uFEFF" + s },
		"fenced":    func(s string) string { return "```yaml\n" + s + "```\n" },
		"CRLF":      strings.NewReplacer("\n", "\r\n").Replace,
		"CR":        strings.NewReplacer("\n", "\r").Replace,
		"key case":  strings.NewReplacer("model_repo", "Model_Repo", "top_p", "topP", "formatter", "FORMATTER").Replace,
		"UTF-16 LE": utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE": utf16(unicode.BigEndian, unicode.UseBOM),
	} {
		t.Run(name, func(t *testing.T) {
			for _, text := range []string{asJSON, asYAML, asPage, asPython, "model_repo: org/model\n" + pageRecipe} {
				same(t, resolve(t, save(text)), want)
			}
		})
	}
}

func TestNoBreakSpacesInATemplateAreKept(t *testing.T) {
	r := resolve(t, "model_repo: org/model\nformatter:\n  bot_template: |\n    Elle\u00a0:\u00a0{message}\n")
	same(t, r.Formatter.BotTemplate, "Elle\u00a0:\u00a0{message}\n")
}

func TestAPageMayHaveNoBreakSpacesAfterItsKeys(t *testing.T) {
	same(t, resolve(t, strings.ReplaceAll(asPage, ": ", ":\u00a0")), resolve(t, asPage))
}

func TestPageKeepsANameThatSomeoneChose(t *testing.T) {
	same(t, resolve(t, strings.Replace(asPage, "org-model_v2", "teller_v2", 1)).ModelName, "teller_v2")
}

func TestEditedPageIsNotSilentlyMisread(t *testing.T) {
	r, warnings, err := draft(t, strings.Replace(asPage, "best_of: 4", "best_of: 2\nmax_input_tokens: 512", 1)).Resolve(onGPU)
	if err != nil || r.GenerationParams.BestOf != 4 || r.GenerationParams.MaxInputTokens != 512 {
		t.Errorf("got %+v, %v; want generation_params to win, and the head to fill its gaps", r.GenerationParams, err)
	}
	says(t, warnings, map[string]string{"best_of": "generation_params says 4", "formatter": "names no preset"})

	edited := draft(t, strings.Replace(asPage, "formatter:", "temperature: 0.5\nformater:", 1))
	says(t, problems(t, edited), map[string]string{"formater": "did you mean formatter?", "temperature": "belongs in"})
}

func TestUnreadableFilesSayWhereAndWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "no fields",
		"{\n// why\n\"a\": 1}":    "line 2: it is not valid JSON",
		"- a/b":                   "no fields",
		"{\n\"a\": 1\n\"b\": 2}":  "line 3: it is not valid JSON",
		"{\"a\":\n\"x\ny\"}":      "line 2: it is not valid JSON",
		"{\"a\": 1}\n{\"a\": 1}":  "line 2: it is not valid JSON",
		"{'a': 1,\n'b': 'secret}": "line 2: a closing quote",
		"{'a': '\\d'}":            "line 1: a backslash",
		"a: 1\nb: c: secret":      "line 2: it is not valid YAML",
		"a: 1\nb:\n\tc: 2":        "line 3: it is not valid YAML",
		"a: 1\nformatter:\n  user_template: x\n  bot_template: {bot_name}: {message}\nb: 2": "line 4: it is not valid YAML",
		"a: 1\nb: !!binary /w==": "line 2: YAML tags",
		"a: 1\n---\nb: 2":        "line 2: a second document",
		"a: 1\nb: caf\xe9":       "line 2: the file is not UTF-8",
		"a: 1\nb: “You:”":        "line 2: its quotes are curly",
		"a: 1\nb: \x00":          "line 2: the file is not UTF-8",
		strings.Replace(asPage, "'best_of': 4}", "'x': 4", 1): "line 10: a comma or a closing }",
		"a: &a [*a]": "8 levels",
		`{"a": [` + strings.Repeat("1,", 1000) + "1]}": "1000 values",
		strings.Repeat("[", 100_000):                   "not valid YAML",
	} {
		_, err := recipe.Read([]byte(text))
		if !fault.Is(err, "invalid_recipe") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.60q gave %v, want %q", text, err, want)
		}
	}
	if _, err := recipe.Read(make([]byte, recipe.MaxSize+1)); fault.From(err).Kind != fault.TooLarge {
		t.Errorf("an oversized file gave %v", err)
	}
}

// Whatever is read must mean the same on the server, which gets the draft's JSON.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{asPage, asJSON, asYAML, asPython, pageRecipe, "endpoint: http://gpu/v1\nreward_formatter: {}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := recipe.Read(data)
		if err != nil {
			if kind := fault.From(err).Kind; kind != fault.Invalid && kind != fault.TooLarge {
				t.Fatalf("got %v, want a fault of the input", err)
			}
			return
		}
		sent := draft(t, string(d.JSON()))
		same(t, string(sent.JSON()), string(d.JSON()))
		here, _, errHere := d.Resolve(onGPU)
		there, _, errThere := sent.Resolve(onGPU)
		same(t, there, here)
		if errHere == nil && errThere == nil {
			survivesJSON(t, here)
		}
	})
}
