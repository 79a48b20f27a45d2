// Package store opens Gauntlet's database, SQLite or PostgreSQL, brings its
// schema up to date, and runs transactions on it. It holds no rules: the
// queries are in package query, and their callers decide what they mean.
package store

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store/query"
)

// DB is an open database. Its own queries are for reading; writes go through
// [DB.Write] or [DB.WriteGrouped].
type DB struct {
	*query.Queries
	reader, writer *sql.DB // one pool on PostgreSQL
	writes         *query.Queries
	group          group
	scrubber       scrubber
	commits        commits
	format         int64

	watchdog *connWatchdog   // on PostgreSQL
	config   *pgxpool.Config // likewise
}

// Open connects to a postgres:// URL or else opens the SQLite file at that
// path, and migrates the schema. A long migration reports its progress to log.
func Open(ctx context.Context, location string, log *slog.Logger) (*DB, error) {
	db, err := OpenAt(ctx, location, Format(), log)
	if err != nil {
		return nil, err
	}
	if err := db.prepare(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// OpenAt is [Open], but migrates no further than a format version. The queries may not fit that, so it is good only for copying into.
func OpenAt(ctx context.Context, location string, format int64, log *slog.Logger) (*DB, error) {
	open := openSQLite
	if IsPostgresURL(location) {
		open = openPostgres
	}
	db, err := open(ctx, location)
	if err != nil {
		return nil, err
	}
	db.format = format
	if err := db.Migrating(ctx, func() error { return db.migrate(ctx, format, log) }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// prepare compiles every query once for SQLite, where parsing costs more than running. pgx caches by itself.
func (db *DB) prepare(ctx context.Context) (err error) {
	if db.Postgres() {
		db.Queries, db.writes = query.New(db.reader), query.New(db.writer)
		return nil
	}
	if db.Queries, err = query.Prepare(ctx, db.reader); err == nil {
		db.writes, err = query.Prepare(ctx, db.writer)
	}
	return err
}

// IsPostgresURL reports whether location names a PostgreSQL database.
func IsPostgresURL(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

func sizePool(pool *sql.DB, conns int) {
	pool.SetMaxOpenConns(conns)
	pool.SetMaxIdleConns(conns)
}

// Postgres reports whether the database is PostgreSQL rather than SQLite.
func (db *DB) Postgres() bool { return db.reader == db.writer }

// Pool returns the connections that may write, for the job queue, which has tables of its own.
func (db *DB) Pool() *sql.DB { return db.writer }

// Ping reports whether the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.reader.PingContext(ctx) }

// Size returns the bytes that the database takes on disk. SQLite's write-ahead log counts; PostgreSQL's is its whole server's, and does not.
func (db *DB) Size(ctx context.Context) (bytes int64, err error) {
	if db.Postgres() {
		err = db.reader.QueryRowContext(ctx, "select pg_database_size(current_database())").Scan(&bytes)
		return bytes, err
	}
	var path string
	err = db.reader.QueryRowContext(ctx, "select file from pragma_database_list where name = 'main'").Scan(&path)
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if file, err := os.Stat(path + suffix); err == nil {
			bytes += file.Size()
		}
	}
	return bytes, err
}

// Close closes every connection.
func (db *DB) Close() error {
	if db.Postgres() {
		defer db.watchdog.close()
	}
	return errors.Join(db.reader.Close(), db.writer.Close())
}

// explain turns each database's word for a full disk into the fault for it.
func explain(err error) error {
	if sqlState(err) == "53100" {
		return fault.DiskFull.WithHint("free some space on PostgreSQL's disk, then try again").WithCause(err)
	}
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() {
		// SQLite calls only ENOSPC full. A quota or a limit on a file's size is an error in writing.
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE:
			return fault.DiskFull.WithCause(err)
		}
	}
	return err
}

// Absent reports whether err means that a query found no row.
func Absent(err error) bool { return errors.Is(err, sql.ErrNoRows) }
