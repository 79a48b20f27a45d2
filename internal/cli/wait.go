package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/serving/lease"
)

// What --for takes.
const (
	forDeployed = "deployed"
	forVerdict  = "verdict"
)

func (c *cli) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Follow a submission's log until it is deployed, or has its verdict",
		Long: "It exits 0 if the submission is deployed, 2 if it has any other status, and 3 if --timeout runs out.\n" +
			"With --for verdict it exits 0 for better or no_worse, 4 for worse, 5 for even, 2 if the submission fails\n" +
			"or leaves with no verdict, 6 if it has no trial, being the champion or a copy of it, and 7 if it passed\n" +
			"but failed too many battles. Any other failure is 1.\n" +
			"It waits for a server that restarts or is busy: until --timeout, or else for five minutes.",
		Example: "  gauntlet wait \"$(gauntlet submit recipe.yaml --no-wait)\" --for verdict --timeout 6h",
	}
	goal := cmd.Flags().String("for", forDeployed, "the `event` to wait for: deployed or verdict")
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this `duration`, as in 30m")
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		if *goal != forDeployed && *goal != forVerdict {
			return fmt.Errorf("--for cannot be %q: give deployed or verdict", *goal)
		}
		if *timeout < 0 {
			return fmt.Errorf("--timeout cannot be %s: give a duration such as 30m, or leave it out", *timeout)
		}
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		f, conclude, state := c.newFollower(ctx, server, c.stderr), c.conclude, "is still pending"
		var last submission.Record
		if *goal == forVerdict {
			conclude, state = c.concludeTrial, "has no verdict"
			f.goesOn = func(r submission.Record) bool {
				last = r
				return awaitsVerdict(r)
			}
		}
		record, err := f.follow(ctx, submission.ID(args[0]))
		switch {
		case err == nil:
			return conclude(record)
		case !errors.Is(err, context.DeadlineExceeded):
			return err
		case !f.retrier.answered:
			state = "could not be read"
		case last.Trial != nil && *goal == forVerdict:
			state += " (" + last.TrialSummary() + ")"
		}
		return exitError{fmt.Errorf("%s %s after %s: wait again, or read `gauntlet logs %[1]s`", args[0], state, *timeout), exitTimedOut}
	})
}

// awaitsVerdict holds while one can come. A pending submission's trial is that of an earlier deployment.
func awaitsVerdict(r submission.Record) bool {
	onTrial := r.Trial != nil && r.Trial.State == submission.TrialOpen
	return isPending(r) || r.Status == lease.Deployed && (onTrial || r.Withheld)
}

// concludeTrial prints the verdict, and fails unless it is better or no_worse.
func (c *cli) concludeTrial(r submission.Record) error {
	verdict, err := verdictOf(r)
	printErr := c.print(r, func(w io.Writer) {
		if verdict != trial.Open {
			fmt.Fprintln(w, verdict)
		}
	})
	return errors.Join(err, printErr)
}

func verdictOf(r submission.Record) (trial.Verdict, error) {
	t := r.Trial
	switch decided := t != nil && t.Verdict != nil; {
	case r.Status == lease.Failed, !decided && r.Status != lease.Deployed:
		return trial.Open, notDeployed(r)
	case !decided && r.IsChampion:
		return trial.Open, exitError{fmt.Errorf("%s has no trial, since it is the champion", r.SubmissionID), exitNoTrial}
	case !decided:
		return trial.Open, exitError{fmt.Errorf("%s has no trial: `gauntlet logs %[1]s` says why", r.SubmissionID), exitNoTrial}
	case t.Verdict.Passes() && !t.Reliable && !r.IsChampion:
		return trial.Open, exitError{fmt.Errorf("%s passed on the votes, but gave no reply in %d of its %d battles: see `gauntlet logs %[1]s`", r.SubmissionID, t.Failures, t.Battles), exitUnreliable}
	case t.Verdict.Passes():
		return *t.Verdict, nil
	}
	code := exitEven
	if *t.Verdict == trial.Worse {
		code = exitWorse
	}
	return *t.Verdict, exitError{fmt.Errorf("the verdict of %s against %s is %s, at %d wins to %d", r.SubmissionID, t.Champion, *t.Verdict, t.Wins, t.Losses), code}
}
