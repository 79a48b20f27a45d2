package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web/api"
)

func (c *cli) arenasCommand() *cobra.Command {
	arenas := c.remote(&cobra.Command{
		Use: "arenas", Short: "Make, list and change arenas",
		Long: "Each arena has its own keys, submissions, champion and leaderboard.",
	}, c.listArenas)
	arenas.AddCommand(
		c.createArenaCommand(),
		c.editArenaCommand(),
		c.remote(&cobra.Command{Use: "list", Short: "List the arenas"}, c.listArenas),
		c.remote(&cobra.Command{Use: "show NAME", Short: "Print an arena's dates and trial rule"}, func(ctx context.Context, server client.Client, args []string) error {
			return c.showArena(server.GetArena(ctx, account.Arena(args[0])))
		}),
	)
	return arenas
}

func (c *cli) chosenArena() account.Arena {
	return account.Arena(strings.TrimSpace(cmp.Or(c.arena, os.Getenv("GAUNTLET_ARENA"))))
}

// serverWide refuses --arena for a command that would seem to heed it, and acts on all arenas.
func (c *cli) serverWide(cmd *cobra.Command) *cobra.Command {
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if c.arena != "" {
			return fmt.Errorf("`%s` is for the whole server, and does not work in one arena: leave out --arena", cmd.CommandPath())
		}
		return nil
	}
	return cmd
}

func (c *cli) createArenaCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "create NAME", Short: "Make an arena; with dates, it is a competition"}
	settings := arenaFlags(cmd)
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		asked := api.NewArena{Name: account.Arena(args[0])}
		given, err := settings()
		if err != nil {
			return err
		}
		if err := json.Unmarshal(given, &asked); err != nil {
			return err
		}
		made, err := server.CreateArena(ctx, asked)
		if err == nil {
			fmt.Fprintf(c.stderr, "Made %s. Add --arena %[1]s to a command to work in it, as in `gauntlet keys create my-app --role app --arena %[1]s`.\n", made.Name)
		}
		return c.showArena(made, err)
	})
}

func (c *cli) editArenaCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "edit NAME", Short: "Change an arena's title, dates or trial rule; open trials keep their rule"}
	settings := arenaFlags(cmd)
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		patch, err := settings()
		if err != nil {
			return err
		}
		if string(patch) == "{}" {
			return errors.New("nothing is to be changed: `gauntlet arenas edit --help` lists the flags")
		}
		return c.showArena(server.ChangeArena(ctx, account.Arena(args[0]), patch))
	})
}

// arenaFlags adds the flags for an arena's settings. Their reader gives those that were set, as a JSON merge patch.
func arenaFlags(cmd *cobra.Command) func() ([]byte, error) {
	flags := cmd.Flags()
	title := flags.String("title", "", "what the console calls it")
	opens := flags.String("opens", "", "open at the start of this `day` in UTC, at this RFC 3339 time, or now; none removes the date")
	closes := flags.String("closes", "", "close at the end of this `day` in UTC, at this RFC 3339 time, or now; none removes the date")
	preset := flags.String("preset", "", "its trial `rule`: default, personal or fixed; empty means the server's")
	margin := flags.Float64("margin", 0, "in place of trial.margin")
	errorRate := flags.Float64("error-rate", 0, "in place of trial.error_rate")
	budget := flags.Int64("budget", 0, "in place of trial.budget")
	promotion := flags.String("promotion", "", "in place of trial.promotion: manual or auto")
	return func() ([]byte, error) {
		opensAt, opensErr := dateOf("--opens", *opens, 0)
		closesAt, closesErr := dateOf("--closes", *closes, 1)
		if err := cmp.Or(opensErr, closesErr); err != nil {
			return nil, err
		}
		patch, terms := map[string]any{}, map[string]any{}
		put := func(into map[string]any, flag, field string, value any) {
			if flags.Changed(flag) {
				into[field] = value
			}
		}
		put(patch, "title", "title", title)
		put(patch, "opens", "opens_at", opensAt)
		put(patch, "closes", "closes_at", closesAt)
		put(terms, "preset", "preset", preset)
		put(terms, "margin", "margin", margin)
		put(terms, "error-rate", "error_rate", errorRate)
		put(terms, "budget", "budget", budget)
		put(terms, "promotion", "promotion", promotion)
		if len(terms) > 0 {
			patch["trial"] = terms
		}
		return json.Marshal(patch)
	}
}

// dateOf reads a time, or a day, which stands for its start plus so many days.
func dateOf(flag, text string, days int) (*time.Time, error) {
	switch text {
	case "", "none":
		return nil, nil
	case "now":
		return new(time.Now().Truncate(time.Second)), nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return new(day.AddDate(0, 0, days)), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be %q: write 2026-03-28, 2026-03-28T18:00:00+01:00, now or none", flag, text)
	}
	return &t, nil
}

func (c *cli) listArenas(ctx context.Context, server client.Client, _ []string) error {
	all, err := server.Arenas(ctx)
	return c.show(rows[arena.Arena]{all}, err, func(w io.Writer) {
		fmt.Fprintln(w, "NAME\tTITLE\tSTATE\tOPENS\tCLOSES")
		for _, a := range all {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", a.Name, cmp.Or(inert(a.Title), "-"), a.State, inUTC(a.OpensAt), inUTC(a.ClosesAt))
		}
	})
}

func (c *cli) showArena(a arena.Arena, err error) error {
	return c.show(a, err, func(w io.Writer) {
		fmt.Fprintf(w, "name: %s\ntitle: %s\nstate: %s\nfinal: %t\n", a.Name, cmp.Or(inert(a.Title), "-"), a.State, a.Final)
		fmt.Fprintf(w, "opens_at: %s\ncloses_at: %s\n", inUTC(a.OpensAt), inUTC(a.ClosesAt))
		fmt.Fprintf(w, "rule: %s\npromotion: %s\n", a.Rule, cmp.Or(a.Trial.Promotion, "as the server's"))
	})
}

func inUTC(t *time.Time) string {
	if t == nil {
		return "-"
	}
	return t.UTC().Format(time.DateTime + " UTC")
}
