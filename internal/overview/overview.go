// Package overview reads how a server stands, for its operator: the engines and who holds
// them, the queue, the weights and the disk, and the latest events. It changes nothing.
package overview

import (
	"context"
	"errors"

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
	Pending int64     // leases, those of scorers and comparisons among them
	Queue   []Pending // the oldest of them
	Weights []Weights // the largest
	Disk    Disk
	Events  []Event // the newest
}

// Read returns an overview. It holds every arena's submissions, so it is for operators.
func (r Reader) Read(ctx context.Context) (o Overview, err error) {
	var errs [6]error
	o.Engines, errs[0] = r.engines(ctx)
	o.Queue, errs[1] = r.queue(ctx)
	o.Weights, errs[2] = r.weights(ctx)
	o.Disk, errs[3] = r.disk(ctx)
	o.Events, errs[4] = r.events(ctx, o.Engines)
	o.Pending, errs[5] = r.DB.CountPending(ctx)
	return o, errors.Join(errs[:]...)
}
