package lease

import (
	"context"
	"fmt"
	"slices"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Reserve stores a lease on the same model as like, with all that has been pinned of it. It is torn down until it is changed to pending.
func Reserve(ctx context.Context, tx store.Tx, id ID, purpose Purpose, like Lease) (err error) {
	l := like
	l.ID, l.Purpose = id, purpose
	if l.Seq, err = NextSeq(ctx, tx); err != nil {
		return err
	}
	if err := insert(ctx, tx, l); err != nil {
		return err
	}
	if err := tx.SetStatus(ctx, query.SetStatusParams{ID: string(id), Status: string(Torndown)}); err != nil {
		return err
	}
	if err := tx.SetArtifactKey(ctx, query.SetArtifactKeyParams{ID: string(id), ArtifactKey: string(l.Artifact)}); err != nil {
		return err
	}
	return SaveModel(ctx, tx, l)
}

// Release tears a lease down, if it is not already, and erases any Hub token that it has.
func (ls *Leases) Release(ctx context.Context, tx store.Tx, id ID, reason string) error {
	l, err := Lock(ctx, tx, id)
	if err != nil {
		return err
	}
	if l.Status == Torndown {
		return ls.eraseToken(ctx, tx, id)
	}
	return ls.Change(ctx, tx, l, Torndown, reason)
}

// Doing says what a pending lease is busy with. It completes "waiting for".
func (l Lease) Doing() string {
	switch p := l.Progress; {
	case l.WaitingReason != "":
		return l.WaitingReason
	case p != nil && p.Total > 0:
		return fmt.Sprintf("its weights: %s, %d%%", p.Step, 100*p.Done/p.Total)
	case l.Stage == Upload && l.HasEngine():
		return "its weights"
	default:
		return "its engine"
	}
}

// SharesEngineWith reports whether two leases answer with the same deployment or endpoint.
func (l Lease) SharesEngineWith(other Lease) bool {
	engineOf := func(m Instance) string {
		if m.Recipe.Endpoint != nil {
			return m.Recipe.Endpoint.Pin.Address
		}
		return string(m.Deployment)
	}
	return slices.ContainsFunc(l.Instances(), func(ours Instance) bool {
		return slices.ContainsFunc(other.Instances(), func(theirs Instance) bool { return engineOf(ours) == engineOf(theirs) })
	})
}
