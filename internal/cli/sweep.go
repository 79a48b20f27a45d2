package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/sweep"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/lease"
)

// sweep submits each combination, follows them all, and prints their ids.
func (c *cli) sweep(ctx context.Context, server client.Client, combinations []recipe.Combination, flags startFlags) error {
	var records []submission.Record
	retries := retrier{log: c.stderr}
	retry := func(step func() (submission.Record, error)) (submission.Record, error) {
		return withRetries(ctx, &retries, step)
	}
	err := sweep.Submit(ctx, server, retry, combinations, flags.hubToken, func(r submission.Record) {
		records = append(records, r)
		fmt.Fprintf(c.stderr, "%d of %d: %s is %s\n", len(records), len(combinations), r.DisplayName, r.SubmissionID)
	})
	if err != nil {
		if len(records) > 0 {
			fmt.Fprintf(c.stderr, "Those %d go on without this command. Run it again for the rest: it makes none twice.\n", len(records))
		}
		return err
	}
	if !flags.noWait {
		if err := c.followSweep(ctx, server, records); err != nil {
			fmt.Fprintln(c.stderr, "The pipelines go on without this command. Run it again to follow them: it makes none twice.")
			return err
		}
	}
	return c.concludeSweep(records)
}

// followSweep replaces each record with the one that its pipeline ends in.
func (c *cli) followSweep(ctx context.Context, server client.Client, records []submission.Record) error {
	ids, places := make([]submission.ID, len(records)), map[submission.ID]int{}
	for i, r := range records {
		ids[i], places[r.SubmissionID] = r.SubmissionID, i
	}
	f := c.newFollower(ctx, server, c.stderr)
	f.brief, f.retrier.answered = true, true
	f.onEnd = func(r submission.Record) { records[places[r.SubmissionID]] = r }
	_, err := f.follow(ctx, ids...)
	return err
}

func (c *cli) concludeSweep(records []submission.Record) error {
	var failures []error
	for _, r := range records {
		if r.Status != lease.Deployed && !isPending(r) {
			failures = append(failures, fmt.Errorf("  - %s: %w", r.DisplayName, notDeployed(r)))
		}
	}
	err := c.print(rows[submission.Record]{records}, func(w io.Writer) {
		for _, r := range records {
			fmt.Fprintln(w, r.SubmissionID)
		}
	})
	if err != nil || len(failures) == 0 {
		return err
	}
	return fmt.Errorf("of the sweep's %d submissions, these are not deployed:\n%w", len(records), errors.Join(failures...))
}
