package job

import (
	"context"

	"gauntlet/internal/platform/store"
)

// Move is [store.DB.CopyFrom] with the jobs that are unfinished, each due at once.
// One that was running is charged no attempt.
func Move(ctx context.Context, sqlitePath string, to *store.DB) ([]store.Table, error) {
	if err := migrate(ctx, to); err != nil {
		return nil, err
	}
	return to.CopyFrom(ctx, sqlitePath, unfinished("json(args)"))
}

// Dump is [store.Dump] with the jobs, which come from PostgreSQL as [Move] takes them there.
func Dump(ctx context.Context, location, sqlitePath string) error {
	return store.Dump(ctx, location, sqlitePath, migrate, unfinished("cast(args as text)"))
}

func unfinished(argsAsText string) store.Table {
	return store.Table{Name: "river_job", Select: `
		select kind, ` + argsAsText + ` as args, queue, priority, max_attempts, attempt - cast(state = 'running' as integer) as attempt
		from river_job where finalized_at is null order by id`}
}
