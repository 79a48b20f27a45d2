package store

import (
	"context"
	"database/sql/driver"
	"errors"

	"gauntlet/internal/fault"
)

// serverLock is the number of Gauntlet's advisory lock: "gauntlet" in ASCII.
const serverLock = 0x6761756e746c6574

// Claim makes this the only server on a PostgreSQL database until release is
// called or the process dies. A SQLite file is guarded by its folder's lock.
func (db *DB) Claim(ctx context.Context) (release func() error, err error) {
	if !db.Postgres() {
		return func() error { return nil }, nil
	}
	conn, err := db.writer.Conn(ctx)
	if err != nil {
		return nil, err
	}
	var claimed bool
	err = conn.QueryRowContext(ctx, "select pg_try_advisory_lock($1)", int64(serverLock)).Scan(&claimed)
	if err == nil && !claimed {
		err = fault.New(fault.Conflict, "database_in_use", "another Gauntlet server is using this database").
			WithHint("stop it, or give this one a database of its own")
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	// The lock ends with its connection, which ErrBadConn keeps out of the pool.
	return func() error {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		return nil
	}, nil
}
