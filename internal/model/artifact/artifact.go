// Package artifact keeps weights that are ready to serve: in the data folder for one
// machine, or in S3 for clusters. Each artifact is built once, and appears whole or
// not at all, since it is given its row only when all of it is in place.
package artifact

import (
	"cmp"
	"context"
	"errors"
	"time"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Key names an artifact by its source commit, format, options and converter version.
type Key string

func (k Key) download() string { return checkpoint.DownloadOf(string(k)) }

// HoldKind marks the holds that are on artifacts.
const HoldKind = "artifact"

// Artifact is a stored set of weights.
type Artifact struct {
	Key     Key
	Weights string // the path or the s3:// address that an engine loads
	Bytes   int64
}

// ErrAbsent and ErrBusy say why an artifact cannot be had now.
var (
	ErrAbsent = errors.New("the artifact is not stored")
	ErrBusy   = errors.New("the artifact is being built or removed")
)

// Store is the artifacts of one arena.
type Store struct {
	db      *store.DB
	budget  int64 // past this many bytes, artifacts that nothing holds are evicted
	backend backend
}

// A backend is where the files of artifacts are.
type backend interface {
	// busy reports whether an absent artifact must wait its turn to be built.
	busy(ctx context.Context, key Key) (bool, error)
	// locate returns what an engine loads for an artifact that has a row, or ErrAbsent.
	locate(ctx context.Context, row query.Artifact) (weights string, err error)
	// removeOrphans removes the files that have no row, and that no submission is waiting for.
	removeOrphans(ctx context.Context) error
}

// Get returns the artifact, or ErrBusy, or ErrAbsent, also when its files were deleted by hand.
func (s *Store) Get(ctx context.Context, key Key) (Artifact, error) {
	a, err := s.stored(ctx, key)
	if !errors.Is(err, ErrAbsent) {
		return a, err
	}
	if busy, err := s.backend.busy(ctx, key); err != nil || busy {
		return a, cmp.Or(err, ErrBusy)
	}
	return a, ErrAbsent
}

func (s *Store) stored(ctx context.Context, key Key) (Artifact, error) {
	row, err := s.db.GetArtifact(ctx, string(key))
	if store.Absent(err) {
		return Artifact{}, ErrAbsent
	}
	if err != nil {
		return Artifact{}, err
	}
	weights, err := s.backend.locate(ctx, row)
	return Artifact{Key: key, Weights: weights, Bytes: row.Bytes}, err
}

// Record gives an artifact its row, once all of it is in place.
func (s *Store) Record(ctx context.Context, key Key, built checkpoint.Built) error {
	return s.db.Write(ctx, func(tx store.Tx) error {
		return tx.PutArtifact(ctx, query.PutArtifactParams{Key: string(key), Weights: built.Weights, Bytes: built.Bytes, Now: time.Now().UnixMilli()})
	})
}

// Touch marks an artifact as just used, and keeps any from being evicted until tx ends.
func Touch(ctx context.Context, tx store.Tx, key Key) error {
	return errors.Join(lock(ctx, tx), tx.TouchArtifact(ctx, query.TouchArtifactParams{Key: string(key), Now: time.Now().UnixMilli()}))
}

// lock lets a hold that is being written commit before the holds are counted.
func lock(ctx context.Context, tx store.Tx) error {
	_, err := tx.NextNumber(ctx, "artifacts")
	return err
}
