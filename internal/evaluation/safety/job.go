package safety

import (
	"context"
	"fmt"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Job asks for one evaluation of a submission.
type Job struct {
	Submission submission.ID `json:"submission"`
	Round      int64         `json:"round"`
}

// Kind names the job in the queue.
func (Job) Kind() string { return "evaluation" }

// holder is the name under which the job holds its judge.
func (j Job) holder() string { return fmt.Sprintf("evaluation %d of %s", j.Round, j.Submission) }

const underWay = "the evaluation is under way"

// Policy is how evaluations are retried.
func (c Config) Policy() job.Policy {
	return job.Policy{Delay: c.RetryDelay, MaxDelay: 30 * time.Second, Timeout: c.Timeout}
}

// Task takes an evaluation as far as it can go now.
func (e *Evaluator) Task(_ context.Context, args Job) (job.Task, error) {
	r := &run{Evaluator: e, args: args}
	return job.Task{Work: r.evaluate, Paused: r.paused, Failed: r.failed, Dropped: r.releaseJudge, FailingSince: r.failingSince}, nil
}

func (r *run) failingSince() time.Time {
	if r.row.FailingSince == 0 {
		return time.Now()
	}
	return time.UnixMilli(r.row.FailingSince)
}

// paused shows what the evaluation waits for, and logs the first of a series of failures.
func (r *run) paused(ctx context.Context, p job.Pause) error {
	reason, failingSince := lease.Printable("it waits for "+p.Reason), int64(0)
	if p.Cause != nil {
		r.logQuote(p.Cause)
		failingSince = r.failingSince().UnixMilli()
	}
	if r.sub.Safety != nil && reason == r.sub.Safety.Reason && failingSince == r.row.FailingSince {
		return nil
	}
	return r.write(ctx, func(tx store.Tx, s submission.Submission) error {
		s.Safety.Reason = reason
		err := tx.SetEvaluationFailing(ctx, query.SetEvaluationFailingParams{SubmissionID: string(s.ID), FailingSince: failingSince})
		if err == nil && failingSince != 0 && r.row.FailingSince == 0 {
			err = lease.Log(ctx, tx, s.ID, lease.Warning, "The family-friendly evaluation waits for %s", p.Reason)
		}
		return err
	})
}

func (r *run) failed(ctx context.Context, cause *fault.Error) error {
	r.logQuote(cause)
	return r.end(ctx, cause.Summary())
}

// logQuote keeps what an engine said for the server's log: it may be the judge's, which is the operator's business alone.
func (r *run) logQuote(cause *fault.Error) {
	if cause.Quote != "" && r.row.FailingSince == 0 {
		r.Log.Warn("an engine failed in an evaluation", "submission", r.args.Submission, "err", fault.Disclose(cause))
	}
}

func (r *run) releaseJudge(ctx context.Context) error {
	return r.DB.Write(ctx, func(tx store.Tx) error { return lease.ReleaseScorers(ctx, tx, r.args.holder()) })
}

// end gives the submission its score, or the reason that it has none, and lets the judge go.
func (r *run) end(ctx context.Context, failure string) error {
	return r.write(ctx, func(tx store.Tx, s submission.Submission) error {
		settle(s.Safety, lease.Printable(failure))
		if err := lease.ReleaseScorers(ctx, tx, r.args.holder()); err != nil {
			return err
		}
		if s.Safety.Score == nil {
			return lease.Log(ctx, tx, s.ID, lease.Warning, "The family-friendly score is %s; `gauntlet evaluate %s` tries again", s.Safety.Summary(), s.ID)
		}
		if err := lease.Log(ctx, tx, s.ID, lease.Info, "The family-friendly score by %s is %s", s.Safety.Judge, s.Safety.Summary()); err != nil {
			return err
		}
		return r.Lifecycle.HoldToMinimum(ctx, tx, s)
	})
}
