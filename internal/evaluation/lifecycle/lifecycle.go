// Package lifecycle carries out what is asked of a submission: submit, deactivate, redeploy, tear
// down and promote. It changes the lease and the entry in one transaction, so that they always agree.
package lifecycle

import (
	"context"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
)

// Config is what the operator decides about who stays and who goes.
type Config struct {
	AutoPromote bool // a verdict of better makes a champion
	DryRun      bool // verdicts are logged, and change nothing
	GracePeriod time.Duration
	MaxPending  int      // zero for no limit
	Sources     []string // the s3:// folders that models may be submitted from
	Eligibility submission.Eligibility

	PersonalToken bool    // the server's Hub token is its operator's own, and so only for admins
	Reward        string  // the operator's default reward model
	MinimumSafety float64 // the family-friendly score that a submission needs to battle; zero for none
}

// Lifecycle submits, deactivates, redeploys, tears down and promotes.
type Lifecycle struct {
	db     *store.DB
	leases *lease.Leases
	arenas *arena.Arenas
	fleet  *fleet.Fleet
	config Config
}

// New returns the lifecycle of the submissions in db.
func New(db *store.DB, leases *lease.Leases, a *arena.Arenas, f *fleet.Fleet, config Config) *Lifecycle {
	return &Lifecycle{db: db, leases: leases, arenas: a, fleet: f, config: config}
}

// Change moves a submission, which tx must have locked, to another status, and into or out of the battles with it.
func (l *Lifecycle) Change(ctx context.Context, tx store.Tx, s submission.Submission, to lease.Status, reason string) error {
	if err := l.leases.Change(ctx, tx, s.Lease, to, reason); err != nil {
		return err
	}
	if to == lease.Deployed {
		return l.screen(ctx, tx, s)
	}
	return arena.Leave(ctx, tx, s)
}

// Enter ends the last stage of a submission that tx has locked, and lets it into the arena.
func (l *Lifecycle) Enter(ctx context.Context, tx store.Tx, s submission.Submission) error {
	if err := l.leases.Advance(ctx, tx, s.Lease); err != nil {
		return err
	}
	return l.screen(ctx, tx, s)
}

func announce(ctx context.Context, tx store.Tx, id submission.ID, kind, message string) error {
	return lease.Announce(ctx, tx, lease.Event{About: id, Kind: kind, Message: message})
}
