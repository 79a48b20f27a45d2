package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gauntlet/internal/testenv"
)

const referenceHead = "# Commands\n\n" +
	"Data goes to standard output and progress to standard error. A failure exits non-zero with its cause and the next step.\n\n" +
	"`GAUNTLET_URL` and `GAUNTLET_KEY` point a command at a server. On the server's own machine, commands find both in the data folder.\n\n" +
	"Every command but %s takes `--json`. All take:\n\n```\n%s```\n\n" +
	"A flag that is listed only by name is as last described above.\n"

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	root := new(cli).root()
	page := reference{described: map[string]string{}}
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", group.ID)
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				page.addCommand(cmd)
			}
		}
	}
	for _, cmd := range root.Commands() {
		if cmd.GroupID == "" && !cmd.Hidden {
			t.Errorf("%s is in no group, so the reference leaves it out", cmd.CommandPath())
		}
	}
	head := fmt.Sprintf(referenceHead, strings.Join(page.withoutJSON, " and "), root.PersistentFlags().FlagUsages())
	testenv.Golden(t, filepath.Join(testenv.Root(), "docs", "commands.md"), head+page.String())
}

// reference is the body of docs/commands.md. It does not repeat a flag's description.
type reference struct {
	strings.Builder

	described   map[string]string // by a flag's name, its latest description
	withoutJSON []string
}

func (r *reference) addCommand(cmd *cobra.Command) {
	if cmd.Runnable() {
		fmt.Fprintf(r, "\n### %s\n\n%s.\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Short)
		if cmd.Long != "" {
			fmt.Fprintln(r, cmd.Long)
		}
		r.addFlags(cmd)
	}
	for _, sub := range cmd.Commands() {
		r.addCommand(sub)
	}
}

func (r *reference) addFlags(cmd *cobra.Command) {
	if cmd.Flags().Lookup("json") == nil {
		r.withoutJSON = append(r.withoutJSON, "`"+cmd.Name()+"`")
	}
	var fresh pflag.FlagSet
	var repeated []string
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		description := strings.Join([]string{flag.Shorthand, flag.Usage, flag.DefValue}, "\n")
		switch {
		case flag.Name == "json" || flag.Hidden:
		case r.described[flag.Name] == description:
			repeated = append(repeated, "`--"+flag.Name+"`")
		default:
			r.described[flag.Name] = description
			fresh.AddFlag(flag)
		}
	})
	if len(repeated) > 0 {
		fmt.Fprintf(r, "Takes %s.\n", strings.Join(repeated, ", "))
	}
	if fresh.HasFlags() {
		fmt.Fprintf(r, "\n```\n%s```\n", fresh.FlagUsages())
	}
}
