// Package overview reads how a server stands, for its operator: the engines and who holds
// them, the queue, the weights and the disk, and the latest events. It changes nothing.
package overview

import (
	"context"
	"errors"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
)

// The most that an overview lists of each.
const (
	maxQueue   = 50
	maxWeights = 50
	maxEvents  = 50
)

// Reader reads overviews.
type Reader struct {
	DB     *store.DB
	Folder string // the data folder
	Budget int64  // for weights, in bytes
}

// Overview is how a server stands.
type Overview struct {
	Engines []Engine
	Queue   []submission.Submission // the oldest that are pending, scorers among them
	Weights []Weights               // the largest
	Disk    Disk
	Events  []Event // the newest
}

// Event is a change of a status, a trial or the champion.
type Event struct {
	At            time.Time
	Submission    submission.ID
	Kind, Message string
}

// Read returns an overview. It holds every arena's submissions, so it is for operators.
func (r Reader) Read(ctx context.Context) (o Overview, err error) {
	var errs [5]error
	o.Engines, errs[0] = r.engines(ctx)
	o.Queue, errs[1] = r.queue(ctx)
	o.Weights, errs[2] = r.weights(ctx)
	o.Disk, errs[3] = r.disk(ctx)
	o.Events, errs[4] = r.events(ctx)
	return o, errors.Join(errs[:]...)
}

func (r Reader) queue(ctx context.Context) ([]submission.Submission, error) {
	ids, err := r.DB.PendingLeases(ctx, maxQueue)
	queue := make([]submission.Submission, len(ids))
	for i, id := range ids {
		if queue[i], err = submission.GetOrLease(ctx, r.DB.Queries, submission.ID(id)); err != nil {
			return nil, err
		}
	}
	return queue, err
}

func (r Reader) events(ctx context.Context) ([]Event, error) {
	rows, err := r.DB.LatestEvents(ctx, maxEvents)
	events := make([]Event, len(rows))
	for i, row := range rows {
		events[i] = Event{At: time.UnixMilli(row.HappenedAt).UTC(), Submission: submission.ID(row.SubmissionID), Kind: row.Kind, Message: row.Message}
	}
	return events, err
}
