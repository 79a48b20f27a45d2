package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/evaluation/votefile"
)

// fileRatings is what `rate` prints.
type fileRatings struct {
	Models  []fileRating `json:"models"`
	Votes   int64        `json:"votes"`
	Effects *fileEffects `json:"effects,omitempty"`
}

// fileRating has both standard errors. Its interval and spread are by voter, if that one is known.
type fileRating struct {
	rating.Rating
	SEByVoter *float64 `json:"se_by_voter"`
}

type fileEffects struct {
	Side   rating.Effect  `json:"side"`
	Length *rating.Effect `json:"length"` // nil if no lengths differ
}

func (c *cli) rateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rate FILE",
		Short: "Rate the models in a file of votes, with no server",
		Long: "Rate the models in a file of votes, with no server.\n" +
			"FILE is CSV, JSON or JSON Lines with model_a, model_b and winner, or - for standard input.",
	}
	var opts rating.Options
	cmd.Flags().Float64Var(&opts.Prior, "prior", rating.DefaultPrior, "how many even `votes` each model starts with; 0 is the plain fit")
	cmd.Flags().BoolVar(&opts.Controlled, "controlled", false, "rate as if both replies had the same length and side")
	return c.local(cmd, func(ctx context.Context, args []string) error {
		result, err := interruptibly(ctx, func() (fileRatings, error) { return c.rateFile(args[0], opts) })
		if err != nil {
			return err
		}
		return c.print(result, result.write)
	})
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

func (c *cli) rateFile(path string, opts rating.Options) (fileRatings, error) {
	in, name := c.stdin, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return fileRatings{}, fmt.Errorf("%w: give a file of votes, or - for standard input", err)
		}
		defer file.Close()
		in, name = file, path
	}
	tallies, err := votefile.Tally(in, opts.Controlled)
	if err != nil {
		return fileRatings{}, fmt.Errorf("%s: %w", name, err)
	}
	result, err := rateTallies(tallies, opts)
	if err == nil {
		c.warnOfOddVotes(tallies.All, result)
	}
	return result, err
}

// rateTallies fits once with votes taken as independent, and again by voter if there are voters.
func rateTallies(tallies votefile.Tallies, opts rating.Options) (fileRatings, error) {
	table, err := rating.Fit(tallies.All, opts)
	if err != nil {
		return fileRatings{}, err
	}
	if len(table.Ratings) == 0 {
		return fileRatings{}, errors.New("every vote sets a model against itself: give votes between different models")
	}
	independent := map[string]float64{}
	for _, r := range table.Ratings {
		independent[r.Model] = r.SE
	}
	if opts.Voters = tallies.Voters; opts.Voters != nil {
		if table, err = rating.Fit(tallies.All, opts); err != nil {
			return fileRatings{}, err
		}
	}

	var result fileRatings
	for _, r := range table.Ratings {
		model := fileRating{Rating: r}
		if opts.Voters != nil {
			model.SE, model.SEByVoter = independent[r.Model], &r.SE
		}
		result.Models, result.Votes = append(result.Models, model), result.Votes+r.Votes
	}
	result.Votes /= 2 // each has two models
	if table.Effects != nil {
		result.Effects = &fileEffects{Side: table.Effects.Side}
		if slices.ContainsFunc(tallies.All, func(t rating.Tally) bool { return t.Bucket != 0 }) {
			result.Effects.Length = &table.Effects.Length
		}
	}
	return result, nil
}

// warnOfOddVotes tells of what was read as written, and yet may not be what was meant.
func (c *cli) warnOfOddVotes(tallies []rating.Tally, result fileRatings) {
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
		folded := strings.ToLower(strings.Join(strings.Fields(m.Model), ""))
		if other, ok := spellings[folded]; ok {
			fmt.Fprintf(c.stderr, "Warning: %q and %q are rated as two models. If they are one, spell them alike.\n", other, m.Model)
		}
		spellings[folded] = m.Model
	}
}

func (r fileRatings) write(w io.Writer) {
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
