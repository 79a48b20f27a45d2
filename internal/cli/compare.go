package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"gauntlet/internal/app"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/retry"
)

func (c *cli) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare MODEL MODEL...",
		Short: "Have models answer a set of prompts, and say which to ship",
		Long: "A MODEL is a repo, a folder or a GGUF file; a recipe or sweep file; endpoint:NAME; a submission's id or name;\n" +
			"or a .jsonl file of ready replies. The first is the baseline.\n" +
			"It uses the running server, or else runs its own on the data folder until it ends.\n" +
			"After Ctrl-C or a crash, the same command goes on and repeats no finished call.\n" + exitsOfComparison,
		Example: "  gauntlet compare org/base org/tune ./my-lora --prompts prompts.jsonl --judge endpoint:big -o report.html\n" +
			"  gauntlet compare live.yaml next.yaml --prompts assistant --judge endpoint:big --require no-worse",
		Args: cobra.ArbitraryArgs,
	}
	f, out := specFlags{assignments: setFlag(cmd)}, addReportFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.prompts, "prompts", "", "a `file` of prompts (- reads standard input); the set assistant or roleplay; or arena or arena:N, a sample of its conversations")
	flags.IntVar(&f.first, "first", 0, "take only the first `N` prompts")
	flags.StringVar(&f.judge, "judge", "", "the `judge`: endpoint:NAME, a repo, a GGUF file, or people")
	flags.StringVar(&f.rubric, "rubric", "", "a text `file` that says what the judge should look for")
	flags.IntVar(&f.budget, "budget", 0, "judge at most `N` pairs, and drop losers early")
	flags.StringVar(&f.hubToken, "hf-token", "", "a Hub `token` for private or gated repos; it is erased after the download")
	dryRun := flags.Bool("dry-run", false, "check the files, print the calls and the cost, and start nothing")
	return c.local(cmd, func(ctx context.Context, models []string) error {
		if len(models) == 0 {
			return errors.New("`gauntlet compare` takes two models or more, or a sweep: see `gauntlet compare --help`")
		}
		if err := out.check(); err != nil {
			return err
		}
		spec, err := c.readSpec(models, f)
		if err != nil {
			return err
		}
		if *dryRun {
			return c.withServer(ctx, app.RequestsOnly, false, func(server anyServer) error {
				plan, err := server.PlanComparison(ctx, spec)
				return c.show(plan, err, func(w io.Writer) { fmt.Fprintln(w, describePlan(plan)) })
			})
		}
		return c.withServer(ctx, app.EnginesOnly, needsEngine(spec), func(server anyServer) error { return c.compare(ctx, server, spec, *out) })
	})
}

func (c *cli) compare(ctx context.Context, server anyServer, spec comparison.Spec, out reportFlags) error {
	retries := &retrier{log: c.stderr}
	started, err := withRetries(ctx, retries, func() (comparison.Comparison, error) { return server.Compare(ctx, spec) })
	if err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "%s compares %d models on %d prompts. %s\n", started.ID, len(started.Models), started.Prompts, describePlan(started.Plan))
	if err := c.followComparison(ctx, server, retries, started); err != nil {
		c.leaveComparison(ctx, server, started.ID)
		return err
	}
	return c.report(ctx, server, started.ID, out)
}

func describePlan(p comparison.Plan) string {
	text := fmt.Sprintf("It takes %d calls to the models", p.Replies)
	if p.Reused > 0 {
		text += fmt.Sprintf(" (%d replies are stored already)", p.Reused)
	}
	if p.Judgments > 0 {
		text += fmt.Sprintf(" and at most %d to the judge", p.Judgments)
	}
	if p.Cost != nil && *p.Cost > 0 && *p.Cost < 0.01 {
		text += ", for an estimated cost of under 0.01"
	} else if p.Cost != nil {
		text += fmt.Sprintf(", for an estimated cost of %.2f", *p.Cost)
	}
	return text + "."
}

// leaveComparison says how to go on. What would stop with the command's own server is cancelled, or the next server would take it up unasked.
func (c *cli) leaveComparison(ctx context.Context, server anyServer, id comparison.ID) {
	if !server.own {
		fmt.Fprintf(c.stderr, "It goes on without this command. Run the same command to follow it, or stop it with `gauntlet comparisons cancel %s`.\n", id)
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	_, _ = server.CancelComparison(ctx, id) // it can be taken up again either way
	fmt.Fprintln(c.stderr, "Stopped. The same command goes on from here.")
}

// followComparison shows progress until the comparison stops running.
func (c *cli) followComparison(ctx context.Context, server anyServer, retries *retrier, now comparison.Comparison) (err error) {
	progress := progressLine{out: c.stderr, terminal: isTerminal(c.stderr), printed: time.Now()}
	defer progress.clear()
	for id, began := now.ID, time.Now(); now.State == comparison.Running; {
		if now.Progress != nil {
			progress.show(*now.Progress, time.Now())
		}
		// Waiting adds a twentieth to a short comparison, and a long one is asked about seldom.
		if err := retry.Sleep(ctx, min(max(time.Since(began)/20, 20*time.Millisecond), 2*pollInterval)); err != nil {
			return err
		}
		if now, err = withRetries(ctx, retries, func() (comparison.Comparison, error) { return server.Comparison(ctx, id) }); err != nil {
			return err
		}
	}
	return nil
}
