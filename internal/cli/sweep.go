package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/serving/lease"
)

// sweeper submits a sweep's combinations, all at one commit of each repo.
type sweeper struct {
	server   client.Client
	sweep    arena.Sweep
	hubToken string
	retrier  retrier
	pins     map[branch][]string // the assignments that name a branch's commit
}

// branch is what the server turns into commits: a model's, and an adapter's base's.
type branch struct{ repo, revision, base, baseRevision string }

// sweep submits each combination, follows them all, and prints their ids.
func (c *cli) sweep(ctx context.Context, server client.Client, combinations []recipe.Combination, flags startFlags) error {
	s := sweeper{server: server, hubToken: flags.hubToken, retrier: retrier{log: c.stderr}, pins: map[branch][]string{}}
	s.sweep = arena.Sweep{Name: sweepName(combinations), Size: len(combinations)}
	var records []submission.Record
	for i, combination := range combinations {
		record, err := s.submit(ctx, combination)
		if err != nil {
			if i > 0 {
				fmt.Fprintf(c.stderr, "Those %d go on without this command. Run it again for the rest: it makes none twice.\n", i)
			}
			return fmt.Errorf("%s: %w", combination.Recipe.ModelName, err)
		}
		fmt.Fprintf(c.stderr, "%d of %d: %s is %s\n", i+1, len(combinations), record.DisplayName, record.SubmissionID)
		records = append(records, record)
	}
	if !flags.noWait {
		if err := c.followSweep(ctx, server, records); err != nil {
			fmt.Fprintln(c.stderr, "The pipelines go on without this command. Run it again to follow them: it makes none twice.")
			return err
		}
	}
	return c.concludeSweep(records)
}

// sweepName is the same for every run of one sweep.
func sweepName(combinations []recipe.Combination) string {
	digest := sha256.New()
	for _, c := range combinations {
		digest.Write(c.Draft.JSON())
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// submit leaves the first recipe on a branch to find its commit, and gives that to the others.
// The server asks the Hub, since this machine may have another Hub, or no right to the repo.
func (s *sweeper) submit(ctx context.Context, c recipe.Combination) (submission.Record, error) {
	from := branch{c.Recipe.ModelRepo, c.Recipe.Revision, c.Recipe.BaseRepo, c.Recipe.BaseRevision}
	if err := setAll(c.Draft, s.pins[from]); err != nil {
		return submission.Record{}, err
	}
	record, err := s.send(ctx, c.Draft)
	if from.revision == "" || s.pins[from] != nil {
		return record, err
	}
	for id := record.SubmissionID; err == nil && isPending(record) && record.Commit == nil; {
		if err = retry.Sleep(ctx, pollInterval); err == nil {
			record, err = withRetries(ctx, &s.retrier, func() (submission.Record, error) { return s.server.Get(ctx, id) })
		}
	}
	if record.Commit != nil {
		s.pins[from] = []string{"revision=" + *record.Commit}
		if record.BaseCommit != nil {
			s.pins[from] = append(s.pins[from], "base_revision="+*record.BaseCommit)
		}
	}
	return record, err
}

// send finds the submission that an earlier run made of this draft, and starts it again if it failed.
func (s *sweeper) send(ctx context.Context, draft *recipe.Draft) (submission.Record, error) {
	token := cmp.Or(s.hubToken, draft.TakeToken())
	body, err := withToken(draft.JSON(), token)
	if err != nil {
		return submission.Record{}, err
	}
	key := fmt.Sprintf("sweep-%x", sha256.Sum256(draft.JSON()))
	return withRetries(ctx, &s.retrier, func() (submission.Record, error) {
		record, err := s.server.SubmitToSweep(ctx, body, key, s.sweep)
		if err == nil && record.Status == lease.Failed {
			return s.server.Redeploy(ctx, record.SubmissionID, token)
		}
		return record, err
	})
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
