package cli

import (
	"context"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/submission"
)

func (c *cli) submitWinnerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit ID",
		Short: "Submit a comparison's winner to a live trial",
		Long:  "It submits the commit that was measured, unless that is a submission already, and prints the id.",
	}
	return c.starting(cmd, func(ctx context.Context, server client.Client, id, hubToken string) (submission.Record, error) {
		return server.SubmitWinner(ctx, comparison.ID(id), hubToken)
	})
}

func (c *cli) exportComparisonCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export ID",
		Short: "Write out a comparison's pairs to train on",
		Long: "Stream prompt, chosen and rejected for TRL's trainers, each row with its source: judge or people. Ties and failed replies are left out.\n" +
			"So are the choices of an unreliable judge, unless you give --source judge.",
	}
	output := addExportOutput(cmd)
	source := cmd.Flags().String("source", "", "only the choices of this `source`: judge or people")
	return c.served(cmd, func(ctx context.Context, server anyServer, args []string) error {
		stream, err := server.ComparisonPairs(ctx, comparison.ID(args[0]), comparison.Source(*source))
		if err != nil {
			return err
		}
		defer stream.Close()
		return c.writeExport(stream, *output, 0, "No pair has a winner, or the judge is unreliable: --source judge writes its pairs all the same.")
	})
}
