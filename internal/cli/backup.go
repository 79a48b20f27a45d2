package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/platform/backup"
	"gauntlet/internal/platform/fault"
)

// backedUp is what --json prints of a backup.
type backedUp struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
}

func (c *cli) backupCommand() *cobra.Command {
	return c.configured(&cobra.Command{
		Use:   "backup FILE",
		Short: "Write the whole arena to a new file, while it is served",
		Long: "Run it with the server's settings and data folder. Weights and settings are not backed up.\n" +
			"The file appears whole or not at all, and never replaces another. A FILE of - is standard output.",
		Example: "  gauntlet backup arena-$(date +%F).db.gz",
	}, c.backup)
}

func (c *cli) backup(ctx context.Context, s settings.Settings, args []string) error {
	path := args[0]
	if path == "-" {
		if isTerminal(c.stdout) {
			return errors.New("a backup is not for a terminal: name a file, or redirect standard output")
		}
		return lackingRoom(app.Backup(ctx, s, private(c.stdout), os.TempDir()), os.TempDir())
	}
	if err := needNew(path); err != nil {
		return err
	}
	folder := filepath.Dir(path)
	if err := writeWhole(path, putNew, func(w io.Writer) error { return app.Backup(ctx, s, w, folder) }); err != nil {
		return lackingRoom(err, folder)
	}
	written, err := os.Stat(path)
	if err != nil {
		return err
	}
	return c.print(backedUp{path, written.Size()}, func(w io.Writer) {
		fmt.Fprintf(w, "Wrote %s (%s)\n", path, humanize.Bytes(uint64(written.Size())))
	})
}

// lackingRoom names the folder that was full, since it is not the server's.
func lackingRoom(err error, folder string) error {
	if fault.Is(err, fault.DiskFull.Code) {
		return fmt.Errorf("there is no room in %s: it needs space for a copy of the database, and for its backup", folder)
	}
	return err
}

func (c *cli) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Check a backup, and make it the arena",
		Long: "Stop the server first. The checksum, format, structure and vote counts are checked before anything changes.\n" +
			"It restores to the data folder, or to the empty database in database.url. A FILE of - is standard input.",
		Example: "  gauntlet restore --check arena.db.gz\n  gauntlet restore arena.db.gz --data /srv/gauntlet",
	}
	check := cmd.Flags().Bool("check", false, "only check it, which a running server does not hinder")
	replace := cmd.Flags().Bool("replace", false, "set aside the arena that the data folder holds")
	cmd.MarkFlagsMutuallyExclusive("check", "replace")
	return c.local(cmd, func(ctx context.Context, args []string) error {
		r, _, err := c.input(args[0])
		if err != nil {
			return err
		}
		defer r.Close()
		if *check {
			return c.checkBackup(ctx, r)
		}
		return c.restore(ctx, r, *replace)
	})
}

func (c *cli) checkBackup(ctx context.Context, r io.Reader) error {
	contents, err := app.CheckBackup(ctx, r)
	if err != nil {
		return lackingRoom(err, os.TempDir())
	}
	return c.print(contents, func(w io.Writer) { fmt.Fprintf(w, "The backup is sound: %s\n", describeBackup(contents)) })
}

func (c *cli) restore(ctx context.Context, r io.Reader, replace bool) error {
	s, err := c.settings()
	if err != nil {
		return err
	}
	done, err := app.Restore(ctx, s, r, replace)
	if fault.Is(err, fault.DiskFull.Code) {
		return fault.From(err)
	} else if err != nil {
		return err
	}
	if done.Replaced != "" {
		fmt.Fprintf(c.stderr, "The arena that was there is now in %s. Delete that folder when you are sure.\n", done.Replaced)
	}
	fmt.Fprintln(c.stderr, "`gauntlet serve` will fetch any weights that it lacks. Its first admin key is GAUNTLET_ADMIN_KEY, the data folder's, or else a new one.")
	return c.print(done, func(w io.Writer) { fmt.Fprintf(w, "Restored %s\n", describeBackup(done.Contents)) })
}

func describeBackup(c backup.Contents) string {
	return fmt.Sprintf("%s submissions, %s votes, %s conversations and %s comparisons, as of %s",
		humanize.Comma(c.Submissions), humanize.Comma(c.Votes), humanize.Comma(c.Conversations), humanize.Comma(c.Comparisons), c.TakenAt.Format(time.RFC3339))
}
