package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"gauntlet/internal/evaluation/simulation"
	"gauntlet/internal/evaluation/trial"
)

func (c *cli) simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "See what a trial rule costs in votes and days, and how often it errs",
		Long:  "It runs the real pairing and verdict code on simulated voters, with no server or settings. The same flags give the same figures.",
		Example: "  gauntlet simulate --margin 0.05 --votes-per-day 200\n" +
			"  gauntlet simulate --rule personal --win-rates 0.2,0.3,0.7,0.8 --votes-per-day 50",
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	preset := flags.String("rule", "default", "the trial rule: default, personal or fixed")
	margin := flags.Float64("margin", 0, "the smallest distance from a win rate of 0.5 that must not be missed (default: the rule's)")
	errorRate := flags.Float64("error-rate", 0, "the chance of calling an equal better, or of missing the margin (default: the rule's)")
	goal := flags.String("goal", string(trial.Better), "what the challengers' recipes ask to be shown: better or no_worse")
	budget := flags.Int64("budget", trial.ChaiverseBudget, "the votes that the fixed rule spends on a trial")

	s := simulation.Default(trial.Rule{})
	flags.Float64SliceVar(&s.WinRates, "win-rates", s.WinRates, "the challengers' true win `rates` against the first champion")
	flags.Lookup("win-rates").DefValue = fmt.Sprint(s.WinRates)
	flags.BoolVar(&s.Together, "together", false, "try all challengers at once, promote the better, and restart the other trials")
	flags.IntVar(&s.Sweep, "sweep", s.Sweep, "the `size` of the sweep that each challenger is in, whose members share the error rate")
	flags.IntVar(&s.Idle, "idle", s.Idle, "further contestants, who have no trial")
	flags.Float64Var(&s.Ties, "ties", s.Ties, "the share of votes that are ties")
	flags.IntVar(&s.VotesPerVoter, "votes-per-voter", s.VotesPerVoter, "the votes that a voter casts before leaving")
	flags.Float64Var(&s.Taste, "taste", s.Taste, "the share of a vote that is the voter's lasting preference: 0.07 is mild, 0.23 strong")
	flags.IntVar(&s.InFlight, "in-flight", s.InFlight, "battles that are drawn and not yet voted")
	flags.IntVar(&s.VotesPerDay, "votes-per-day", s.VotesPerDay, "the votes that the whole arena gets in a day")
	flags.IntVar(&s.Runs, "runs", s.Runs, "how often to try each challenger")
	flags.Uint64Var(&s.Seed, "seed", s.Seed, "the seed of all randomness")

	return c.local(cmd, func(ctx context.Context, _ []string) (err error) {
		if s.Rule, err = trial.Preset(*preset); err != nil {
			return err
		}
		if flags.Changed("margin") {
			s.Rule.Margin = *margin
		}
		if flags.Changed("error-rate") {
			s.Rule.ErrorRate = *errorRate
		}
		s.Rule.Budget = *budget
		switch trial.Verdict(strings.ReplaceAll(*goal, "-", "_")) {
		case trial.Better:
		case trial.NoWorse:
			s.Rule.Goal = trial.NoWorse
		default:
			return fmt.Errorf("--goal cannot be %q: give better or no_worse", *goal)
		}
		return c.simulate(ctx, s, !flags.Changed("win-rates") && !s.Together)
	})
}

// simulated is the output of simulate.
type simulated struct {
	Scenario simulation.Scenario `json:"scenario"`
	simulation.Report
	Hardest []simulation.Row `json:"hardest,omitempty"`
}

func (c *cli) simulate(ctx context.Context, s simulation.Scenario, withHardest bool) error {
	report, err := simulation.Run(ctx, s)
	if err != nil {
		return err
	}
	result := simulated{Scenario: s, Report: report}
	if withHardest {
		hardest, err := simulation.Run(ctx, s.Hardest())
		if err != nil {
			return err
		}
		result.Hardest = hardest.Rows
	}
	return c.print(result, result.write)
}

func (r simulated) write(w io.Writer) {
	passing := "BETTER"
	if r.Scenario.Rule.Goal == trial.NoWorse {
		passing += "\tNO WORSE"
	}
	line := func(label string, s simulation.Summary, note string) {
		if fmt.Fprintf(w, "%s\t%.1f%%", label, 100*s.Better); r.Scenario.Rule.Goal == trial.NoWorse {
			fmt.Fprintf(w, "\t%.1f%%", 100*s.NoWorse)
		}
		fmt.Fprintf(w, "\t%.1f%%\t%.1f%%\t%.1f%%\t%.0f\t%d\t%.1f\t%.1fx%s\n", 100*s.Even, 100*s.Worse, 100*s.Wrong, s.Votes, s.VotesP90, s.Days, s.Saving, note)
	}
	fmt.Fprintf(w, "Rule: %s.\n\n", r.Scenario.TrialRule())
	fmt.Fprintln(w, "WIN RATE\t"+passing+"\tEVEN\tWORSE\tWRONG\tVOTES\tP90\tDAYS\tSAVING")
	for _, row := range r.Rows {
		line(fmt.Sprintf("%.3f", row.WinRate), row.Summary, "")
	}
	line("overall", r.Overall, "")
	for _, row := range r.Hardest {
		line(fmt.Sprintf("%.3f", row.WinRate), row.Summary, "\t(hard case)")
	}
	fmt.Fprintf(w, "\nVotes and days are means of %d runs, at %d votes a day. The saving is against a fixed %d votes.\n",
		r.Scenario.Runs, r.Scenario.VotesPerDay, trial.ChaiverseBudget)
	fmt.Fprintln(w, "An equal's verdict can be wrong both ways, each at the error rate.")
	rate := r.Scenario.Rule.ErrorRate / float64(r.Scenario.Sweep)
	fmt.Fprintf(w, "With that many runs, a share near %.1f%% is uncertain by ±%.1f points.\n",
		100*rate, 100*1.96*math.Sqrt(rate*(1-rate)/float64(r.Scenario.Runs)))
}
