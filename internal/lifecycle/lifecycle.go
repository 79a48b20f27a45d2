// Package lifecycle is the one writer of a submission's status. Each change
// writes the status, its log line, the holds, an event and any follow-up job in
// one transaction, so no crash can leave them in disagreement.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gauntlet/internal/fault"
	"gauntlet/internal/fleet"
	"gauntlet/internal/job"
	"gauntlet/internal/store"
	"gauntlet/internal/store/query"
	"gauntlet/internal/submission"
)

// Events names the counter of events. It rises whenever any status changes.
const Events = "events"

// Lifecycle submits, deactivates, redeploys and tears down.
type Lifecycle struct {
	db    *store.DB
	jobs  *job.Queue
	fleet *fleet.Fleet
}

// New returns the lifecycle of the submissions in db.
func New(db *store.DB, jobs *job.Queue, f *fleet.Fleet) *Lifecycle {
	return &Lifecycle{db: db, jobs: jobs, fleet: f}
}

// An Agent is who or what changed a status. Every reason starts with one.
type Agent string

// The agents.
const (
	Pipeline  Agent = "DeploymentManager action"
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
	s.Run++

	level := submission.Info
	if to == submission.Failed {
		level = submission.Error
	}
	line := fmt.Sprintf("%s status is now %s due to %s", s.ID, to, reason)
	if err := errors.Join(submission.Log(ctx, tx, s.ID, level, "%s", line), settleHolds(ctx, tx, s.ID, to)); err != nil {
		return err
	}
	if err := announce(ctx, tx, s.ID, string(to), line); err != nil {
		return err
	}
	if to == submission.Pending {
		return l.startStage(ctx, tx, s, submission.Upload)
	}
	return tx.EraseHubToken(ctx, string(s.ID))
}

// announce adds an event.
func announce(ctx context.Context, tx store.Tx, id submission.ID, kind, message string) error {
	number, err := tx.NextNumber(ctx, Events)
	if err != nil {
		return err
	}
	return tx.InsertEvent(ctx, query.InsertEventParams{
		ID: number, HappenedAt: time.Now().UnixMilli(), SubmissionID: string(id), Kind: kind, Message: message,
	})
}
