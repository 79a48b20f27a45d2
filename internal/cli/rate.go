package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/evaluation/votefile"
)

func (c *cli) rateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rate FILE",
		Short: "Rate the models in a file of votes, with no server",
		Long:  "FILE is CSV, JSON or JSON Lines with model_a, model_b and winner, Open WebUI's feedback export, or - for standard input.",
	}
	var opts rating.Options
	cmd.Flags().Float64Var(&opts.Prior, "prior", rating.DefaultPrior, "how many even `votes` each model starts with; 0 is the plain fit")
	cmd.Flags().BoolVar(&opts.Controlled, "controlled", false, "rate as if both replies had the same length and side")
	reading := voteFileFlags(cmd)
	return c.local(cmd, func(ctx context.Context, args []string) error {
		result, err := interruptibly(ctx, func() (votefile.Ratings, error) { return c.rateFile(args[0], *reading, opts) })
		return c.show(result, err, func(w io.Writer) { writeRatings(w, result) })
	})
}

func voteFileFlags(cmd *cobra.Command) *votefile.Options {
	var opts votefile.Options
	cmd.Flags().BoolVar(&opts.AllRows, "all-rows", false, "also count the rows that LMArena leaves out, by anony and dedup_tag")
	return &opts
}

func (c *cli) tellLeftOut(rows votefile.LeftOut) {
	for _, sentence := range rows.Sentences() {
		fmt.Fprintln(c.stderr, sentence)
	}
}

// interruptibly leaves work behind when ctx ends, so it is only for a process's last step.
func interruptibly[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (c *cli) rateFile(path string, reading votefile.Options, opts rating.Options) (votefile.Ratings, error) {
	in, name, err := c.input(path)
	if err != nil {
		return votefile.Ratings{}, fmt.Errorf("%w: give a file of votes, or - for standard input", err)
	}
	defer in.Close()
	tallies, err := votefile.Tally(in, reading, opts.Controlled)
	if err != nil {
		return votefile.Ratings{}, fmt.Errorf("%s: %w", name, err)
	}
	result, err := tallies.Rate(opts)
	if err == nil {
		c.tellLeftOut(result.LeftOut)
		c.warnOfOddVotes(tallies.All, result)
	}
	return result, err
}

// warnOfOddVotes tells of what was read as written, and yet may not be what was meant.
func (c *cli) warnOfOddVotes(tallies []rating.Tally, result votefile.Ratings) {
	var mirrored int64
	for _, t := range tallies {
		if t.A == t.B {
			mirrored += t.AWins + t.BWins + t.Ties
		}
	}
	if mirrored > 0 {
		fmt.Fprintf(c.stderr, "Warning: votes that set a model against itself are left out: %d.\n", mirrored)
	}
	spellings := map[string]string{}
	for _, m := range result.Models {
		folded := strings.ToLower(strings.Join(strings.Fields(norm.NFKC.String(strings.TrimRight(m.Model, "."))), ""))
		if other, ok := spellings[folded]; ok {
			fmt.Fprintf(c.stderr, "Warning: %q and %q are rated as two models. If they are one, spell them alike.\n", other, m.Model)
		}
		spellings[folded] = m.Model
	}
}

func writeRatings(w io.Writer, r votefile.Ratings) {
	fmt.Fprintln(w, "RANK\tSPREAD\tMODEL\tRATING\t95% INTERVAL\tVOTES")
	for _, m := range r.Models {
		fmt.Fprintf(w, "%d\t%d to %d\t%s\t%.0f\t%.0f to %.0f\t%d", m.Rank, m.BestRank, m.WorstRank, m.Model, m.Rating.Rating, m.Lower, m.Upper, m.Votes)
		if m.Provisional {
			fmt.Fprintf(w, " (provisional: %s)", m.Why)
		}
		fmt.Fprintln(w)
	}
	intervals := "take votes as independent, since the file names no voters"
	if r.Models[0].SEByVoter != nil {
		intervals = "are clustered by voter"
	}
	fmt.Fprintf(w, "\nVotes: %d. Intervals %s.\n", r.Votes, intervals)
	if r.Effects == nil {
		return
	}
	const worth = "%s is worth %+.1f points (standard error %.1f).\n"
	fmt.Fprintf(w, worth, "The left side", r.Effects.Side.Points, r.Effects.Side.SE)
	if length := r.Effects.Length; length != nil {
		fmt.Fprintf(w, worth, "A reply twice as long", length.Points, length.SE)
	} else {
		fmt.Fprintln(w, "Length is not controlled for: give the replies' lengths as len_a and len_b.")
	}
}
