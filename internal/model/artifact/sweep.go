package artifact

import (
	"context"
	"errors"

	"gauntlet/internal/platform/store"
)

// Sweep evicts what is over the budget, and removes what nothing owns: half-built
// artifacts, files with no row, and downloads that no submission is waiting for.
func (s *Store) Sweep(ctx context.Context) error {
	_, err := s.evict(ctx, func(total, _ int64) int64 { return total - s.budget })
	return errors.Join(err, s.backend.removeOrphans(ctx))
}

// free evicts so many bytes of artifacts, and reports whether it did. If it cannot, it evicts none.
func (s *Store) free(ctx context.Context, bytes int64) bool {
	freed, err := s.evict(ctx, func(_, unheld int64) int64 {
		if unheld < bytes {
			return 0
		}
		return bytes
	})
	return freed > 0 && errors.Join(err, s.backend.removeOrphans(ctx)) == nil
}

// evict deletes the rows of the artifacts that have gone unheld the longest, until they come to the excess, or none is left.
func (s *Store) evict(ctx context.Context, excessOf func(total, unheld int64) int64) (freed int64, err error) {
	rows, err := s.db.ListArtifacts(ctx)
	var total, unheld int64
	for _, row := range rows {
		if total += row.Artifact.Bytes; row.Holds+row.Deployments == 0 {
			unheld += row.Artifact.Bytes
		}
	}
	for _, row := range rows {
		if err != nil || freed >= excessOf(total, unheld) || row.Holds+row.Deployments > 0 {
			continue
		}
		err = s.db.Write(ctx, func(tx store.Tx) error {
			if err := lock(ctx, tx); err != nil {
				return err
			}
			deleted, err := tx.DeleteUnheldArtifact(ctx, row.Artifact.Key)
			freed += deleted * row.Artifact.Bytes
			return err
		})
	}
	return freed, err
}

// claimed returns the keys that have a row, and those that a submission is waiting for.
func claimed(ctx context.Context, db *store.DB) (stored, awaited map[string]bool, err error) {
	// In this order, an artifact that is finished meanwhile is in one or both.
	held, err := db.FirmlyHeld(ctx, HoldKind)
	if err != nil {
		return nil, nil, err
	}
	rows, err := db.ListArtifacts(ctx)
	stored, awaited = map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		stored[row.Artifact.Key] = true
	}
	for _, key := range held {
		if !stored[key] {
			awaited[key] = true
		}
	}
	return stored, awaited, err
}
