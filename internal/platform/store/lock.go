package store

import "context"

// A Lock is held by one transaction at a time, across all replicas.
type Lock int32

// The locks.
const (
	// Groups is held by each grouped commit. Any other transaction must take it before it changes
	// several of the rows that grouped writes change, or the two could deadlock.
	Groups Lock = iota + 1
	// Replicas is held while a replica joins or is removed.
	Replicas
	migrating
	// Characters is held while an owner's characters are counted and one is added.
	Characters
)

const (
	takeLock = "select pg_advisory_xact_lock(1734440302, $1)" // the first key is "gaun" in ASCII
	// noTimeouts lifts sessionLimits for one transaction.
	noTimeouts = "set local lock_timeout = 0; set local idle_in_transaction_session_timeout = 0"
)

// Lock waits for l, and holds it until tx ends. SQLite's one writer needs none.
func (tx Tx) Lock(ctx context.Context, l Lock) error {
	if !tx.postgres {
		return nil
	}
	_, err := tx.SQL.ExecContext(ctx, takeLock, int32(l))
	return err
}

// Migrating runs fn while no other replica changes the schema.
func (db *DB) Migrating(ctx context.Context, fn func() error) error {
	if !db.Postgres() {
		return fn()
	}
	tx, err := db.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, noTimeouts); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, takeLock, int32(migrating)); err != nil {
		return err
	}
	return fn()
}
