package app

import (
	"context"
	"log/slog"
	"os"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
)

// refuseMoved keeps a folder whose arena is in PostgreSQL from being used without database.url.
func (f Folder) refuseMoved(url string) error {
	where := f.read(movedFile)
	if url != "" || where == "" {
		return nil
	}
	return fault.New(fault.Conflict, "arena_moved", "the arena of %s has moved to PostgreSQL, at %s", f, where).
		WithHint("set database.url (or GAUNTLET_DATABASE_URL) to that database; to return to SQLite, back it up and run `gauntlet restore --replace` without that setting")
}

// markMoved notes where the arena is, and deletes its SQLite files, which no later erasure would reach.
func (f Folder) markMoved(to *store.DB) error {
	if err := f.write(movedFile, to.Address()); err != nil {
		return err
	}
	for _, name := range databaseFiles {
		if err := f.remove(name); err != nil {
			return err
		}
	}
	return os.RemoveAll(f.path(stagingFolder))
}

// finishMove marks a folder that is served from PostgreSQL. A move that was cut short, or made by an
// earlier release, has left its SQLite file. Another arena's file is left alone, and can still be served.
func (f Folder) finishMove(ctx context.Context, db *store.DB, log *slog.Logger) error {
	if f.hasDatabase() {
		same, complete := db.IsCopyOf(ctx, f.path(databaseFile))
		if !same {
			return nil
		}
		if !complete {
			aside, err := f.setDatabaseAside()
			if err != nil {
				return err
			}
			log.Warn("the SQLite file was used after its move to PostgreSQL, and is now in a data folder of its own: export its later votes, and delete it", "folder", aside)
		}
	}
	return f.markMoved(db)
}
