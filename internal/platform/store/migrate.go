package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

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

// migrate applies the migrations that the database lacks, up to a format version.
func (db *DB) migrate(ctx context.Context, format int64) error {
	dialect := goose.DialectSQLite3
	if db.Postgres() {
		dialect = goose.DialectPostgres
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db.writer, files, goose.WithTableName("format_versions"))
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
