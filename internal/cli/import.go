package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/votefile"
)

// importBatch keeps a request well under the server's limit, even with the longest names.
const importBatch = 2000

func (c *cli) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add a file of votes to the server's ratings",
		Long: "It reads the same formats as `gauntlet rate`. A name that is no submission gets a record of its own.\n" +
			"Another server's models are matched by recipe. A bad row stores nothing, and a repeated import adds only new rows.",
	}
	name := cmd.Flags().String("source", "", "a `name` by which the file's votes are known, in place of a digest of them")
	reading := voteFileFlags(cmd)
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		file := &voteFile{path: args[0], options: *reading}
		source, err := checkVotes(ctx, server, file, *name)
		if err != nil {
			return err
		}
		c.tellLeftOut(file.leftOut)
		total, err := sendVotes(ctx, server, file, battle.Batch{Source: source})
		if err != nil {
			return fmt.Errorf("%w\n%d votes were added first; the same command goes on from there, and needs --source %s if you change the file", err, total.Added, source)
		}
		return c.print(total, func(w io.Writer) {
			fmt.Fprintf(w, "Added %d votes; %d were imported before, and %d were of a model against itself\n", total.Added, total.Repeated, total.Skipped)
			if total.Changed > 0 {
				fmt.Fprintf(w, "%d of those imported before now have another winner, and keep their first\n", total.Changed)
			}
		})
	})
}

// A voteFile is read several times, since it may not fit in memory.
type voteFile struct {
	path    string
	options votefile.Options
	leftOut votefile.LeftOut // by the last reading
}

func (f *voteFile) each(each func(battle.ImportedVote) error) error {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() || f.path == "-" {
		return fmt.Errorf("%s is not a file: import checks every row before it sends any, so save the votes to one", f.path)
	}
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	f.leftOut, err = votefile.Read(file, f.options, func(v votefile.Vote) error {
		vote := battle.ImportedVote{
			A: v.A, B: v.B, Winner: arena.Winner(v.Winner), Voter: v.Voter, Count: v.Count, ALength: int64(v.ALength), BLength: int64(v.BLength),
			Key: v.Key, ID: v.ID, AFingerprint: v.AFingerprint, BFingerprint: v.BFingerprint,
		}
		if !v.Time.IsZero() {
			vote.Time = &v.Time
		}
		return each(vote)
	})
	return err
}

// checkVotes reads the whole file and tries it on the server, and returns its source.
func checkVotes(ctx context.Context, server client.Client, file *voteFile, name string) (source string, err error) {
	digest, err := digestVotes(file, nil)
	if err != nil {
		return "", err
	}
	tried, err := sendVotes(ctx, server, file, battle.Batch{Source: cmp.Or(name, digest), DryRun: true})
	if err != nil {
		return "", fmt.Errorf("%w\nNothing was imported", err)
	}
	if name != "" || len(tried.DryRun.SimilarSources) == 0 {
		return cmp.Or(name, digest), nil
	}
	return digestVotes(file, tried.DryRun.SimilarSources)
}

// digestVotes names a file by its votes, however it was saved. One that has grown keeps the earlier name of its first rows.
func digestVotes(file *voteFile, earlier []string) (string, error) {
	digest, grownFrom := sha256.New(), ""
	name := func() string { return fmt.Sprintf("%.10x", digest.Sum(nil)) }
	err := file.each(func(v battle.ImportedVote) error {
		_, err := fmt.Fprintf(digest, "%q %q %s %q %d %v\n", v.A, v.B, v.Winner, v.Voter, v.Count, v.Time)
		if len(earlier) > 0 && slices.Contains(earlier, name()) {
			grownFrom = name()
		}
		return err
	})
	return cmp.Or(grownFrom, name()), err
}

func sendVotes(ctx context.Context, server client.Client, file *voteFile, batch battle.Batch) (total battle.Imported, err error) {
	flush := func() error {
		got, err := server.Import(ctx, batch)
		total = battle.Imported{
			Added: total.Added + got.Added, Repeated: total.Repeated + got.Repeated, Skipped: total.Skipped + got.Skipped,
			Changed: total.Changed + got.Changed, DryRun: cmp.Or(total.DryRun, got.DryRun),
		}
		batch.Offset, batch.Votes = batch.Offset+int64(len(batch.Votes)), batch.Votes[:0]
		return err
	}
	err = file.each(func(v battle.ImportedVote) error {
		if batch.Votes = append(batch.Votes, v); len(batch.Votes) < importBatch {
			return nil
		}
		return flush()
	})
	if err == nil && len(batch.Votes) > 0 {
		err = flush()
	}
	return total, err
}
