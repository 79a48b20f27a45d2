package comparison

import (
	"context"
	"errors"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
)

// Job asks for one run of a comparison.
type Job struct {
	ID  ID    `json:"comparison"`
	Run int64 `json:"run"`
}

// Kind names the job in the queue.
func (Job) Kind() string { return "comparison" }

// run is one attempt at a comparison.
type run struct {
	*Comparisons
	Comparison
	meter meter
}

// Task returns the job's work.
func (cs *Comparisons) Task(ctx context.Context, args Job) (job.Task, error) {
	c, err := read(ctx, cs.DB.Queries, args.ID)
	if err := args.check(c, err); err != nil {
		return job.Task{}, err
	}
	r := &run{Comparisons: cs, Comparison: c}
	return job.Task{
		Work:   r.compare,
		Check:  r.saveProgress,
		Failed: func(ctx context.Context, cause *fault.Error) error { return r.finish(ctx, Failed, cause.Summary()) },
	}, nil
}

// check takes the result of reading the job's comparison, and returns [job.ErrStale] if this run is no longer wanted.
func (j Job) check(c Comparison, err error) error {
	if errors.Is(err, errNotFound) || err == nil && (c.State != Running || c.run != j.Run) {
		return job.ErrStale
	}
	return err
}

// compare is the whole comparison. One model is loaded at a time, and the judge last.
func (r *run) compare(ctx context.Context) error {
	if err := r.beginProgress(ctx); err != nil {
		return err
	}
	if err := r.startEndpoints(ctx); err != nil {
		return err
	}
	groups, err := r.byWeights(ctx)
	if err != nil {
		return err
	}
	for _, models := range groups {
		if err := r.startLeases(ctx, models...); err != nil {
			return err
		}
		for _, m := range models {
			if err := r.answerAll(ctx, m); err != nil {
				return fault.Prefix(m.Name, err)
			}
		}
	}
	if r.Judge == nil {
		return r.finish(ctx, Voting, "")
	}
	if err := r.judgeAll(ctx); err != nil {
		return fault.Prefix("the judge", err)
	}
	return r.finish(ctx, Done, "")
}

func (r *run) finish(ctx context.Context, state State, reason string) error {
	return r.write(ctx, func(tx store.Tx) error { return r.end(ctx, tx, r.Comparison, state, reason) })
}

// write runs fn with the leases locked, unless the job has gone stale.
func (r *run) write(ctx context.Context, fn func(store.Tx) error) error {
	return r.DB.Write(ctx, func(tx store.Tx) error {
		if err := (Job{r.ID, r.Comparison.run}).check(lock(ctx, tx, r.ID)); err != nil {
			return err
		}
		return fn(tx)
	})
}

// keep stores the results of calls. It does so though the job is stopping, since they have been paid for.
func (r *run) keep(ctx context.Context, results int, write store.GroupedWrite) error {
	defer r.meter.add(results)
	return r.DB.WriteGrouped(context.WithoutCancel(ctx), write)
}
