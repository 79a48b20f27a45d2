package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gauntlet/internal/app"
	"gauntlet/internal/evaluation/comparison"
)

func (c *cli) comparisonsCommand() *cobra.Command {
	list := c.served(&cobra.Command{Use: "comparisons", Short: "List your comparisons, newest first"}, c.listComparisons)

	show := &cobra.Command{Use: "show ID", Short: "Print what a comparison shows so far, or write its report", Long: exitsOfComparison}
	out := addReportFlags(show)
	c.served(show, func(ctx context.Context, server anyServer, args []string) error {
		if err := out.check(); err != nil {
			return err
		}
		return c.report(ctx, server, comparison.ID(args[0]), *out)
	})
	cancel := c.served(&cobra.Command{Use: "cancel ID", Short: "Stop a comparison; the same `gauntlet compare` goes on from there"},
		func(ctx context.Context, server anyServer, args []string) error {
			stopped, err := server.CancelComparison(ctx, comparison.ID(args[0]))
			return c.show(stopped, err, func(w io.Writer) { fmt.Fprintln(w, stopped.ID, "is", stopped.State) })
		})
	remove := c.served(&cobra.Command{Use: "delete ID", Short: "Delete a comparison, with its replies and votes"},
		func(ctx context.Context, server anyServer, args []string) error {
			deleted, err := server.DeleteComparison(ctx, comparison.ID(args[0]))
			return c.show(deleted, err, func(w io.Writer) { fmt.Fprintln(w, "Deleted", deleted.ID) })
		})
	list.AddCommand(show, cancel, remove, c.submitWinnerCommand(), c.exportComparisonCommand())
	return list
}

// served is [cli.remote] for a command that runs its own server if it finds none.
func (c *cli) served(cmd *cobra.Command, run func(context.Context, anyServer, []string) error) *cobra.Command {
	return c.local(cmd, func(ctx context.Context, args []string) error {
		return c.withServer(ctx, app.RequestsOnly, false, func(server anyServer) error { return run(ctx, server, args) })
	})
}

func (c *cli) listComparisons(ctx context.Context, server anyServer, _ []string) error {
	all, err := server.Comparisons(ctx)
	return c.show(rows[comparison.Comparison]{all}, err, func(w io.Writer) {
		fmt.Fprintln(w, "ID\tSTATE\tSTARTED\tPROMPTS\tJUDGE\tMODELS")
		for _, row := range all {
			judge, names := comparison.People, make([]string, len(row.Models))
			if row.Judge != nil {
				judge = row.Judge.Name
			}
			for i, m := range row.Models {
				names[i] = m.Name
			}
			if len(names) > 4 {
				names = append(names[:3], fmt.Sprintf("and %d more", len(names)-3))
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s\t%s\n", row.ID, row.State, row.CreatedAt.Local().Format("2006-01-02 15:04"), row.Prompts, judge, strings.Join(names, ", "))
		}
	})
}
