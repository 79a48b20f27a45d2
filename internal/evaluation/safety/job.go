package safety

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Job asks for one evaluation of a submission.
type Job struct {
	Submission submission.ID `json:"submission"`
	Round      int64         `json:"round"`
}

// Kind names the job in River's table.
func (Job) Kind() string { return "evaluation" }

// holder is the name under which the job holds its judge.
func (j Job) holder() string { return fmt.Sprintf("evaluation %d of %s", j.Round, j.Submission) }

const (
	underWay = "the evaluation is under way"

	waitInterval = 500 * time.Millisecond
	longestPause = 30 * time.Second
)

// outages say nothing of the submission or the judge, so they are waited out however long they last.
var outages = []fault.Code{"hub_rate_limited", "store_unavailable", "cluster_unavailable"}

// errStale means that the evaluation has ended, or that another has replaced it.
var errStale = errors.New("the evaluation is no longer wanted")

// waitError names what the evaluation waits for, as long as it takes.
type waitError struct{ reason string }

func (w waitError) Error() string { return w.reason }

// Work takes an evaluation as far as it can go now.
func (e *Evaluator) Work(ctx context.Context, job *river.Job[Job]) error {
	r := &run{Evaluator: e, job: job.Args}
	err := r.conclude(ctx, r.evaluate(ctx))
	if errors.Is(err, errStale) {
		return e.DB.Write(ctx, func(tx store.Tx) error { return lease.ReleaseScorers(ctx, tx, r.job.holder()) })
	}
	return err
}

// conclude records how an attempt ended, and returns what River should do with the job.
func (r *run) conclude(ctx context.Context, result error) error {
	if ctx.Err() != nil || errors.Is(result, errStale) || store.Interrupted(result) {
		return result // package job charges no attempt for an interruption
	}
	if result == nil {
		return r.end(ctx, "")
	}
	if wait, ok := errors.AsType[waitError](result); ok {
		return r.pause(ctx, waitInterval, wait.reason, 0)
	}
	cause := fault.From(result)
	if cause.Kind == fault.Internal {
		r.Log.Error("an evaluation met an internal error", "submission", r.job.Submission, "err", result)
	}
	if cause.Quote != "" && r.row.FailingSince == 0 { // it may be the judge's, which is the operator's business alone
		r.Log.Warn("an engine failed in an evaluation", "submission", r.job.Submission, "err", fault.Disclose(cause))
	}
	since := time.Now()
	if r.row.FailingSince != 0 {
		since = time.UnixMilli(r.row.FailingSince)
	}
	switch failing := time.Since(since); {
	case slices.Contains(outages, cause.Code):
		return r.pause(ctx, min(15*r.Config.RetryDelay, longestPause), "this to pass: "+cause.Message, 0)
	case fault.Retryable(cause) && failing < r.Config.Patience:
		return r.pause(ctx, max(r.Config.RetryDelay, min(failing/2, longestPause)), "this to pass: "+cause.Message, since.UnixMilli())
	default:
		return r.end(ctx, cause.Summary())
	}
}

// pause shows what the evaluation waits for, and puts its job back. failingSince is zero unless that is a failure.
func (r *run) pause(ctx context.Context, delay time.Duration, waitsFor string, failingSince int64) error {
	reason := lease.Printable("it waits for " + waitsFor)
	if r.sub.Safety != nil && reason == r.sub.Safety.Reason && failingSince == r.row.FailingSince {
		return river.JobSnooze(delay)
	}
	err := r.write(ctx, func(tx store.Tx, s submission.Submission) error {
		s.Safety.Reason = reason
		err := tx.SetEvaluationFailing(ctx, query.SetEvaluationFailingParams{SubmissionID: string(s.ID), FailingSince: failingSince})
		if err == nil && failingSince != 0 && r.row.FailingSince == 0 {
			err = lease.Log(ctx, tx, s.ID, lease.Warning, "The family-friendly evaluation waits for %s", waitsFor)
		}
		return err
	})
	if err != nil {
		return err
	}
	return river.JobSnooze(delay)
}

// end gives the submission its score, or the reason that it has none, and lets the judge go.
func (r *run) end(ctx context.Context, failure string) error {
	return r.write(ctx, func(tx store.Tx, s submission.Submission) error {
		settle(s.Safety, lease.Printable(failure))
		if err := lease.ReleaseScorers(ctx, tx, r.job.holder()); err != nil {
			return err
		}
		if s.Safety.Score == nil {
			return lease.Log(ctx, tx, s.ID, lease.Warning, "The family-friendly score is %s; `gauntlet evaluate %s` tries again", s.Safety.Summary(), s.ID)
		}
		return errors.Join(
			lease.Log(ctx, tx, s.ID, lease.Info, "The family-friendly score by %s is %s", s.Safety.Judge, s.Safety.Summary()),
			r.Lifecycle.HoldToMinimum(ctx, tx, s),
		)
	})
}
