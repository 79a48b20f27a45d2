package store

import (
	"context"
	"database/sql"
	"fmt"

	"gauntlet/internal/platform/store/query"
)

// Tx is a transaction that may write.
type Tx struct {
	*query.Queries
	SQL      *sql.Tx
	postgres bool
}

// Write runs fn in a transaction, and commits it unless fn fails. On SQLite all
// other writers wait meanwhile, so fn must make no network call. If PostgreSQL
// ends the transaction because of a deadlock or one of sessionLimits, fn is run again.
func (db *DB) Write(ctx context.Context, fn func(Tx) error) error {
	db.commits.begun.Add(1)
	defer db.commits.ended.Add(1)
	return db.transact(ctx, fn)
}

// transact is [DB.Write], unknown to any [Memo].
func (db *DB) transact(ctx context.Context, fn func(Tx) error) error {
	const deadlockDetected, idleTooLong, lockTimedOut = "40P01", "25P03", "55P03"
	for tries := 3; ; {
		err := db.writeOnce(ctx, fn)
		switch sqlState(err) {
		case lockTimedOut: // it waits for as long as ctx does
		case deadlockDetected, idleTooLong:
			if tries--; tries == 0 {
				return err
			}
		default:
			return err
		}
	}
}

func (db *DB) writeOnce(ctx context.Context, fn func(Tx) error) error {
	tx, err := db.writer.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", explain(err))
	}
	defer func() { _ = tx.Rollback() }()
	write := Tx{Queries: db.writes.WithTx(tx), SQL: tx, postgres: db.Postgres()}
	if err := fenceOf(ctx).check(ctx, write); err != nil {
		return explain(err)
	}
	if err := fn(write); err != nil {
		return explain(err)
	}
	return explain(tx.Commit())
}

// Snapshot runs fn on the database as it stands at one moment. It keeps no writer waiting.
func (db *DB) Snapshot(ctx context.Context, fn func(*query.Queries) error) error {
	return db.snapshot(ctx, func(tx *sql.Tx) error { return fn(db.WithTx(tx)) })
}

func (db *DB) snapshot(ctx context.Context, fn func(*sql.Tx) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if db.Postgres() {
		options.Isolation = sql.LevelRepeatableRead
	}
	tx, err := db.reader.BeginTx(ctx, options)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	defer func() { _ = tx.Rollback() }()
	if db.Postgres() {
		if _, err := tx.ExecContext(ctx, noTimeouts); err != nil {
			return err
		}
	}
	return fn(tx)
}
