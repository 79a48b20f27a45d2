package job

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivertype"

	"gauntlet/internal/platform/store"
)

// Move is [store.DB.CopyFrom] with the jobs that are unfinished, each due at once.
// One that was running is charged no attempt.
func Move(ctx context.Context, sqlitePath string, to *store.DB) ([]store.Table, error) {
	if err := migrate(ctx, to); err != nil {
		return nil, err
	}
	return to.CopyFrom(ctx, sqlitePath, func(from *sql.Tx, to pgx.Tx) (store.Table, error) {
		copied, err := copyJobs(ctx, riversqlite.New(nil), from, riverpgxv5.New(nil), to)
		return store.Table{Name: "river_job", Rows: copied}, err
	})
}

// Dump is [store.Dump] with the jobs, which come from PostgreSQL as [Move] takes them there.
func Dump(ctx context.Context, location, sqlitePath string) error {
	return store.Dump(ctx, location, sqlitePath, migrate, func(from, to *sql.Tx) error {
		_, err := copyJobs(ctx, riverdatabasesql.New(nil), from, riversqlite.New(nil), to)
		return err
	})
}

func copyJobs[Tx any](ctx context.Context, source riverdriver.Driver[*sql.Tx], from *sql.Tx, target riverdriver.Driver[Tx], to Tx) (int64, error) {
	reader, err := river.NewClient(source, &river.Config{})
	if err != nil {
		return 0, err
	}
	writer, err := river.NewClient(target, &river.Config{})
	if err != nil {
		return 0, err
	}
	rows, err := listTx(ctx, reader, from, unfinished())
	if err != nil {
		return 0, err
	}
	var copied int64
	for _, row := range rows {
		if row.Kind == (rescueJob{}).Kind() { // its ids mean nothing there
			continue
		}
		if _, err := writer.InsertManyTx(ctx, to, []river.InsertManyParams{copyOf(row)}); err != nil {
			return 0, err
		}
		copied++
	}
	return copied, nil
}

// copyOf returns a job like row that is due at once.
func copyOf(row *rivertype.JobRow) river.InsertManyParams {
	return river.InsertManyParams{
		Args:       rawArgs{row.EncodedArgs, row.Kind},
		InsertOpts: &river.InsertOpts{Queue: row.Queue, MaxAttempts: maxAttempts, Metadata: []byte(store.Encode(historyOf(row)))},
	}
}

// rawArgs are the arguments of a job of any kind.
type rawArgs struct {
	json.RawMessage
	kind string
}

func (a rawArgs) Kind() string { return a.kind }
