package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/serving/lease"
)

// A starter sends the request that starts a pipeline.
type starter func(ctx context.Context, server client.Client, arg, hubToken string) (submission.Record, error)

// startFlags are those of every command that starts a pipeline.
type startFlags struct {
	noWait   bool
	hubToken string
}

func addStartFlags(cmd *cobra.Command) *startFlags {
	flags := new(startFlags)
	cmd.Flags().BoolVar(&flags.noWait, "no-wait", false, "return at once, without following the pipeline")
	cmd.Flags().StringVar(&flags.hubToken, "hf-token", "", "a Hub `token` for a private or gated repo; it is erased after the download")
	return flags
}

// starting completes a command that starts a pipeline, follows it, and prints the submission's id.
func (c *cli) starting(cmd *cobra.Command, start starter) *cobra.Command {
	flags := addStartFlags(cmd)
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		record, err := start(ctx, server, args[0], flags.hubToken)
		if err != nil {
			return err
		}
		return c.followPipeline(ctx, server, record, flags.noWait)
	})
}

// followPipeline follows a pipeline that has just started, unless noWait, and concludes.
func (c *cli) followPipeline(ctx context.Context, server client.Client, record submission.Record, noWait bool) (err error) {
	if noWait && record.IneligibleReason != nil {
		fmt.Fprintf(c.stderr, "It will battle and be rated, but not ranked: %s\n", *record.IneligibleReason)
	}
	if id := record.SubmissionID; isPending(record) && !noWait {
		if record, err = c.newFollower(ctx, server, c.stderr).follow(ctx, id); err != nil {
			fmt.Fprintf(c.stderr, "The pipeline goes on without this command: `gauntlet wait %s` follows it again.\n", id)
			return err
		}
	}
	return c.conclude(record)
}

// conclude prints a submission's id, and fails if its pipeline has ended in anything but a deployment.
func (c *cli) conclude(r submission.Record) error {
	if err := c.print(r, func(w io.Writer) { fmt.Fprintln(w, r.SubmissionID) }); err != nil {
		return err
	}
	if r.Status != lease.Deployed && r.Status != lease.Pending {
		return notDeployed(r)
	}
	return nil
}

func (c *cli) submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit REPO_OR_FILE",
		Short: "Submit a model, and follow its log until it is deployed",
		Long: "Submit a repo on the Hub, a configured endpoint's name, a recipe file (- reads standard input), or, as an admin\n" +
			"on the server's machine, a folder or a GGUF file. It exits 0 once the submission is deployed, and 2 if it fails.\n" +
			"A file with `sweep:` makes a submission for each combination of its values, and exits 0 once all are deployed.",
		Example: "  gauntlet submit " + demoModel + " --set temperature=0.8\n  gauntlet submit recipe.yaml --no-wait",
	}
	assignments, flags := setFlag(cmd), addStartFlags(cmd)
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		draft, err := c.readDraft(args[0])
		if err != nil {
			return err
		}
		if draft.IsSweep() {
			combinations, err := draft.Expand(*assignments)
			if err != nil {
				return err
			}
			return c.sweep(ctx, server, combinations, *flags)
		}
		if err := draft.Set(*assignments...); err != nil {
			return err
		}
		body, _ := draft.Request(flags.hubToken)
		record, err := server.Submit(ctx, body, "")
		if err != nil {
			return err
		}
		return c.followPipeline(ctx, server, record, flags.noWait)
	})
}

func (c *cli) resubmitCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resubmit ID", Short: "Submit a submission's recipe again as a new version, with any changes"}
	assignments := setFlag(cmd)
	return c.starting(cmd, func(ctx context.Context, server client.Client, id, hubToken string) (submission.Record, error) {
		if hubToken != "" {
			*assignments = append(*assignments, "hf_token="+hubToken)
		}
		return server.Resubmit(ctx, submission.ID(id), *assignments)
	})
}

func (c *cli) redeployCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "redeploy ID", Short: "Bring a submission back: at once if its engine still runs, or else through the pipeline"}
	return c.starting(cmd, func(ctx context.Context, server client.Client, id, hubToken string) (submission.Record, error) {
		return server.Redeploy(ctx, submission.ID(id), hubToken)
	})
}
