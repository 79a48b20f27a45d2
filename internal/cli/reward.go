package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/reward"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/serving/scorer/preference"
)

func (c *cli) rewardCommand() *cobra.Command {
	cmd := c.remote(&cobra.Command{Use: "reward", Short: "Learn a reward model from this arena's votes"}, c.listRewards)
	cmd.AddCommand(
		c.remote(&cobra.Command{
			Use: "train", Short: "Fit a new version, and make it the default if it beats the current one",
			Long: "Ctrl-C leaves the training running; the same command follows it again.",
		}, c.trainReward),
		c.remote(&cobra.Command{Use: "list", Short: "List the versions, and show which is the default"}, c.listRewards),
		c.versionCommand("show", "Print a version's report", client.Client.Reward),
		c.versionCommand("withdraw", "Stop a version's training, or take back its promotion", client.Client.WithdrawReward),
	)
	return cmd
}

func (c *cli) versionCommand(verb, short string, act func(client.Client, context.Context, int64) (reward.Version, error)) *cobra.Command {
	return c.remote(&cobra.Command{Use: verb + " VERSION", Short: short}, func(ctx context.Context, server client.Client, args []string) error {
		number, err := strconv.ParseInt(strings.TrimPrefix(args[0], "learned:"), 10, 64)
		if err != nil || number < 1 {
			return fmt.Errorf("%q is not a version: write 1 or learned:1, as `gauntlet reward list` shows", args[0])
		}
		v, err := act(server, ctx, number)
		return c.show(v, err, func(w io.Writer) { writeVersion(w, v) })
	})
}

func (c *cli) trainReward(ctx context.Context, server client.Client, _ []string) error {
	v, err := server.TrainReward(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "Training %s on the embeddings of %s\n", v.Name, v.Embedder)
	for retries := (retrier{log: c.stderr, answered: true}); v.Status == reward.Training; {
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return err
		}
		next, err := withRetries(ctx, &retries, func() (reward.Version, error) { return server.Reward(ctx, v.Number) })
		if err != nil {
			return err
		}
		if next.Status == reward.Training && next.Note != v.Note {
			fmt.Fprintln(c.stderr, time.Now().Format(time.TimeOnly), next.Note)
		}
		v = next
	}
	if v.Status == reward.Failed {
		return fmt.Errorf("%s failed: %s", v.Name, v.Note)
	}
	return c.print(v, func(w io.Writer) { writeVersion(w, v) })
}

func (c *cli) listRewards(ctx context.Context, server client.Client, _ []string) error {
	versions, err := server.Rewards(ctx)
	if err != nil {
		return err
	}
	if len(versions) == 0 {
		fmt.Fprintln(c.stderr, "None has been learned yet. `gauntlet reward train` fits one.")
	}
	return c.print(rows[reward.Version]{versions}, func(w io.Writer) {
		fmt.Fprintln(w, "VERSION\tSTATUS\tSTARTED\tPAIRS\tACCURACY\tLEAD\tNOTE")
		for _, v := range versions {
			pairs, accuracy, lead := "-", "-", "-"
			if r := v.Report; r != nil {
				pairs, accuracy = strconv.Itoa(r.Pairs), formatShare(r.Accuracy)
				if r.Default != nil {
					lead = formatLead(r.Default.Lead)
				}
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", v.Name, standing(v), v.StartedAt.Local().Format(time.DateTime), pairs, accuracy, lead, v.Note)
		}
	})
}

func standing(v reward.Version) string {
	if v.Default {
		return "the default"
	}
	return string(v.Status)
}

func writeVersion(w io.Writer, v reward.Version) {
	if r := v.Report; r != nil {
		fmt.Fprintf(w, "%d pairs from %d conversations, in %d folds, with 95%% intervals\n\n", r.Pairs, r.Conversations, preference.Folds)
		fmt.Fprintf(w, "PICK\tPAIRS\tACCURACY\tLEAD OF %s\n%[1]s\t%d\t%s\t-\n", v.Name, r.Pairs, formatShare(r.Accuracy))
		row := func(name string, c *preference.Comparison) {
			if c != nil {
				fmt.Fprintf(w, "%s\t%d\t%s\t%s\n", name, c.Pairs, formatShare(c.Accuracy), formatLead(c.Lead))
			}
		}
		row(r.Rival, r.Default)
		row("the longer", &r.Longer)
		row("the shorter", &r.Shorter)
		fmt.Fprintln(w)
		if r.Default != nil && r.Default.Pairs < r.Pairs {
			fmt.Fprintf(w, "%s is tested on the %d pairs that it could score and was not trained on.\n", r.Rival, r.Default.Pairs)
		}
		if r.Rival == recipe.Likelihood && r.CoinTosses > 0 {
			fmt.Fprintf(w, "%d pairs count as coin tosses for likelihood: it was the same for both replies.\n", r.CoinTosses)
		}
	}
	fmt.Fprintf(w, "%s is %s (%s)\n", v.Name, standing(v), v.Note)
}

func formatShare(i preference.Interval) string {
	return fmt.Sprintf("%.1f%% (%.1f to %.1f)", 100*i.Value, 100*i.Low, 100*i.High)
}

func formatLead(i preference.Interval) string {
	return fmt.Sprintf("%+.1f (%+.1f to %+.1f)", 100*i.Value, 100*i.Low, 100*i.High)
}
