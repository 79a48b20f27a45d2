package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/submission"
)

func (c *cli) deactivateCommand() *cobra.Command {
	return c.changing("deactivate ID", "Take a submission out of battles; its engine stays for an instant redeploy", client.Client.Deactivate)
}

func (c *cli) teardownCommand() *cobra.Command {
	return c.changing("teardown ID", "Free a submission's engine; its record and votes stay", client.Client.Teardown)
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
func (c *cli) changing(use, short string, change func(client.Client, context.Context, submission.ID) (submission.Record, error)) *cobra.Command {
	return c.remote(&cobra.Command{Use: use, Short: short}, func(ctx context.Context, server client.Client, args []string) error {
		r, err := change(server, ctx, submission.ID(args[0]))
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
