package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/submission"
)

// A starter sends the request that starts a pipeline.
type starter func(ctx context.Context, server client.Client, arg, hubToken string) (submission.Record, error)

// starting completes a command that starts a pipeline, follows it, and prints the submission's id.
func (c *cli) starting(cmd *cobra.Command, start starter) *cobra.Command {
	noWait := cmd.Flags().Bool("no-wait", false, "return at once, without following the pipeline")
	hubToken := cmd.Flags().String("hf-token", "", "a Hub `token` for a private or gated repo; it is erased after the download")
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		record, err := start(ctx, server, args[0], *hubToken)
		if err != nil {
			return err
		}
		if *noWait && record.IneligibleReason != nil {
			fmt.Fprintf(c.stderr, "It will battle and be rated, but not ranked: %s\n", *record.IneligibleReason)
		}
		if id := record.SubmissionID; record.Status == submission.Pending && !*noWait {
			if record, err = c.newFollower(ctx, server, c.stderr).follow(ctx, id); err != nil {
				fmt.Fprintf(c.stderr, "The pipeline goes on without this command: `gauntlet wait %s` follows it again.\n", id)
				return err
			}
		}
		return c.conclude(record)
	})
}

// conclude prints a submission's id, and fails if its pipeline has ended in anything but a deployment.
func (c *cli) conclude(r submission.Record) error {
	if err := c.print(r, func(w io.Writer) { fmt.Fprintln(w, r.SubmissionID) }); err != nil {
		return err
	}
	if r.Status != submission.Deployed && r.Status != submission.Pending {
		return notDeployed(r)
	}
	return nil
}

func (c *cli) submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit REPO_OR_FILE",
		Short: "Submit a model, and follow its log until it is deployed",
		Long: "Submit a repo on the Hub, a recipe file (- reads standard input), or, as an admin on the server's\n" +
			"machine, a folder or a GGUF file. It exits 0 once the submission is deployed, and 2 if it fails.",
		Example: "  gauntlet submit " + demoModel + " --set temperature=0.8\n  gauntlet submit recipe.yaml --no-wait",
	}
	assignments := setFlag(cmd)
	return c.starting(cmd, func(ctx context.Context, server client.Client, source, hubToken string) (submission.Record, error) {
		draft, err := c.readDraft(source, *assignments)
		if err != nil {
			return submission.Record{}, err
		}
		body, err := withToken(draft.JSON(), cmp.Or(hubToken, draft.TakeToken()))
		if err != nil {
			return submission.Record{}, err
		}
		return server.Submit(ctx, body, "")
	})
}

// withToken puts a Hub token beside a recipe's fields.
func withToken(recipe []byte, token string) ([]byte, error) {
	if token == "" {
		return recipe, nil
	}
	var fields map[string]json.RawMessage
	err := json.Unmarshal(recipe, &fields)
	if err == nil {
		fields["hf_token"], err = json.Marshal(token)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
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

func (c *cli) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Follow a submission's log until its pipeline ends",
		Long:  "It exits 0 if the submission is deployed, 2 if it has any other status, and 3 if --timeout runs out.",
	}
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this `duration`, as in 30m")
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		record, err := c.newFollower(ctx, server, c.stderr).follow(ctx, submission.ID(args[0]))
		if errors.Is(err, context.DeadlineExceeded) {
			return exitError{fmt.Errorf("%s is still pending after %s: wait again, or read `gauntlet logs %[1]s`", args[0], *timeout), exitTimedOut}
		}
		if err != nil {
			return err
		}
		return c.conclude(record)
	})
}
