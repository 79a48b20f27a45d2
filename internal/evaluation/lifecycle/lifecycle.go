// Package lifecycle is the one writer of a submission's status. Each change
// writes the status, its log line, the holds, an event and any follow-up job in
// one transaction, so no crash can leave them in disagreement.
package lifecycle

import (
	"context"
	"fmt"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
)

// Events names the counter of events. It rises whenever a status, a trial or the champion changes.
const Events = "events"

// Config is what the operator decides about who stays and who goes.
type Config struct {
	Rule        trial.Rule // for trials that open from now on
	AutoPromote bool       // a verdict of better makes a champion
	DryRun      bool       // verdicts are logged, and change nothing
	GracePeriod time.Duration
	MaxEngines  int      // zero for no limit
	MaxDeployed int      // likewise
	MaxPending  int      // likewise
	Sources     []string // the s3:// folders that models may be submitted from
	Eligibility submission.Eligibility

	Reward        string  // the operator's default reward model
	MinimumSafety float64 // the family-friendly score that a submission needs to battle; zero for none
	// Places says how models are reached with a Hub token, or with the server's own for "".
	Places func(token string) checkpoint.Places
}

// Lifecycle submits, deactivates, redeploys, tears down and promotes.
type Lifecycle struct {
	db     *store.DB
	jobs   *job.Queue
	fleet  *fleet.Fleet
	config Config
}

// New returns the lifecycle of the submissions in db.
func New(db *store.DB, jobs *job.Queue, f *fleet.Fleet, config Config) *Lifecycle {
	return &Lifecycle{db: db, jobs: jobs, fleet: f, config: config}
}

// An Agent is who or what changed a status. Every reason starts with one.
type Agent string

// The agents.
const (
	Manager   Agent = "DeploymentManager action"
	Verdict   Agent = "auto deactivation"
	Developer Agent = "developer request"
	Admin     Agent = "admin request"
	System    Agent = "system request"
)

// Because returns the reason for a change that the agent made.
func (a Agent) Because(format string, args ...any) string {
	return submission.Printable(string(a) + ": " + fmt.Sprintf(format, args...))
}

// Change moves a submission, which tx must have locked, to another status.
func (l *Lifecycle) Change(ctx context.Context, tx store.Tx, s submission.Submission, to submission.Status, reason string) error {
	if !s.Status.CanBecome(to) {
		return fault.New(fault.Conflict, "wrong_status", "%s is %s, so it cannot become %s", s.ID, s.Status, to)
	}
	return l.enter(ctx, tx, s, to, reason)
}

func (l *Lifecycle) enter(ctx context.Context, tx store.Tx, s submission.Submission, to submission.Status, reason string) error {
	err := tx.SetStatus(ctx, query.SetStatusParams{ID: string(s.ID), Status: string(to), StatusReason: reason, Now: time.Now().UnixMilli()})
	if err != nil {
		return err
	}
	if err := timeStages(ctx, tx, s, to); err != nil {
		return err
	}
	s.Run, s.Status = s.Run+1, to
	if err := announce(ctx, tx, s.ID, string(to), fmt.Sprintf("%s status is now %s due to %s", s.ID, to, reason)); err != nil {
		return err
	}
	if err := settleHolds(ctx, tx, s); err != nil {
		return err
	}
	if to == submission.Pending {
		return l.startStage(ctx, tx, s, submission.Upload)
	}
	if err := l.eraseToken(ctx, tx, s.ID); err != nil {
		return err
	}
	switch {
	case s.Kind == submission.ScorerKind:
		return nil
	case to == submission.Deployed:
		return l.screen(ctx, tx, s)
	default:
		return leaveField(ctx, tx, s)
	}
}

// announce adds a line to a submission's log, and an event.
func announce(ctx context.Context, tx store.Tx, id submission.ID, kind, message string) error {
	return announceEvent(ctx, tx, query.InsertEventParams{SubmissionID: string(id), Kind: kind, Message: message})
}

func announceEvent(ctx context.Context, tx store.Tx, e query.InsertEventParams) (err error) {
	level := submission.Info
	if e.Kind == string(submission.Failed) {
		level = submission.Error
	}
	if err := submission.Log(ctx, tx, submission.ID(e.SubmissionID), level, "%s", e.Message); err != nil {
		return err
	}
	if e.ID, err = tx.NextNumber(ctx, Events); err != nil {
		return err
	}
	e.HappenedAt = time.Now().UnixMilli()
	return tx.InsertEvent(ctx, e)
}
