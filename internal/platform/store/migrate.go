package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/pressly/goose/v3"

	"gauntlet/internal/platform/fault"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Format returns the format version that this build writes: the number of its last migration.
func Format() int64 {
	files, _ := migrations.ReadDir("migrations") // they are in the binary
	return int64(len(files))
}

func errTooNew(format int64) error {
	return fault.New(fault.Blocked, "database_too_new", "the database has format version %d, and this Gauntlet knows versions up to %d", format, Format()).
		WithHint("upgrade Gauntlet; the database was not changed")
}

// migrate applies the migrations that the database lacks, up to a format version, each in one transaction.
func (db *DB) migrate(ctx context.Context, format int64, log *slog.Logger) error {
	dialect := goose.DialectSQLite3
	if db.Postgres() {
		dialect = goose.DialectPostgres
	}
	files, _ := migrations.ReadDir("migrations")
	var all []*goose.Migration
	for i, file := range files {
		all = append(all, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			return db.apply(ctx, tx, file.Name(), log.With("format", i+1))
		}}, nil))
	}
	provider, err := goose.NewProvider(dialect, db.writer, nil, goose.WithTableName("format_versions"), goose.WithGoMigrations(all...))
	if err != nil {
		return err
	}
	stored, err := provider.GetDBVersion(ctx)
	if err != nil {
		return fmt.Errorf("read the database's format version: %w", explain(err))
	}
	if stored > Format() {
		return errTooNew(stored)
	}
	if _, err := provider.UpTo(ctx, format); err != nil {
		return fmt.Errorf("migrate the database: %w", explain(err))
	}
	return nil
}

// lockTables keeps replicas that still run from writing a row that a migration has already copied.
// It may deadlock with them, and then lets go of what it has and tries again.
const lockTables = noTimeouts + `; do $$ begin loop begin
	execute (select 'lock table ' || string_agg(quote_ident(tablename), ', ') from pg_tables
		where schemaname = current_schema() and tablename not like 'river%' and pg_has_role(tableowner, 'usage'));
	exit;
exception when deadlock_detected then null; end; end loop; end $$`

// apply runs a migration's statements, which end at the end of a line, and reports on one that takes long.
func (db *DB) apply(ctx context.Context, tx *sql.Tx, file string, log *slog.Logger) error {
	text, _ := migrations.ReadFile("migrations/" + file)
	steps := strings.Split(strings.TrimSpace(string(text)), ";\n")
	if db.Postgres() {
		steps = slices.Insert(steps, 0, lockTables)
	}
	began, report := time.Now(), time.NewTicker(5*time.Second)
	defer report.Stop()
	for i, step := range steps {
		log.Debug("a step of the upgrade begins", "step", i+1, "of", len(steps))
		done := make(chan error)
		go func() {
			_, err := tx.ExecContext(ctx, step)
			done <- err
		}()
		for running := true; running; {
			select {
			case <-report.C:
				log.Info("upgrading the database", "step", i+1, "of", len(steps), "elapsed", time.Since(began).Round(time.Second))
			case err := <-done:
				if running = false; err != nil {
					return err
				}
			}
		}
	}
	return nil
}
