package app

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/platform/backup"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
)

// Backup writes a backup of the arena that the settings name, whether or not it is being served. See [backup.Write].
func Backup(ctx context.Context, s settings.Settings, w io.Writer, scratch string) error {
	folder, err := folderOf(s)
	if err != nil {
		return err
	}
	if err := folder.needArena(ctx, s.Database.URL); fault.Is(err, fault.DiskFull.Code) {
		return fault.New(fault.Blocked, "data_folder_unusable", "the disk of %s is full, and even reading a stopped arena takes 32 kB there", folder).WithHint("free that much")
	} else if err != nil {
		return err
	}
	return backup.Write(ctx, w, folder.database(s.Database.URL), scratch)
}

// Restored is the outcome of [Restore].
type Restored struct {
	backup.Contents
	Replaced Folder `json:"replaced,omitempty"` // where the arena that was there has gone
}

// Restore checks a backup, and only then makes it the arena that the settings name. It replaces
// an arena on SQLite if told to, and one on PostgreSQL never.
func Restore(ctx context.Context, s settings.Settings, r io.Reader, replace bool) (done Restored, err error) {
	folder, err := folderOf(s)
	if err != nil {
		return done, err
	}
	unlock, err := folder.lockStopped()
	if err != nil {
		return done, err
	}
	defer func() { _ = unlock() }()
	if err := folder.refuseMoved(s.Database.URL); err != nil && !replace {
		return done, err
	}
	if s.Database.URL == "" && folder.hasDatabase() && !replace {
		return done, fault.New(fault.Conflict, "database_not_empty", "%s holds an arena already", folder).
			WithHint("choose an empty folder with --data, or add --replace, which sets that arena aside")
	}

	staging := Folder(folder.path(stagingFolder))
	if err := cmp.Or(os.RemoveAll(string(staging)), os.Mkdir(string(staging), 0o700)); err != nil {
		return done, err
	}
	defer os.RemoveAll(string(staging))
	if done.Contents, err = backup.Unpack(ctx, r, staging.path(databaseFile)); err != nil {
		return done, err
	}
	if s.Database.URL != "" {
		_, err = moveTo(ctx, staging, s.Database.URL)
		return done, err
	}
	if err := store.KeepWithdrawn(ctx, staging.path(databaseFile), folder.path(databaseFile)); err != nil {
		return done, err
	}
	done.Replaced, err = folder.adoptDatabase(staging)
	return done, err
}

// CheckBackup makes the checks of [Restore] on a copy in the folder for temporary files.
func CheckBackup(ctx context.Context, r io.Reader) (backup.Contents, error) {
	scratch, err := os.MkdirTemp("", "gauntlet-check-")
	if err != nil {
		return backup.Contents{}, err
	}
	defer os.RemoveAll(scratch)
	return backup.Unpack(ctx, r, filepath.Join(scratch, databaseFile))
}

// Move takes the arena from the data folder to the PostgreSQL database that the settings name.
func Move(ctx context.Context, s settings.Settings) ([]store.Table, error) {
	if !store.IsPostgresURL(s.Database.URL) {
		return nil, fault.New(fault.Invalid, "invalid_database_url", "there is no PostgreSQL URL to move to").
			WithHint("give one that starts with postgres://, or set database.url")
	}
	folder, err := folderOf(s)
	if err != nil {
		return nil, err
	}
	if err := folder.needArena(ctx, ""); err != nil {
		return nil, err
	}
	unlock, err := folder.lockStopped()
	if err != nil {
		return nil, err
	}
	defer func() { _ = unlock() }()
	return moveTo(ctx, folder, s.Database.URL)
}

// moveTo deletes the folder's database once all of it has arrived.
func moveTo(ctx context.Context, from Folder, url string) ([]store.Table, error) {
	// Opening would upgrade an older arena, under its servers, only for the copy to refuse it.
	if format, err := store.FormatOf(ctx, url); err != nil {
		return nil, err
	} else if format != 0 && format != store.Format() {
		return nil, fault.New(fault.Conflict, "database_not_empty", "the PostgreSQL database holds an arena already").WithHint("create an empty one")
	}
	target, err := store.Open(ctx, url, slog.Default())
	if err != nil {
		return nil, err
	}
	defer target.Close()
	tables, err := job.Move(ctx, from.path(databaseFile), target)
	if err != nil {
		return nil, err
	}
	return tables, from.markMoved(target)
}

func (f Folder) needArena(ctx context.Context, url string) error {
	if err := f.refuseMoved(url); err != nil {
		return err
	}
	if format, err := store.FormatOf(ctx, f.database(url)); err != nil || format > 0 {
		return err
	}
	if url != "" {
		return fault.New(fault.NotFound, "no_arena", "there is no arena in the PostgreSQL database").WithHint("check database.url")
	}
	return fault.New(fault.NotFound, "no_arena", "there is no arena in %s", f).WithHint("name its data folder with --data, or its settings with --config")
}
