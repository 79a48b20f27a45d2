package lease

import (
	"context"
	"fmt"
	"time"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
)

// Config is what the operator decides about how much may run.
type Config struct {
	MaxEngines  int // zero for no limit
	MaxDeployed int // contestants; likewise
	// Places says how models are reached with a Hub token, or with the server's own for "".
	Places func(token string) checkpoint.Places
}

// Leases creates leases, admits them to engines and changes their status.
type Leases struct {
	db     *store.DB
	jobs   *job.Queue
	fleet  *fleet.Fleet
	config Config
}

// New returns the leases in db.
func New(db *store.DB, jobs *job.Queue, f *fleet.Fleet, config Config) *Leases {
	return &Leases{db: db, jobs: jobs, fleet: f, config: config}
}

// An Agent is who or what changed a status. Every reason starts with one.
type Agent string

// The agents, in Chaiverse's words.
const (
	Manager   Agent = "DeploymentManager action"
	Verdict   Agent = "auto deactivation"
	Developer Agent = "developer request"
	Admin     Agent = "admin request"
	System    Agent = "system request"
)

// Because returns the reason for a change that the agent made.
func (a Agent) Because(format string, args ...any) string {
	return Printable(string(a) + ": " + fmt.Sprintf(format, args...))
}

// Create stores a lease with its id, place, purpose and model, and starts its pipeline. The Hub token may be empty.
func (ls *Leases) Create(ctx context.Context, tx store.Tx, l Lease, token, reason string) error {
	if err := insert(ctx, tx, l); err != nil {
		return err
	}
	if err := KeepToken(ctx, tx, l.ID, token); err != nil {
		return err
	}
	return ls.enter(ctx, tx, l, Pending, reason)
}

func insert(ctx context.Context, tx store.Tx, l Lease) error {
	return tx.InsertLease(ctx, query.InsertLeaseParams{
		ID: string(l.ID), Seq: l.Seq, Purpose: string(l.Purpose), Task: string(l.Task), Dialect: string(l.Dialect),
		Recipe: store.Encode(l.Recipe), Reward: store.Encode(l.Reward),
	})
}

// Renew sends a lease, which tx must have locked, through the pipeline again. The Hub token may be empty.
func (ls *Leases) Renew(ctx context.Context, tx store.Tx, l Lease, token, reason string) error {
	if err := KeepToken(ctx, tx, l.ID, token); err != nil {
		return err
	}
	return ls.Change(ctx, tx, l, Pending, reason)
}

// Change moves a lease, which tx must have locked, to another status.
func (ls *Leases) Change(ctx context.Context, tx store.Tx, l Lease, to Status, reason string) error {
	if !l.Status.CanBecome(to) {
		return fault.New(fault.Conflict, "wrong_status", "%s is %s, so it cannot become %s", l.ID, l.Status, to)
	}
	return ls.enter(ctx, tx, l, to, reason)
}

func (ls *Leases) enter(ctx context.Context, tx store.Tx, l Lease, to Status, reason string) error {
	err := tx.SetStatus(ctx, query.SetStatusParams{ID: string(l.ID), Status: string(to), StatusReason: reason, Now: time.Now().UnixMilli()})
	if err != nil {
		return err
	}
	if err := timeStages(ctx, tx, l, to); err != nil {
		return err
	}
	l.Run, l.Status = l.Run+1, to
	if err := Announce(ctx, tx, Event{About: l.ID, Kind: string(to), Message: fmt.Sprintf("%s status is now %s due to %s", l.ID, to, reason)}); err != nil {
		return err
	}
	if err := settleHolds(ctx, tx, l); err != nil {
		return err
	}
	if to == Pending {
		return ls.startStage(ctx, tx, l, Upload)
	}
	return ls.eraseToken(ctx, tx, l.ID)
}

// SetPrimary makes a lease [Lease.Primary], or ends that. Either way its engine is safe from eviction until its status next changes.
func SetPrimary(ctx context.Context, tx store.Tx, id ID, primary bool) error {
	if err := tx.SetPrimary(ctx, query.SetPrimaryParams{ID: string(id), IsPrimary: primary}); err != nil {
		return err
	}
	return tx.SetHoldsEvictable(ctx, query.SetHoldsEvictableParams{Holder: string(id)})
}
