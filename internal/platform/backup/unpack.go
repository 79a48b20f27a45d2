package backup

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/klauspost/compress/gzip"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
)

// Contents is what a backup holds.
type Contents struct {
	TakenAt       time.Time `json:"taken_at"`
	Format        int64     `json:"format_version"`
	Submissions   int64     `json:"submissions"`
	Votes         int64     `json:"votes"`
	Conversations int64     `json:"conversations"`
	Comparisons   int64     `json:"comparisons"`
}

var errNoBackup = fault.New(fault.Invalid, "not_a_backup", "this is not a backup of Gauntlet's").
	WithHint("give a file that `gauntlet backup` wrote, without unpacking it")

func errDamaged(finding any) error {
	return fault.New(fault.Invalid, "backup_damaged", "the backup is damaged or cut short (%v)", finding).
		WithHint("use another copy, or an earlier backup; nothing was changed")
}

// Unpack makes a backup into a new SQLite file in the current format, and checks all of it. If it fails, the file is of no use.
func Unpack(ctx context.Context, r io.Reader, path string) (c Contents, err error) {
	if c.TakenAt, err = inflate(interruptible{ctx, r}, path); err != nil {
		return c, cmp.Or(ctx.Err(), err)
	}
	switch c.Format, err = store.FormatOf(ctx, path); {
	case fault.Is(err, "database_unusable") || err == nil && c.Format == 0:
		return c, errNoBackup
	case err != nil:
		return c, err
	}
	if finding, err := store.CheckFile(ctx, path); err != nil {
		return c, cmp.Or(ctx.Err(), errDamaged(err))
	} else if finding != "" {
		return c, errDamaged(finding)
	}

	db, err := store.Open(ctx, path, slog.Default())
	if err != nil {
		return c, err
	}
	counts, err := db.CountContents(ctx)
	c.Submissions, c.Votes, c.Conversations, c.Comparisons = counts.Submissions, counts.Votes, counts.Conversations, counts.Comparisons
	return c, errors.Join(cmp.Or(err, audit(ctx, db)), db.Close())
}

func inflate(r io.Reader, path string) (takenAt time.Time, err error) {
	unpacker, err := gzip.NewReader(r)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return takenAt, errNoBackup
	} else if err != nil {
		return takenAt, explain(err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return takenAt, err
	}
	_, err = io.Copy(file, unpacker)
	return unpacker.ModTime.UTC(), explain(cmp.Or(err, file.Sync(), file.Close()))
}

// explain blames the backup for any error that is not a disk's.
func explain(err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk || err == nil {
		return err
	}
	return errDamaged(err)
}

// audit counts the votes again, and compares the sums that ratings and the leaderboard are read from.
func audit(ctx context.Context, db *store.DB) error {
	for _, sums := range []struct {
		of    string
		wrong func(context.Context) (int64, error)
	}{
		{"pairs of submissions", db.WrongTallies}, {"voters", db.WrongVoterTallies}, {"submissions", db.WrongStandings},
	} {
		if n, err := sums.wrong(ctx); err != nil {
			return err
		} else if n > 0 {
			return fault.New(fault.Invalid, "backup_inconsistent", "the backup's tallies disagree with its votes, for %d of its %s", n, sums.of).
				WithHint("use an earlier backup; or, to serve this one as it is, gunzip it to gauntlet.db in an empty data folder")
		}
	}
	return nil
}
