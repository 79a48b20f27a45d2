package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

func (c *cli) listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List your submissions, newest first"}
	status := cmd.Flags().String("status", "", "only those that are pending, deployed, failed, inactive or torndown")
	return c.remote(cmd, func(ctx context.Context, server client.Client, _ []string) error {
		records, err := server.List(ctx, lease.Status(*status))
		return c.show(rows[submission.Record]{records}, err, func(w io.Writer) {
			fmt.Fprintln(w, "ID\tNAME\tOWNER\tSTATUS\tSUBMITTED\tBATTLES\tRATING\tTRIAL")
			for _, r := range records {
				state := string(r.Status)
				if r.Status == lease.Pending {
					state += " (" + activity(r) + ")"
				}
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%d\t%s\t%s\n", r.SubmissionID, r.DisplayName, r.DeveloperUID, state,
					r.SubmittedAt.Local().Format(time.DateTime), r.NumBattles, orDash("%.0f", r.CeloRating), r.TrialSummary())
			}
		})
	})
}

func (c *cli) showCommand() *cobra.Command {
	return c.remote(&cobra.Command{Use: "show ID", Short: "Print a submission's record"}, func(ctx context.Context, server client.Client, args []string) error {
		record, err := server.Get(ctx, submission.ID(args[0]))
		return c.show(record, err, func(w io.Writer) {
			for _, field := range record.Fields() {
				fmt.Fprintf(w, "%s: %s\n", field.Name, inert(field.Value))
			}
		})
	})
}

func (c *cli) logsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logs ID", Short: "Print a submission's log"}
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing until its pipeline ends")
	c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		id := submission.ID(args[0])
		if *follow {
			_, err := c.newFollower(ctx, server, c.stdout).follow(ctx, id)
			return err
		}
		lines, err := server.Logs(ctx, id, 0)
		return c.show(api.Logs{Logs: lines}, err, func(w io.Writer) {
			for _, line := range lines {
				fmt.Fprintln(w, formatLine(line))
			}
		})
	})
	cmd.MarkFlagsMutuallyExclusive("follow", "json")
	return cmd
}
