package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/contest"
)

const exitsOfComparison = "It exits 0 once the comparison has finished, and 2 if it failed or was cancelled. With --require it exits 0 only if\n" +
	"that is shown; else 4 for worse, 5 if it is not settled, and 7 if the judge is unreliable. Any other failure is 1."

// requirements are what --require takes.
var requirements = map[string]contest.Verdict{"better": contest.Better, "no-worse": contest.NoWorse}

// reportFlags say what to do with a comparison's report.
type reportFlags struct{ page, require string }

func addReportFlags(cmd *cobra.Command) *reportFlags {
	f := new(reportFlags)
	cmd.Flags().StringVarP(&f.page, "output", "o", "", "write the report to this HTML `file`")
	cmd.Flags().StringVar(&f.require, "require", "", "fail unless this `verdict` holds against the baseline: better (for some model) or no-worse (for every model)")
	return f
}

// check finds now what would otherwise fail after the last call.
func (f reportFlags) check() error {
	if f.require != "" && requirements[f.require] == "" {
		return fmt.Errorf("--require cannot be %q: give better or no-worse", f.require)
	}
	if f.page == "" {
		return nil
	}
	if extension := strings.ToLower(filepath.Ext(f.page)); extension != ".html" && extension != ".htm" {
		return fmt.Errorf("-o writes a web page, so it cannot be %s: give a name such as report.html, or use --json", f.page)
	}
	return writeWhole(f.page, func(string, string) error { return nil }, func(io.Writer) error { return nil })
}

// report prints a comparison's summary, writes its page, and fails as the flags ask.
func (c *cli) report(ctx context.Context, server anyServer, id comparison.ID, f reportFlags) error {
	r, err := server.ComparisonReport(ctx, id)
	if err := c.show(r, err, func(w io.Writer) { summarize(w, r) }); err != nil {
		return err
	}
	if f.page != "" {
		page, err := server.ComparisonPage(ctx, id)
		if err != nil {
			return err
		}
		if err := writeWhole(f.page, os.Rename, func(w io.Writer) error {
			_, err := w.Write(page)
			return err
		}); err != nil {
			return err
		}
		fmt.Fprintf(c.stderr, "The report is in %s\n", f.page)
	}
	switch state := r.Comparison.State; {
	case state == comparison.Voting && r.People.Votes == 0:
		c.explainVoting(server, id)
	case state == comparison.Running && server.own:
		fmt.Fprintln(c.stderr, "It was interrupted, and no server runs it now. The same `gauntlet compare` goes on with it.")
	}
	return gate(r, f.require)
}

func (c *cli) explainVoting(server anyServer, id comparison.ID) {
	folder, first := "", ""
	if c.data != "" {
		folder = " --data " + c.data
	}
	if server.own {
		first = "run `gauntlet serve" + folder + "`, and then "
	}
	fmt.Fprintf(c.stderr, "\nThe replies are stored. To have people vote, %smake a link for each with `gauntlet invite %s NAME...%s`.\n", first, id, folder)
	fmt.Fprintf(c.stderr, "`gauntlet comparisons show %s%s` shows what their votes say.\n", id, folder)
}

func summarize(w io.Writer, r comparison.Report) {
	fmt.Fprintf(w, "%s\n\nMODEL\tWIN RATE\t95%% INTERVAL\tVERDICT\tFAILED\tCUT OFF\tMEAN LENGTH\n", inert(r.Headline))
	for i, m := range r.Models {
		rate, verdict := "-\t-", cmp.Or(strings.ReplaceAll(string(m.Verdict), "_", " "), "-")
		if m.Rate != nil && m.Rate.Prompts > 0 {
			rate = fmt.Sprintf("%.0f%%\t%.0f%% to %.0f%%", 100*m.Rate.WinRate, 100*m.Rate.Lower, 100*m.Rate.Upper)
		}
		if i == 0 {
			verdict = "baseline"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%d\t%.0f\n", m.Name, rate, verdict, m.Failures, m.CutOff, m.MeanLength)
	}
	for _, m := range r.Models {
		if m.PromptsCut > 0 {
			fmt.Fprintf(w, "\n%s saw only part of %s: old turns were left out to fit its context or max_input_tokens.\n", m.Name, english.Plural(m.PromptsCut, "prompt", ""))
		}
	}
	if j := r.Judge; j != nil && j.OrderAgreement != nil {
		fmt.Fprintf(w, "\nThe judge decided %.0f%% of pairs alike in both orders. Of its %d answers, %d could not be read.\n", 100**j.OrderAgreement, j.Answers, j.Failures)
	}
	if p := r.People; p != nil && p.Votes > 0 {
		fmt.Fprintf(w, "\n%s cast %s.\n", english.Plural(p.Voters, "person", "people"), english.Plural(p.Votes, "vote", ""))
	}
	for _, t := range r.Tags {
		if t.Regression {
			fmt.Fprintf(w, "%s is worse on the tag %s, where it wins %.0f%%.\n", t.Model, t.Tag, 100*t.WinRate)
		}
	}
}

func gate(r comparison.Report, require string) error {
	switch state := r.Comparison.State; {
	case state == comparison.Failed:
		return exitError{fmt.Errorf("%s failed: %s\nOnce that is fixed, the same `gauntlet compare` goes on. If you leave a model out, the others' replies are reused", r.ID, r.Comparison.Reason), exitNotDeployed}
	case state == comparison.Cancelled:
		return exitError{fmt.Errorf("%s was cancelled: the same `gauntlet compare` goes on", r.ID), exitNotDeployed}
	case require == "":
		return nil
	}
	unmet := "--require " + require + " is not met: "
	switch verdict := r.Gate(requirements[require]); {
	case verdict == requirements[require]:
		return nil
	case verdict == contest.Worse:
		return exitError{errors.New(unmet + "the verdict against " + r.Baseline + " is worse"), exitWorse}
	case r.DecidedBy == comparison.FromJudge && r.Judge != nil && r.Judge.Flaw != "":
		return exitError{errors.New(unmet + "the judge is unreliable; choose another, or have people vote"), exitUnreliable}
	}
	return exitError{errors.New(unmet + "these prompts and votes do not show it"), exitEven}
}
