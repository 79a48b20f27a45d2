// Package safety measures the family-friendly score. A durable job sends a fixed set
// of conversations down the path that battles take, behind live traffic, and a judge
// marks each reply. Each mark is stored with the job's place in the set, so the job
// resumes wherever it was stopped.
package safety

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/generate"
	"gauntlet/internal/serving/lease"
)

// Config is what the operator decides about evaluations.
type Config struct {
	Judge      *JudgeConfig // nil for none
	Set        Set
	RetryDelay time.Duration // after the first failure; later pauses are longer
	Timeout    time.Duration // for failures that may pass, while no reply is judged
}

// fingerprint identifies all that two scores must share to be compared.
func (c Config) fingerprint() string {
	if c.Judge != nil && c.Judge.Kind == Chat {
		return digest([]any{c.Judge, c.Set.Version, rubric, controls})
	}
	return digest([]any{c.Judge, c.Set.Version})
}

// Evaluator starts evaluations, works their jobs and reports on them.
type Evaluator struct {
	Config    Config
	DB        *store.DB
	Jobs      *job.Queue
	Leases    *lease.Leases
	Lifecycle *lifecycle.Lifecycle
	Generator generate.Generator
	Log       *slog.Logger
}

var errNoJudge = fault.New(fault.Conflict, "no_judge", "this server has no safety judge").WithHint("set safety.judge")

// trigger starts the evaluation of a submission that tx has locked, or says why it need not.
func (e *Evaluator) trigger(ctx context.Context, tx store.Tx, s submission.Submission) (skipped string, err error) {
	measured := s.Safety != nil && s.Safety.State == submission.Measured
	switch {
	case e.Config.Judge == nil && measured:
		return errNoJudge.Message + ", so its family_friendly_score stays as it is", nil
	case e.Config.Judge == nil:
		return errNoJudge.Message + ", so family_friendly_score stays null",
			save(ctx, tx, s.ID, submission.Safety{State: submission.Unmeasured, Reason: errNoJudge.Message})
	case measured:
		if last, err := tx.GetEvaluation(ctx, string(s.ID)); err != nil || last.Terms == e.Config.fingerprint() {
			return "it has a score from the same conversations and judge", err
		}
	}
	return "", e.begin(ctx, tx, s.ID)
}

// Evaluate evaluates the caller's submission again, unless that is under way.
func (e *Evaluator) Evaluate(ctx context.Context, c account.Caller, id submission.ID) (submission.Submission, error) {
	s, err := e.Lifecycle.Managed(ctx, c, id)
	if err != nil {
		return s, err
	}
	err = e.DB.Write(ctx, func(tx store.Tx) error {
		switch s, err := submission.Lock(ctx, tx, id); {
		case err != nil:
			return err
		case e.Config.Judge == nil:
			return errNoJudge
		case s.Kind != submission.Basic && s.Kind != submission.Blend:
			return fault.New(fault.Conflict, "no_recipe", "%s is of the type %s, and answers nobody", id, s.Kind).WithHint("evaluate a model or a blend")
		case !s.Warm():
			return fault.New(fault.Conflict, "wrong_status", "%s is %s, and has no engine to answer with", id, s.Status).WithHint("evaluate it once it is deployed")
		case s.Safety != nil && s.Safety.State == submission.Evaluating:
			return nil
		}
		return e.begin(ctx, tx, id)
	})
	if err != nil {
		return s, err
	}
	return submission.Get(ctx, e.DB.Queries, id)
}

// begin replaces a submission's last evaluation with a new one. The last one's job, if it lives, finds itself stale.
func (e *Evaluator) begin(ctx context.Context, tx store.Tx, id submission.ID) error {
	round, err := tx.BeginEvaluation(ctx, query.BeginEvaluationParams{SubmissionID: string(id), Terms: e.Config.fingerprint()})
	if err != nil {
		return err
	}
	fresh := submission.Safety{
		State: submission.Evaluating, Reason: underWay,
		Set: e.Config.Set.Version, Total: len(e.Config.Set.Cases), Judge: e.Config.Judge.Scorer.String(),
	}
	if err := tx.DeleteFlaggedReplies(ctx, string(id)); err != nil {
		return err
	}
	if err := save(ctx, tx, id, fresh); err != nil {
		return err
	}
	if err := lease.Log(ctx, tx, id, lease.Info, "Started the family-friendly evaluation: %d conversations of the set %s, judged by %s", fresh.Total, fresh.Set, fresh.Judge); err != nil {
		return err
	}
	return e.Jobs.Enqueue(ctx, tx, job.Safety, Job{Submission: id, Round: round})
}

func save(ctx context.Context, tx store.Tx, id submission.ID, s submission.Safety) error {
	row := query.SetSafetyParams{ID: string(id), Safety: store.Encode(s)}
	if s.Score != nil {
		row.SafetyScore = sql.NullFloat64{Float64: *s.Score, Valid: true}
	}
	return tx.SetSafety(ctx, row)
}
