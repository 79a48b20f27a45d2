package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"gauntlet/internal/platform/fault"
)

// A Table is what is copied of one table.
type Table struct {
	Name string
	Rows int64 // how many were copied
}

// CopyFrom fills an empty PostgreSQL database from the SQLite file at path, which it only
// reads, in one transaction and flat memory. It copies every table but the job queue's, which are copyJobs' to fill.
func (db *DB) CopyFrom(ctx context.Context, path string, copyJobs func(from *sql.Tx, to pgx.Tx) (Table, error)) (tables []Table, err error) {
	target, err := pgx.ConnectConfig(ctx, db.config.ConnConfig)
	if err != nil {
		return nil, err
	}
	defer target.Close(ctx)
	err = read(ctx, path, func(from source) error {
		if from.format != db.format {
			return fault.New(fault.Blocked, "database_format_differs", "%s has format version %d, and this Gauntlet writes version %d", path, from.format, db.format).
				WithHint("serve it once with this Gauntlet, and then move it")
		}
		if tables, err = listTables(ctx, from.Tx); err != nil {
			return err
		}
		return pgx.BeginFunc(ctx, target, func(tx pgx.Tx) error {
			for _, t := range tables {
				if err := t.claim(ctx, tx); err != nil {
					return err
				}
			}
			err := from.copy(ctx, tables, func(table string, columns []string, rows pgx.CopyFromSource) (int64, error) {
				return tx.CopyFrom(ctx, pgx.Identifier{table}, columns, rows)
			})
			if err != nil {
				return err
			}
			jobs, err := copyJobs(from.Tx, tx)
			tables = append(tables, jobs)
			return err
		})
	})
	return tables, err
}

// IsCopyOf reports whether db is the same arena as the SQLite file at path, and whether it has
// the file's latest submission, vote and character. A file that cannot be read is neither.
func (db *DB) IsCopyOf(ctx context.Context, path string) (same, complete bool) {
	err := read(ctx, path, func(file source) error {
		// has looks for the first of some rows, by id and stamp. It gives ifNone if the file has no such row.
		has := func(table, stamp, which string, ifNone bool) bool {
			var id, value any
			inFile := table
			if file.format == 1 {
				inFile = strings.NewReplacer("entries", "submissions", "votes", "battles").Replace(table)
			}
			err := file.QueryRowContext(ctx, fmt.Sprintf("select id, %s from %s %s limit 1", stamp, inFile, which)).Scan(&id, &value)
			if err != nil {
				return Absent(err) && ifNone
			}
			return db.reader.QueryRowContext(ctx, fmt.Sprintf("select id from %s where id = $1 and %s = $2", table, stamp), id, value).Scan(&id) == nil
		}
		same = has("entries", "created_at", "order by rowid", false)
		complete = same && has("entries", "created_at", "order by rowid desc", true) &&
			has("votes", "voted_at", "where winner <> '' order by rowid desc", true) && has("characters", "owner", "order by rowid desc", true)
		return nil
	})
	return same && err == nil, complete
}

// listTables returns SQLite's in the order that they were made in, so each follows those that it refers to.
func listTables(ctx context.Context, file *sql.Tx) (tables []Table, err error) {
	names, err := file.QueryContext(ctx, `
		select name from sqlite_schema
		where type = 'table' and name not glob 'sqlite_*' and name not glob 'river_*' and name <> 'format_versions'
		order by rowid`)
	if err != nil {
		return nil, err
	}
	defer names.Close()
	for names.Next() {
		var name string
		if err := names.Scan(&name); err != nil {
			return nil, err
		}
		tables = append(tables, Table{Name: name})
	}
	return tables, names.Err()
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }

// claim checks that the target table is empty, and keeps other writers out of it.
func (t Table) claim(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, "lock table "+quoted(t.Name)+" in share row exclusive mode"); err != nil {
		return err
	}
	var used bool
	if err := tx.QueryRow(ctx, "select exists (select from "+quoted(t.Name)+")").Scan(&used); err != nil || !used {
		return err
	}
	return fault.New(fault.Conflict, "database_not_empty", "the PostgreSQL database already has data, in the table %s", t.Name).
		WithHint("create an empty database, and fill it before any server uses it")
}

// A sink adds rows to a table, and returns how many there were.
type sink func(table string, columns []string, rows pgx.CopyFromSource) (int64, error)

func (s source) copy(ctx context.Context, tables []Table, to sink) (err error) {
	for i, t := range tables {
		if tables[i].Rows, err = s.copyTable(ctx, t, to); err != nil {
			return fmt.Errorf("copy the table %s: %w", t.Name, err)
		}
	}
	return nil
}

func (s source) copyTable(ctx context.Context, t Table, to sink) (int64, error) {
	var want int64
	if err := s.QueryRowContext(ctx, "select count(*) from "+quoted(t.Name)).Scan(&want); err != nil {
		return 0, err
	}
	rows, err := s.QueryContext(ctx, "select * from "+quoted(t.Name)) //nolint:sqlclosecheck // The closure below hides the deferred Close from it.
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	types, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	values, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range into {
		into[i] = &values[i]
	}
	copied, err := to(t.Name, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(into...)
		for i, c := range types {
			values[i] = portable(values[i], c)
		}
		return values, err
	}))
	if err == nil && copied != want {
		err = fmt.Errorf("it has %d rows, and %d arrived", want, copied)
	}
	return copied, err
}

// portable makes booleans of SQLite's numbers, and replaces the bytes that PostgreSQL's text cannot hold.
func portable(value any, column *sql.ColumnType) any {
	switch v := value.(type) {
	case int64:
		if column.DatabaseTypeName() == "BOOLEAN" {
			return v != 0
		}
	case string:
		return strings.ReplaceAll(strings.ToValidUTF8(v, "\uFFFD"), "\x00", "\uFFFD")
	}
	return value
}
