package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"gauntlet/internal/platform/fault"
)

// ErrUnreachable is the fault for any use of PostgreSQL while it is down or silent.
var ErrUnreachable = fault.New(fault.Unavailable, "database_unreachable", "the database does not answer").
	WithHint("try again shortly")

// sessionLimits keep a paused replica from holding the others up for as long as its membership lasts.
// Its transactions that wait for a lock give up first, or each would inherit it in turn.
const sessionLimits = "set lock_timeout = '2s'; set idle_in_transaction_session_timeout = '3s'"

// readCommitted overrides any default of the server's. A transaction that has waited for a [Lock] must see what its last holder wrote.
const readCommitted = "set default_transaction_isolation = 'read committed'"

func openPostgres(ctx context.Context, location string) (*DB, error) {
	config, err := pgxpool.ParseConfig(location)
	if err != nil { // its text may quote the password
		return nil, fault.New(fault.Invalid, "invalid_database_url", "the PostgreSQL URL is malformed, or names a file that cannot be read").
			WithHint("write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with the password percent-encoded")
	}
	watchdog := startWatchdog(&config.ConnConfig.Config)
	pool := sql.OpenDB(connector{watchdog: watchdog, Connector: stdlib.GetConnector(*config.ConnConfig,
		stdlib.OptionAfterConnect(func(ctx context.Context, c *pgx.Conn) error {
			_, err := c.Exec(ctx, sessionLimits+"; "+readCommitted)
			return err
		}))})
	sizePool(pool, 16)
	db := &DB{reader: pool, writer: pool, watchdog: watchdog, config: config}
	if err := pool.PingContext(ctx); err != nil {
		_ = db.Close()
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		// pgx leaves the password out of its errors.
		return nil, fault.New(fault.Unavailable, ErrUnreachable.Code, "cannot connect to PostgreSQL (%v)", err).
			WithHint("check database.url and that the server runs")
	}
	return db, nil
}

// Address says where the PostgreSQL database is, without the user, the password or any option.
func (db *DB) Address() string {
	c := db.config.ConnConfig
	return fmt.Sprintf("%s:%d/%s", c.Host, c.Port, cmp.Or(c.Database, c.User))
}

// NewListenerPool returns connections to PostgreSQL that can listen for notifications.
func (db *DB) NewListenerPool(ctx context.Context) (*pgxpool.Pool, error) {
	return pgxpool.NewWithConfig(ctx, db.config.Copy())
}

// sqlState returns PostgreSQL's code for an error, or "".
func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// connector and the types below it are pgx's driver, but a lost connection is [ErrUnreachable].
// Reads have no other path in common.
type connector struct {
	driver.Connector
	watchdog *connWatchdog
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	dialing, done := c.watchdog.whileUp(ctx)
	defer done()
	opened, err := c.Connector.Connect(dialing)
	if ctx.Err() == nil && err != nil {
		if dialing.Err() != nil {
			err = errSilent
		}
		return nil, ErrUnreachable.WithCause(err)
	}
	pgxConn, _ := opened.(*stdlib.Conn)
	return conn{pgxConn}, err
}

type conn struct{ *stdlib.Conn }

// explain relies on pgx, which closes a connection after a network error or a fatal one, such as a shutdown's.
func (c conn) explain(ctx context.Context, err error) error {
	const readOnly = "25006" // the server has become a standby, and a new connection may find its successor
	if sqlState(err) == readOnly {
		_ = c.Close()
	}
	if errors.Is(err, driver.ErrBadConn) && ctx.Err() != nil { // pgx says so of a query that was cancelled before it was sent
		return ctx.Err()
	}
	if err != nil && ctx.Err() == nil && c.Conn.Conn().IsClosed() {
		return ErrUnreachable.WithCause(err)
	}
	return err
}

// IsValid keeps a closed connection out of the pool. A full pool hands what is returned to whoever waits, who has only three tries.
func (c conn) IsValid() bool { return !c.Conn.Conn().IsClosed() }

func (c conn) Ping(ctx context.Context) error { return c.explain(ctx, c.Conn.Ping(ctx)) }

func (c conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.Conn.ExecContext(ctx, query, args)
	return result, c.explain(ctx, err)
}

func (c conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	result, err := c.Conn.QueryContext(ctx, query, args)
	return rows{result, func(err error) error { return c.explain(ctx, err) }}, c.explain(ctx, err)
}

func (c conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begun, err := c.Conn.BeginTx(ctx, options)
	return transaction{begun, func(err error) error { return c.explain(ctx, err) }}, c.explain(ctx, err)
}

type rows struct {
	driver.Rows
	explain func(error) error
}

func (r rows) Next(values []driver.Value) error { return r.explain(r.Rows.Next(values)) }
func (r rows) Close() error                     { return r.explain(r.Rows.Close()) }

type transaction struct {
	driver.Tx
	explain func(error) error
}

func (t transaction) Commit() error { return t.explain(t.Tx.Commit()) }
