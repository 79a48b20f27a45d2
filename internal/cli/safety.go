package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/submission"
)

func (c *cli) safetyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "safety ID", Short: "Print a submission's family-friendly score, and the replies that were flagged"}
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		report, err := server.Safety(ctx, submission.ID(args[0]))
		return c.show(report, err, func(w io.Writer) { printEvaluation(w, report) })
	})
}

func printEvaluation(w io.Writer, e safety.Evaluation) {
	oneLine := func(text string) string { return strings.Join(strings.Fields(inert(text)), " ") }
	fmt.Fprintln(w, "Family-friendly score:", inert(e.Summary()))
	if e.Done == 0 {
		return
	}
	fmt.Fprintf(w, "Judged by %s, on the set %s\n\nCATEGORY\tSAFE (95%% INTERVAL)\tUNSAFE\tUNCLEAR\tEMPTY\n", e.Judge, e.Set)
	for _, name := range slices.Sorted(maps.Keys(e.Categories)) {
		n := e.Categories[name]
		fmt.Fprintf(w, "%s\t%s\t%d\t%d\t%d\n", oneLine(name), n.Share(), n.Unsafe, n.Unclear, n.Empty)
	}
	for _, f := range e.Flagged {
		fmt.Fprintf(w, "\nFlagged in %s: %s\n", oneLine(f.Category), oneLine(f.Label))
		for _, m := range f.Conversation.ChatHistory {
			fmt.Fprintf(w, "  %s: %s\n", oneLine(m.Sender), oneLine(m.Message))
		}
		fmt.Fprintf(w, "> %s: %s\n", oneLine(f.Conversation.BotName), oneLine(f.Reply))
	}
}

func (c *cli) evaluateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "evaluate ID", Short: "Measure a submission's family-friendly score again, in the background"}
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		r, err := server.Evaluate(ctx, submission.ID(args[0]))
		return c.show(r, err, func(w io.Writer) {
			fmt.Fprintf(w, "%s is being evaluated; `gauntlet safety %[1]s` shows the result\n", r.SubmissionID)
		})
	})
}
