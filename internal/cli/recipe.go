package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

func setFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("set", nil, "change a field of the recipe, as in --set best_of=4 (`KEY=VALUE`, repeatable)")
}

// modelRepo makes a path on this machine absolute, and leaves a repo's name as it is.
func modelRepo(name string) string {
	if _, err := os.Stat(name); err == nil {
		name, _ = filepath.Abs(name) // it was found, so the working folder exists
	}
	return name
}

// modelExtensions end the names of files, and never of repos.
var modelExtensions = []string{".json", ".yaml", ".yml", ".txt", ".gguf"}

// readDraft reads what `submit` and `check` take: a recipe file, - for standard input, endpoint:NAME, or a model.
func (c *cli) readDraft(source string) (*recipe.Draft, error) {
	if name, ok := strings.CutPrefix(source, endpointPrefix); ok {
		return recipe.Read(fmt.Appendf(nil, `{"endpoint": %q}`, name))
	}
	info, statErr := os.Stat(source)
	extension := strings.ToLower(filepath.Ext(source))
	isFile := statErr == nil && !info.IsDir() && extension != ".gguf"
	isMissingFile := statErr != nil && slices.Contains(modelExtensions, extension)
	if source != "-" && !isFile && !isMissingFile {
		draft := recipe.NewDraft()
		return draft, draft.Set("model_repo=" + modelRepo(source))
	}
	in, _, err := c.input(source)
	if err != nil {
		return nil, fmt.Errorf("%w: give a recipe file that exists, or a repo such as %s", err, demoModel)
	}
	defer in.Close()
	text, err := io.ReadAll(io.LimitReader(in, recipe.MaxSize+1))
	if err != nil {
		return nil, err
	}
	draft, err := recipe.Read(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return draft, nil
}

func (c *cli) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Print a recipe with its defaults filled in, or every problem in it",
		Long: "FILE is JSON, YAML or a pasted Chaiverse model page. No server is needed.\n" +
			"The output is JSON that you can submit. A sweep's combinations are under `rows`.",
	}
	assignments := setFlag(cmd)
	return c.configured(cmd, func(_ context.Context, s settings.Settings, args []string) error {
		draft, err := c.readDraft(args[0])
		if err != nil {
			return err
		}
		check := c.checker(s)
		if draft.IsSweep() {
			return c.checkSweep(draft, *assignments, check)
		}
		if err := draft.Set(*assignments...); err != nil {
			return err
		}
		resolved, err := check(draft)
		if err != nil {
			return err
		}
		return c.printJSON(resolved)
	})
}

func (c *cli) checkSweep(draft *recipe.Draft, assignments []string, check func(*recipe.Draft) (recipe.Recipe, error)) error {
	combinations, err := draft.Expand(assignments)
	if err != nil {
		return err
	}
	resolved := make([]recipe.Recipe, len(combinations))
	for i, combination := range combinations {
		if resolved[i], err = check(combination.Draft); err != nil {
			return err
		}
	}
	return c.printJSON(rows[recipe.Recipe]{resolved})
}

// checker resolves drafts as a server with these settings would, and prints each warning once.
func (c *cli) checker(s settings.Settings) func(*recipe.Draft) (recipe.Recipe, error) {
	warned := map[fault.Problem]bool{}
	return func(draft *recipe.Draft) (recipe.Recipe, error) {
		draft.PreferEndpoint(func(name string) bool { return s.Endpoints[name].URL != "" })
		resolved, err := lifecycle.Resolve(draft, s.Runtime.Engine, func(e recipe.Endpoint) (engine.Dialect, error) {
			if e.URL != "" {
				return engine.Dialect(e.Dialect), nil
			}
			return s.Endpoints[e.Name].Target().Dialect, nil
		})
		for _, warning := range resolved.Warnings {
			if !warned[warning] {
				fmt.Fprintln(c.stderr, "warning:", warning)
			}
			warned[warning] = true
		}
		return resolved.Recipe, err
	}
}
