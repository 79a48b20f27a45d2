package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5"
)

// dropTransient leaves out of a dump what must not outlive its moment.
const dropTransient = "delete from hub_tokens; delete from sessions; delete from sign_in_links; delete from replicas"

// Dump writes the arena at location, as it stands at one moment and in the format that it has, to a new SQLite file.
// It keeps no writer waiting. If it fails, the file is of no use.
//
// The job queue's tables differ between the databases. From PostgreSQL, migrateJobs makes them, and copyJobs fills them.
func Dump(ctx context.Context, location, path string, migrateJobs func(context.Context, *DB) error, copyJobs func(from, to *sql.Tx) error) error {
	if !IsPostgresURL(location) {
		return explain(vacuum(ctx, location, path))
	}
	return explain(read(ctx, location, func(from source) error {
		schema, err := OpenAt(ctx, path, from.format, slog.Default())
		if err != nil {
			return err
		}
		if err := errors.Join(migrateJobs(ctx, schema), schema.Close()); err != nil {
			return err
		}
		return finish(ctx, path, func(tx *sql.Tx) error {
			tables, err := listTables(ctx, tx)
			if err != nil {
				return err
			}
			if err := from.copy(ctx, tables, inserter(ctx, tx)); err != nil {
				return err
			}
			return copyJobs(from.Tx, tx)
		})
	}))
}

func vacuum(ctx context.Context, from, to string) error {
	file, err := sql.Open("sqlite", readOnlyDSN(from))
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.ExecContext(ctx, "vacuum into ?", to); err != nil {
		return err
	}
	return finish(ctx, to, func(*sql.Tx) error { return nil })
}

// finish runs fill on a dump, and drops what is transient. Nothing else reads the file yet, so it needs no journal.
func finish(ctx context.Context, path string, fill func(*sql.Tx) error) error {
	file, err := sql.Open("sqlite", sqliteDSN(path)+"&_pragma=journal_mode(off)&_pragma=synchronous(off)&_pragma=secure_delete(1)&_pragma=cache_size(-65536)")
	if err != nil {
		return err
	}
	defer file.Close()
	tx, err := file.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := fill(tx); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, dropTransient); err != nil {
		return err
	}
	return tx.Commit()
}

// withdrawals are what a restore must not undo. Each is read from one database as JSON, and written to another.
var withdrawals = []struct{ read, write string }{
	{
		"select json_group_array(hash) from keys where revoked",
		"update keys set revoked = true where hash in (select value from json_each(?))",
	},
	{
		"select json_group_array(hash) from invitations where revoked",
		"update invitations set revoked = true where hash in (select value from json_each(?))",
	},
	{
		"select json_group_array(json_array(id, arena, pseudonym, comparison_voter)) from forgettings",
		"insert or ignore into forgettings select value ->> 0, value ->> 1, value ->> 2, value ->> 3, true from json_each(?)",
	},
}

// KeepWithdrawn gives the unpacked backup at path the revoked keys and invitations, and the forgotten voters,
// of the SQLite file that it will replace. That file may be past reading, and then gives what it can.
func KeepWithdrawn(ctx context.Context, path, replaced string) error {
	file, err := sql.Open("sqlite", sqliteDSN(path))
	if err != nil {
		return err
	}
	for _, w := range withdrawals {
		var rows string
		_ = read(ctx, replaced, func(s source) error { return s.QueryRowContext(ctx, w.read).Scan(&rows) })
		if _, err = file.ExecContext(ctx, w.write, cmp.Or(rows, "[]")); err != nil {
			break
		}
	}
	return errors.Join(explain(err), file.Close())
}

func inserter(ctx context.Context, tx *sql.Tx) sink {
	return func(table string, columns []string, rows pgx.CopyFromSource) (added int64, err error) {
		names := make([]string, len(columns))
		for i, c := range columns {
			names[i] = quoted(c)
		}
		insert, err := tx.PrepareContext(ctx, fmt.Sprintf("insert into %s (%s) values (?%s)", quoted(table), strings.Join(names, ", "), strings.Repeat(", ?", len(columns)-1)))
		if err != nil {
			return 0, err
		}
		defer insert.Close()
		// Reading the rows notices ctx, and the driver would start a goroutine for each insert to notice it too.
		for uncancelled := context.WithoutCancel(ctx); rows.Next(); added++ {
			values, _ := rows.Values() // Err reports what it would
			if _, err := insert.ExecContext(uncancelled, values...); err != nil {
				return added, err
			}
		}
		return added, rows.Err()
	}
}

// CheckFile returns the first fault that SQLite finds in the structure of the arena at path, or "".
func CheckFile(ctx context.Context, path string) (problem string, err error) {
	const problems = `
		select integrity_check from pragma_integrity_check where integrity_check <> 'ok'
		union all
		select 'a row of ' || "table" || ' refers to one that ' || parent || ' lacks' from pragma_foreign_key_check`
	err = read(ctx, path, func(s source) error { return s.QueryRowContext(ctx, problems).Scan(&problem) })
	if Absent(err) {
		return "", nil
	}
	return problem, err
}
