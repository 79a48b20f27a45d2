package lease

import (
	"context"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
)

// HoldArtifact makes the artifact the lease's, and keeps it from going.
func HoldArtifact(ctx context.Context, tx store.Tx, id ID, key artifact.Key) error {
	if err := artifact.Touch(ctx, tx, key); err != nil {
		return err
	}
	if err := tx.SetArtifactKey(ctx, query.SetArtifactKeyParams{ID: string(id), ArtifactKey: string(key)}); err != nil {
		return err
	}
	return hold(ctx, tx, id, artifact.HoldKind, string(key))
}

// holdDeployment makes the deployment the lease's, and keeps its engine running.
func holdDeployment(ctx context.Context, tx store.Tx, id ID, deployment fleet.DeploymentID) error {
	if err := tx.SetDeploymentID(ctx, query.SetDeploymentIDParams{ID: string(id), DeploymentID: string(deployment)}); err != nil {
		return err
	}
	return hold(ctx, tx, id, fleet.HoldKind, string(deployment))
}

func hold(ctx context.Context, tx store.Tx, id ID, kind, resource string) error {
	return tx.PutHold(ctx, query.PutHoldParams{Holder: string(id), Kind: kind, Resource: resource})
}

// settleHolds leaves a lease with the holds that its new status allows. A pending one starts with none, and its stages take them.
func settleHolds(ctx context.Context, tx store.Tx, l Lease) error {
	if l.Status == Deployed || l.Status == Inactive {
		return tx.SetHoldsEvictable(ctx, query.SetHoldsEvictableParams{Holder: string(l.ID), Evictable: l.Status == Inactive && !l.Primary})
	}
	if err := tx.SetDeploymentID(ctx, query.SetDeploymentIDParams{ID: string(l.ID)}); err != nil {
		return err
	}
	if err := artifact.Touch(ctx, tx, l.Artifact); err != nil {
		return err
	}
	return tx.ReleaseHolds(ctx, string(l.ID))
}
