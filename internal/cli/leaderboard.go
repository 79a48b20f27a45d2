package cli

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/live"
	"gauntlet/internal/evaluation/submission"
)

func (c *cli) leaderboardCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "leaderboard", Short: "Say which submission to ship, and print all by rating"}
	flags := cmd.Flags()
	filters := map[string]*string{
		"status":        flags.String("status", "", "only these `statuses`, separated by commas"),
		"start_date":    flags.String("since", "", "only those submitted on or after this `day`, as in 2026-03-28"),
		"end_date":      flags.String("until", "", "only those submitted on or before this `day`"),
		"ranking_group": flags.String("ranking-group", "", "only this ranking `group`: single or blended"),
		"search":        flags.String("search", "", "only those with this `text` in their id, name, owner or model group"),
		"developer_uid": flags.String("developer", "", "only those of this `owner`"),
		"sort":          flags.String("sort", "", "sort by this `figure`: battles, win_share, win_ratio, newest, latency, size or safety"),
		"roll_up":       flags.String("by", "", "show the best of each `group`: model_group or developer"),
	}
	controlled := flags.Bool("controlled", false, "rate as if all replies had the same length and side")
	ascending := flags.Bool("ascending", false, "reverse the order")
	return c.remote(cmd, func(ctx context.Context, server client.Client, _ []string) error {
		query := url.Values{"controlled": {strconv.FormatBool(*controlled)}, "ascending": {strconv.FormatBool(*ascending)}}
		for name, value := range filters {
			query.Set(name, *value)
		}
		records, err := server.Leaderboard(ctx, query)
		if err != nil {
			return err
		}
		advice, err := server.Advice(ctx)
		return c.show(standings{advice, records}, err, func(w io.Writer) {
			c.printAdvice(advice)
			fmt.Fprintln(w, "RANK\tNAME\tRATING\t95% INTERVAL\tWINS\tBATTLES\tSTATUS\tTRIAL\tID\tFAMILY-FRIENDLY\tFIRST TOKEN\tP50\tP95\tFAILED\tCOST/1000\tWIN SHARE")
			for _, r := range records {
				if *controlled {
					r.Rating = r.ControlledRating
				}
				printStanding(w, r)
			}
		})
	})
}

// standings is the JSON of a whole leaderboard.
type standings struct {
	Advice leaderboard.Advice  `json:"advice"`
	Rows   []submission.Record `json:"rows"`
}

// printAdvice writes to standard error, so that a pipe gets only the table.
func (c *cli) printAdvice(a leaderboard.Advice) {
	if a.Sentence != "" { // an older server gives none
		fmt.Fprintf(c.stderr, "%s\n\n", inert(strings.Join(append([]string{a.Sentence}, a.Notes...), "\n  ")))
	}
}

func printStanding(w io.Writer, r submission.Record) {
	name, totals := r.DisplayName, r.Totals()
	if group := r.RollUp; group != nil {
		name = fmt.Sprintf("%s (best of %d)", group.Name, group.Submissions)
	}
	value, interval := "-", "-"
	if r.Rating != nil {
		value, interval = fmt.Sprintf("%.0f", r.Rating.Value), fmt.Sprintf("%.0f to %.0f", r.Rating.Lower, r.Rating.Upper)
		if r.Rating.Provisional {
			interval += ", provisional"
		}
	}
	rank := r.RankSummary()
	if r.IneligibleReason != nil {
		rank = "- (" + *r.IneligibleReason + ")"
	}
	fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t%d\t%s\t%s\t%s\t%s\t%s\t%s\n", rank, name, value, interval, totals.NumWins, totals.NumBattles,
		r.StatusWord(), r.TrialSummary(), r.SubmissionID, r.Safety.Figure(), liveColumns(r.LiveFigures()), orDash("%.3f", totals.WinShare))
}

func liveColumns(f live.Figures) string {
	if f.FailureRate != nil {
		f.FailureRate = new(100 * *f.FailureRate)
	}
	return strings.Join([]string{
		orDash("%gs", f.FirstTokenP50), orDash("%gs", f.LatencyP50), orDash("%gs", f.LatencyP95), orDash("%.3g%%", f.FailureRate), orDash("%g", f.CostPerThousand),
	}, "\t")
}
