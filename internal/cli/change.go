package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/submission"
)

func (c *cli) deactivateCommand() *cobra.Command {
	return c.takingOut("deactivate ID", "Take a submission out of battles; its engine stays for an instant redeploy",
		client.Client.Deactivate, func(s lifecycle.Succession) string { return s.Deactivate })
}

func (c *cli) teardownCommand() *cobra.Command {
	return c.takingOut("teardown ID", "Free a submission's engine; its record and votes stay",
		client.Client.Teardown, func(s lifecycle.Succession) string { return s.Teardown })
}

type change func(client.Client, context.Context, submission.ID) (submission.Record, error)

// takingOut is [cli.changing] for a change that may take the champion out. It says first what will answer for it, and on a terminal it asks.
func (c *cli) takingOut(use, short string, takeOut change, notice func(lifecycle.Succession) string) *cobra.Command {
	var yes bool
	cmd := c.changing(use, short, func(server client.Client, ctx context.Context, id submission.ID) (submission.Record, error) {
		succession, err := server.Succession(ctx, id)
		if err != nil {
			return submission.Record{}, err
		}
		if notice := notice(succession); notice != "" {
			fmt.Fprintln(c.stderr, notice)
			if !yes && isTerminal(c.stdin) && !c.confirm("Go on?") {
				return submission.Record{}, errors.New("nothing was changed")
			}
		}
		return takeOut(server, ctx, id)
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "take the champion out without asking")
	return cmd
}

func (c *cli) confirm(question string) bool {
	fmt.Fprint(c.stderr, question, " [y/N] ")
	answer, _ := bufio.NewReader(c.stdin).ReadString('\n') // no answer is a no
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func (c *cli) promoteCommand() *cobra.Command {
	var force bool
	cmd := c.changing("promote ID", "Make a submission the champion; the former one stays warm, so promoting it back is instant",
		func(server client.Client, ctx context.Context, id submission.ID) (submission.Record, error) {
			return server.Promote(ctx, id, force)
		})
	cmd.Flags().BoolVar(&force, "force", false, "as an admin, promote even one that failed over 1% of its battles")
	return cmd
}

// changing returns a command that asks for one change to a submission.
func (c *cli) changing(use, short string, apply change) *cobra.Command {
	return c.remote(&cobra.Command{Use: use, Short: short}, func(ctx context.Context, server client.Client, args []string) error {
		r, err := apply(server, ctx, submission.ID(args[0]))
		if err != nil {
			return err
		}
		state := string(r.Status)
		if r.IsChampion {
			state += ", and the champion"
		}
		return c.print(r, func(w io.Writer) { fmt.Fprintf(w, "%s is %s\n", r.SubmissionID, state) })
	})
}
