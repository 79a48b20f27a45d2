package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"gauntlet/internal/arena"
	"gauntlet/internal/arena/votefile"
	"gauntlet/internal/client"
)

// importBatch keeps a request well under the server's limit, even with the longest names.
const importBatch = 2000

func (c *cli) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add a file of votes to the server's ratings",
		Long: "Read the formats that `gauntlet rate` reads. A model is a submission's id or name; any other name gets a\n" +
			"record of its own. A bad row stops it before anything is sent, and the same file is never counted twice.",
	}
	name := cmd.Flags().String("source", "", "a `name` for a file that grows at its end, so that each import adds only its new rows")
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		digest, err := digestVotes(args[0])
		if err != nil {
			return err
		}
		total, err := sendVotes(ctx, server, args[0], cmp.Or(*name, digest))
		if err != nil {
			return fmt.Errorf("%w\n%d votes were added first; the same command goes on from there", err, total.Added)
		}
		return c.print(total, func(w io.Writer) {
			fmt.Fprintf(w, "Added %d votes; %d were imported before, and %d were of a model against itself\n", total.Added, total.Repeated, total.Skipped)
		})
	})
}

func eachVote(path string, each func(arena.ImportedVote) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() || path == "-" {
		return fmt.Errorf("%s is not a file: import checks every row before it sends any, so save the votes to one", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return votefile.Read(file, func(v votefile.Vote) error {
		vote := arena.ImportedVote{
			A: v.A, B: v.B, Winner: arena.Winner(v.Winner), Voter: v.Voter, Count: v.Count, ALength: int64(v.ALength), BLength: int64(v.BLength),
		}
		if !v.Time.IsZero() {
			vote.Time = &v.Time
		}
		return each(vote)
	})
}

// digestVotes checks the whole file, and names it by its votes, however it was saved.
func digestVotes(path string) (string, error) {
	digest := sha256.New()
	err := eachVote(path, func(v arena.ImportedVote) error {
		_, err := fmt.Fprintf(digest, "%q %q %s %q %d %v\n", v.A, v.B, v.Winner, v.Voter, v.Count, v.Time)
		return err
	})
	return fmt.Sprintf("%.10x", digest.Sum(nil)), err
}

func sendVotes(ctx context.Context, server client.Client, path, source string) (total arena.Imported, err error) {
	batch := arena.Batch{Source: source}
	flush := func() error {
		got, err := server.Import(ctx, batch)
		total = arena.Imported{Added: total.Added + got.Added, Repeated: total.Repeated + got.Repeated, Skipped: total.Skipped + got.Skipped}
		batch.Offset, batch.Votes = batch.Offset+int64(len(batch.Votes)), batch.Votes[:0]
		return err
	}
	err = eachVote(path, func(v arena.ImportedVote) error {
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
