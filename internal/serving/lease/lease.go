// Package lease is the right to use a running engine for a model. Contestants, scorers and comparisons get one
// in the same way: a lease is created pending, the pipeline deploys it, and tearing it down frees its
// engine. This package is the one writer of a lease's status. Each change writes the status, its log
// line, the holds, an event and any follow-up job in one transaction, so no crash can leave them in disagreement.
package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gauntlet/internal/model"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
)

// ID names a lease, and the submission that has it, as in org-model_v3.
type ID string

// Purpose is what a lease's model is run for.
type Purpose string

// The purposes.
const (
	ForContestant Purpose = "contestant"
	ForComparison Purpose = "comparison"
	ForScorer     Purpose = "scorer" // shared by all who hold it, and torn down when none does
)

// Lease is a model, how far it is on its way to an engine, and that engine.
type Lease struct {
	ID      ID
	Seq     int64 // its place in the queue
	Purpose Purpose
	Task    checkpoint.Task // of a scorer
	// Primary marks the lease that production depends on. It is never evicted, always has a place, and may get more replicas.
	Primary bool

	Instance
	Weights *model.Weights // nil until the hub has been asked, and for an endpoint or a blend
	Members []Instance     // of a blend

	Status    Status
	Reason    string
	ChangedAt time.Time

	Run            int64 // rises with each change of status, so that older jobs know they are stale
	Stage          Stage // where the pipeline is or stopped; NoStage once it has passed
	StageStartedAt time.Time
	StageTimes     []time.Duration // of the latest run's stages that have ended or were stopped, in order
	HeartbeatAt    time.Time
	WaitingReason  string
	Progress       *Progress
	Stress         *Stress
}

// Progress is how far the running stage is.
type Progress struct {
	Step  string `json:"step"`
	Done  int64  `json:"done"`
	Total int64  `json:"total" doc:"0 when it is not known."`
	Bytes bool   `json:"bytes" doc:"Whether done and total count bytes."`
}

// Warm reports whether l has passed its pipeline, and still holds what it answers with.
func (l Lease) Warm() bool {
	return l.Status == Deployed || l.Status == Inactive && l.Stage == NoStage
}

// ErrNotFound is the fault for an id that no lease has.
var ErrNotFound = fault.New(fault.NotFound, "lease_not_found", "there is no such model")

// Get reads one lease.
func Get(ctx context.Context, q *query.Queries, id ID) (Lease, error) {
	row, err := q.GetLease(ctx, string(id))
	if store.Absent(err) {
		return Lease{}, ErrNotFound
	}
	if err != nil {
		return Lease{}, err
	}
	return FromRow(row)
}

// LockAll keeps everyone else from changing any lease or entry until tx ends. One lock serves for
// all, because an eviction or a change of champion reaches others, and such writes are few. Votes do not take it.
func LockAll(ctx context.Context, tx store.Tx) error { return tx.LockCounter(ctx, seqCounter) }

// NextSeq is [LockAll], and takes the next place in the order of leases and entries.
func NextSeq(ctx context.Context, tx store.Tx) (int64, error) { return tx.NextNumber(ctx, seqCounter) }

const seqCounter = "submissions"

// Lock is [LockAll], and then [Get].
func Lock(ctx context.Context, tx store.Tx, id ID) (Lease, error) {
	if err := LockAll(ctx, tx); err != nil {
		return Lease{}, err
	}
	return Get(ctx, tx.Queries, id)
}

// FromRow decodes a lease.
func FromRow(row query.Lease) (Lease, error) {
	l := Lease{
		ID: ID(row.ID), Seq: row.Seq, Purpose: Purpose(row.Purpose), Task: checkpoint.Task(row.Task), Primary: row.IsPrimary,
		Status: Status(row.Status), Reason: row.StatusReason, ChangedAt: time.UnixMilli(row.ChangedAt).UTC(),
		Run: row.Run, Stage: Stage(row.Stage), WaitingReason: row.WaitingReason,
		StageStartedAt: time.UnixMilli(row.StageStartedAt).UTC(), HeartbeatAt: time.UnixMilli(row.HeartbeatAt),
	}
	l.Dialect, l.Artifact, l.Deployment = engine.Dialect(row.Dialect), artifact.Key(row.ArtifactKey), fleet.DeploymentID(row.DeploymentID)
	err := errors.Join(
		store.Decode(row.Recipe, &l.Recipe),
		store.Decode(row.Reward, &l.Reward),
		store.Decode(row.Weights, &l.Weights),
		store.Decode(row.Members, &l.Members),
		store.Decode(row.StageTimes, &l.StageTimes),
		store.Decode(row.Progress, &l.Progress),
		store.Decode(row.Stress, &l.Stress),
	)
	if err != nil {
		return Lease{}, fmt.Errorf("read the lease %s: %w", row.ID, err)
	}
	return l, nil
}

// SaveModel stores what has been pinned of the lease's model.
func SaveModel(ctx context.Context, tx store.Tx, l Lease) error {
	row := query.SetModelParams{
		ID: string(l.ID), Recipe: store.Encode(l.Recipe), Reward: store.Encode(l.Reward), Weights: store.Encode(l.Weights), Members: store.Encode(l.Members),
	}
	if l.Weights != nil {
		row.Parameters = l.Weights.Parameters
	}
	return tx.SetModel(ctx, row)
}
