package lifecycle

import (
	"context"
	"errors"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
)

// HoldArtifact makes the artifact the submission's, and keeps it from going.
func HoldArtifact(ctx context.Context, tx store.Tx, id submission.ID, key artifact.Key) error {
	return errors.Join(
		artifact.Touch(ctx, tx, key),
		tx.SetArtifactKey(ctx, query.SetArtifactKeyParams{ID: string(id), ArtifactKey: string(key)}),
		tx.PutHold(ctx, query.PutHoldParams{Holder: string(id), Kind: artifact.HoldKind, Resource: string(key)}),
	)
}

// holdDeployment makes the deployment the submission's, and keeps its engine running.
func holdDeployment(ctx context.Context, tx store.Tx, id submission.ID, deployment fleet.DeploymentID) error {
	return errors.Join(
		tx.SetDeploymentID(ctx, query.SetDeploymentIDParams{ID: string(id), DeploymentID: string(deployment)}),
		tx.PutHold(ctx, query.PutHoldParams{Holder: string(id), Kind: fleet.HoldKind, Resource: string(deployment)}),
	)
}

// settleHolds leaves a submission with the holds that its new status allows. A
// pending one starts with none, and its stages take them. A champion's are never evictable.
func settleHolds(ctx context.Context, tx store.Tx, s submission.Submission) error {
	if s.Status == submission.Deployed || s.Status == submission.Inactive {
		return tx.SetHoldsEvictable(ctx, query.SetHoldsEvictableParams{Holder: string(s.ID), Evictable: s.Status == submission.Inactive && !s.Champion})
	}
	return errors.Join(
		tx.SetDeploymentID(ctx, query.SetDeploymentIDParams{ID: string(s.ID)}),
		artifact.Touch(ctx, tx, s.Artifact),
		tx.ReleaseHolds(ctx, string(s.ID)),
	)
}
