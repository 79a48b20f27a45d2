package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/promptset"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/plaintext"
)

const (
	endpointPrefix = "endpoint:"
	usualSample    = 200 // of the arena's conversations
)

// specFlags say what to compare.
type specFlags struct {
	prompts, judge, rubric, hubToken string
	first, budget                    int
	assignments                      *[]string
}

// readSpec reads every file that the command names.
func (c *cli) readSpec(models []string, f specFlags) (spec comparison.Spec, err error) {
	switch {
	case f.prompts == "":
		return spec, errors.New("--prompts is missing: give a file, assistant, roleplay or arena")
	case f.judge == "":
		return spec, errors.New("--judge is missing: give endpoint:NAME, a repo, a GGUF file, or people")
	case f.first < 0 || f.budget < 0:
		return spec, errors.New("--first and --budget cannot be negative: give a count, or leave them out")
	}
	spec = comparison.Spec{Judge: f.judge, Budget: f.budget, HubToken: f.hubToken}
	if isLoaded(f.judge) {
		spec.Judge = modelRepo(f.judge)
	}
	if spec.Rubric, err = readRubric(f.rubric); err != nil {
		return spec, err
	}
	if spec.Prompts, spec.ArenaSample, err = c.readPrompts(f.prompts, f.first); err != nil {
		return spec, err
	}
	for _, model := range models {
		some, err := c.readModels(model, *f.assignments)
		if err != nil {
			return spec, err
		}
		spec.Models = append(spec.Models, some...)
	}
	return spec, nil
}

func isLoaded(judge string) bool {
	return judge != comparison.People && !strings.HasPrefix(judge, endpointPrefix)
}

// needsEngine reports whether any weights are to be loaded, besides a submission's, which have had their engine before.
func needsEngine(spec comparison.Spec) bool {
	return isLoaded(spec.Judge) || slices.ContainsFunc(spec.Models, func(m comparison.ModelSpec) bool {
		return m.Recipe != nil && !gjson.GetBytes(m.Recipe, "endpoint").Exists()
	})
}

func readRubric(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w: give --rubric a text file", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(plaintext.NewReader(file), 2*comparison.MaxRubricBytes))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if len(text) > comparison.MaxRubricBytes {
		return "", fmt.Errorf("%s is over a rubric's limit of %d bytes: shorten it", path, comparison.MaxRubricBytes)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), nil
}

// readPrompts returns a file's prompts or a built-in set, or else the size of a sample of the arena. ./NAME is always a file.
func (c *cli) readPrompts(source string, first int) (_ []promptset.Prompt, sample int, err error) {
	if name, count, counted := strings.Cut(source, ":"); name == "arena" {
		if !counted {
			return nil, cmp.Or(first, usualSample), nil
		}
		if sample, err = strconv.Atoi(count); err != nil || sample < 1 {
			return nil, 0, fmt.Errorf("--prompts cannot be %q: give a count, as in arena:500", source)
		}
		return nil, min(sample, cmp.Or(first, sample)), nil
	}
	in, builtIn := promptset.BuiltIn(source)
	if !builtIn {
		if in, source, err = c.input(source); err != nil {
			return nil, 0, fmt.Errorf("%w: give --prompts a file, assistant, roleplay or arena", err)
		}
	}
	defer in.Close()
	// One more than the limit is enough to be refused.
	prompts, err := promptset.Read(in, source, min(cmp.Or(first, comparison.MaxPrompts+1), comparison.MaxPrompts+1))
	if err == nil && len(prompts) > comparison.MaxPrompts {
		err = fmt.Errorf("%s has over %d prompts: take some with --first", source, comparison.MaxPrompts)
	}
	return prompts, 0, err
}

// readModels reads one MODEL, which is several if it is a sweep.
func (c *cli) readModels(source string, assignments []string) ([]comparison.ModelSpec, error) {
	extension := strings.ToLower(filepath.Ext(source))
	stem := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	info, statErr := os.Stat(source)
	isFile := statErr == nil && !info.IsDir()
	isBare := source != "-" && !strings.Contains(source, "/") && !slices.Contains(modelExtensions, extension)
	switch {
	case strings.HasPrefix(source, endpointPrefix): // a draft, whatever its name looks like
	case extension == ".jsonl" || extension == ".csv":
		replies, err := readReplies(source)
		return []comparison.ModelSpec{{Name: stem, Replies: replies}}, err
	case errors.Is(statErr, fs.ErrNotExist) && (filepath.IsAbs(source) || strings.HasPrefix(source, ".")):
		return nil, fmt.Errorf("%w: give a folder or a file that exists", statErr)
	case statErr != nil && isBare:
		if len(assignments) > 0 {
			return nil, fmt.Errorf("--set cannot change the submission %s: give a recipe file in its place", source)
		}
		return []comparison.ModelSpec{{Submission: source}}, nil
	}
	draft, err := c.readDraft(source)
	if err != nil {
		return nil, err
	}
	if !isFile || extension == ".gguf" {
		stem = ""
	}
	models, err := draftModels(draft, stem, assignments)
	if len(models) > 0 && statErr == nil && isBare {
		models[0].BareName = source
	}
	return models, err
}

// draftModels gives name to a recipe that has none of its own.
func draftModels(draft *recipe.Draft, name string, assignments []string) (models []comparison.ModelSpec, err error) {
	if draft.IsSweep() {
		combinations, err := draft.Expand(assignments)
		for _, combination := range combinations {
			models = append(models, comparison.ModelSpec{Recipe: combination.Draft.JSON()})
		}
		return models, err
	}
	if err := draft.Set(assignments...); err != nil {
		return nil, err
	}
	if gjson.GetBytes(draft.JSON(), "model_name").Exists() {
		name = ""
	}
	return []comparison.ModelSpec{{Name: name, Recipe: draft.JSON()}}, nil
}

func readReplies(path string) ([]promptset.Reply, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w: give a file of replies that exists", err)
	}
	defer file.Close()
	return promptset.ReadReplies(file, path)
}
