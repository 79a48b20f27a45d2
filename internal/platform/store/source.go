package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
)

// A source is a database as it stands at one moment. It is only read, and so is never migrated.
type source struct {
	*sql.Tx
	format  int64 // zero if it has none of Gauntlet's tables
	foreign bool  // it has only others
}

// read calls fn with the database at location, unless its format is newer than this build's. It keeps no writer waiting.
func read(ctx context.Context, location string, fn func(source) error) error {
	if IsPostgresURL(location) {
		return readPostgres(ctx, location, fn)
	}
	file, err := sql.Open("sqlite", readOnlyDSN(location))
	if err != nil {
		return err
	}
	defer file.Close()
	tx, err := file.BeginTx(ctx, nil)
	if err != nil {
		return unusable(location, err)
	}
	defer func() { _ = tx.Rollback() }()
	s := source{Tx: tx}
	if err := s.identify(ctx, "select name from sqlite_schema where type = 'table'"); err != nil {
		return unusable(location, err)
	}
	return s.give(fn)
}

func readPostgres(ctx context.Context, location string, fn func(source) error) error {
	db, err := openPostgres(ctx, location)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.snapshot(ctx, func(tx *sql.Tx) error {
		s := source{Tx: tx}
		if err := s.identify(ctx, "select tablename as name from pg_tables where schemaname = any (current_schemas(false))"); err != nil {
			return err
		}
		return s.give(fn)
	})
}

// identify learns the format, given the query that lists the tables.
func (s *source) identify(ctx context.Context, tables string) error {
	var all, ours int
	err := s.QueryRowContext(ctx, "select count(*), count(*) filter (where name = 'format_versions') from ("+tables+") as t").Scan(&all, &ours)
	if err != nil || ours == 0 {
		s.foreign = all > 0
		return err
	}
	return s.QueryRowContext(ctx, "select coalesce(max(version_id), 0) from format_versions").Scan(&s.format)
}

func (s source) give(fn func(source) error) error {
	if s.format > Format() {
		return errTooNew(s.format)
	}
	return fn(s)
}

// FormatOf returns the format version of the database at location, which it leaves as it is, or zero if no arena is there.
func FormatOf(ctx context.Context, location string) (format int64, err error) {
	if _, err := os.Stat(location); !IsPostgresURL(location) && errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	err = read(ctx, location, func(s source) error {
		format = s.format
		return nil
	})
	return format, err
}
