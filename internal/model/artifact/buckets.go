package artifact

import (
	"context"
	"errors"
	"slices"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// buckets is the backend of clusters. Jobs write to it, and an artifact's manifest says that it is whole.
type buckets struct {
	db      *store.DB
	folders []*blob.Folder // the main one, then those that clusters have their own copies in
}

// OpenBuckets returns the store in main, whose artifacts may have copies in the others.
// Every subfolder of each is taken to be this arena's.
func OpenBuckets(db *store.DB, budget int64, main blob.Config, others ...blob.Config) (*Store, error) {
	b := &buckets{db: db}
	for _, config := range slices.Insert(others, 0, main) {
		folder, err := blob.Open(config)
		if err != nil {
			return nil, err
		}
		b.folders = append(b.folders, folder)
	}
	return &Store{db: db, budget: budget, backend: b}, nil
}

// In returns the artifact as one store has it, or ErrAbsent if it is not whole there.
func In(ctx context.Context, config blob.Config, key Key) (Artifact, error) {
	folder, err := blob.Open(config)
	if err != nil {
		return Artifact{}, err
	}
	return in(ctx, folder, key)
}

func in(ctx context.Context, folder *blob.Folder, key Key) (Artifact, error) {
	folder = folder.Sub(string(key))
	manifest, err := folder.Manifest(ctx)
	if errors.Is(err, blob.ErrAbsent) {
		err = ErrAbsent
	}
	return Artifact{Key: key, Weights: folder.URL(), Bytes: manifest.Bytes()}, err
}

func (b *buckets) busy(ctx context.Context, key Key) (bool, error) {
	removals, err := b.db.ListRemovals(ctx)
	return slices.Contains(removals, string(key)), err
}

func (b *buckets) locate(ctx context.Context, row query.Artifact) (string, error) {
	a, err := in(ctx, b.folders[0], Key(row.Key))
	return a.Weights, err
}

// removeOrphans first notes each removal in the database. A submission that comes
// to want the artifact then waits, or its upload would resume from vanishing files.
func (b *buckets) removeOrphans(ctx context.Context) error {
	stored, awaited, err := claimed(ctx, b.db)
	if err != nil {
		return err
	}
	for _, folder := range b.folders {
		keys, listErr := folder.Folders(ctx)
		err = errors.Join(err, listErr)
		for _, key := range keys {
			if !stored[key] && !awaited[key] {
				err = errors.Join(err, b.db.Write(ctx, func(tx store.Tx) error { return errors.Join(lock(ctx, tx), tx.StartRemoval(ctx, key)) }))
			}
		}
	}
	removals, listErr := b.db.ListRemovals(ctx)
	for _, key := range removals {
		err = errors.Join(err, b.remove(ctx, key))
	}
	return errors.Join(err, listErr)
}

// remove ends the removal even if a store is out of reach, so that one cluster's outage holds up no
// other. What it leaves there is whole or has no manifest, and a later sweep finds it again.
func (b *buckets) remove(ctx context.Context, key string) (err error) {
	for _, folder := range b.folders {
		if err := b.db.Confirm(ctx); err != nil {
			return err
		}
		err = errors.Join(err, folder.Sub(key).Remove(ctx))
	}
	return errors.Join(err, b.db.Write(ctx, func(tx store.Tx) error { return tx.EndRemoval(ctx, key) }))
}
