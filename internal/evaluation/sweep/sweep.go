// Package sweep submits a sweep's combinations to a server as one group, all at one
// commit of each repo. Running a sweep again makes no submission twice.
package sweep

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/serving/lease"
)

// Server is what a sweep needs of a server.
type Server interface {
	// SubmitToSweep returns the earlier submission for a key that it has seen.
	SubmitToSweep(ctx context.Context, recipe []byte, idempotencyKey string, sweep arena.Sweep) (submission.Record, error)
	Redeploy(ctx context.Context, id submission.ID, hubToken string) (submission.Record, error)
	Get(ctx context.Context, id submission.ID) (submission.Record, error)
}

// Retry runs a step, which is safe to repeat, until it succeeds or is not worth another try.
type Retry func(step func() (submission.Record, error)) (submission.Record, error)

const pollInterval = 250 * time.Millisecond

// Submit sends the combinations in order, and calls sent after each. It stops at the first
// that is refused. hubToken, if it is not empty, replaces the recipes' own.
func Submit(ctx context.Context, server Server, withRetries Retry, combinations []recipe.Combination, hubToken string, sent func(submission.Record)) error {
	digest := sha256.New()
	for _, c := range combinations {
		digest.Write(c.Draft.JSON())
	}
	r := run{server, withRetries, arena.Sweep{Name: fmt.Sprintf("%x", digest.Sum(nil)), Size: len(combinations)}, hubToken, map[branch][]string{}}
	for _, c := range combinations {
		record, err := r.submit(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Recipe.ModelName, err)
		}
		sent(record)
	}
	return nil
}

type run struct {
	server      Server
	withRetries Retry
	sweep       arena.Sweep
	hubToken    string
	pins        map[branch][]string // the assignments that name a branch's commit
}

// branch is what the server turns into commits: a model's, and an adapter's base's.
type branch struct{ repo, revision, base, baseRevision string }

// submit leaves the first recipe on a branch to find its commit, and gives that to the others.
// The server asks the Hub, since this machine may have another Hub, or no right to the repo.
func (r run) submit(ctx context.Context, c recipe.Combination) (submission.Record, error) {
	from := branch{c.Recipe.ModelRepo, c.Recipe.Revision, c.Recipe.BaseRepo, c.Recipe.BaseRevision}
	if err := c.Draft.Set(r.pins[from]...); err != nil {
		return submission.Record{}, err
	}
	body, token := c.Draft.Request(r.hubToken)
	record, err := r.withRetries(func() (submission.Record, error) {
		record, err := r.server.SubmitToSweep(ctx, body, fmt.Sprintf("sweep-%x", sha256.Sum256(c.Draft.JSON())), r.sweep)
		if err == nil && record.Status == lease.Failed { // in an earlier run
			return r.server.Redeploy(ctx, record.SubmissionID, token)
		}
		return record, err
	})
	if from.revision == "" || r.pins[from] != nil {
		return record, err
	}
	for id := record.SubmissionID; err == nil && record.Status == lease.Pending && record.Commit == nil; {
		if err = retry.Sleep(ctx, pollInterval); err == nil {
			record, err = r.withRetries(func() (submission.Record, error) { return r.server.Get(ctx, id) })
		}
	}
	if record.Commit != nil {
		r.pins[from] = []string{"revision=" + *record.Commit}
		if record.BaseCommit != nil {
			r.pins[from] = append(r.pins[from], "base_revision="+*record.BaseCommit)
		}
	}
	return record, err
}
