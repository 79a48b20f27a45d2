package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/llamacpp"
)

const demoModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

// The demo's recipes differ in ways that a voter can notice, and are small enough for two cores.
var (
	demoShared  = []string{"defaults=chaiverse", "max_input_tokens=150", "max_output_tokens=32"}
	demoRecipes = [][]string{
		{"model_name=demo-steady", "temperature=0.5", "best_of=1"},
		{"model_name=demo-wild", "temperature=1.5", "best_of=1"},
		{"model_name=demo-best-of-2", "temperature=0.9", "best_of=2"},
	}
)

func (c *cli) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the server with three small, real submissions to vote on",
		Long: "It installs llama.cpp if needed, deploys three recipes for one small model, and prints an admin's sign-in link.\n" +
			"Voting needs no key, trials use the personal preset, and winners are promoted. A safety judge is downloaded last.\n" +
			"A second start reuses the weights, and brings back retired recipes.",
	}
	model := cmd.Flags().String("model", demoModel, "a `repo` on the Hub, a folder of safetensors, or a GGUF file")
	autovote := cmd.Flags().Bool("autovote", false, "add simulated voters, to watch trials reach their verdicts")
	return c.server(cmd, demoSettings(), func(ctx context.Context, s settings.Settings) error {
		return c.demo(ctx, s, modelRepo(*model), *autovote)
	})
}

// demoSettings let one person, with no key, see a submission's whole life in minutes.
func demoSettings() settings.Settings {
	s := settings.Default()
	s.Server.LogLevel = slog.LevelWarn
	s.Arena.OpenVoting = true
	s.Trial = settings.Trial{Preset: "personal", Promotion: settings.AutoPromotion, VisitorsDecide: true}
	s.Lifecycle.GracePeriod.Duration = time.Minute
	s.Safety.Count = 14 // two of each category
	return s
}

// demoFolder keeps the demo from a real arena, where its open voting and its promotions would do harm.
func (c *cli) demoFolder(s settings.Settings) (string, error) {
	if s.Database.URL != "" || s.Runtime.Kind == settings.KServeRuntime {
		return "", fault.New(fault.Invalid, "invalid_settings", "the demo keeps to this machine, and these settings name a database or a cluster").
			WithHint("run it without --config, GAUNTLET_CONFIG, GAUNTLET_DATABASE_URL and GAUNTLET_RUNTIME_KIND")
	}
	dir, err := s.Server.DataDir()
	return cmp.Or(c.data, string(app.Folder(dir).Demo())), err
}

func (c *cli) demo(ctx context.Context, s settings.Settings, model string, autovote bool) (err error) {
	if s.Server.Data, err = c.demoFolder(s); err != nil {
		return err
	}
	// The model is looked for before anything slow, and only when it is needed, so a second start works offline.
	findModel := sync.OnceValue(func() error { return findDemoModel(ctx, model) })
	if s.Runtime.Engine == engine.LlamaCpp {
		if _, err := llamacpp.Find(s.Runtime.LlamaCpp); err != nil && findModel() != nil {
			return findModel()
		}
		if _, err := llamacpp.Ensure(ctx, s.Runtime.LlamaCpp, c.stderr); err != nil {
			return err
		}
	}
	server, err := c.open(ctx, s, app.Everything)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "Gauntlet is listening on %s, with its data in %s\n", server.URL, server.Folder)

	parts, running := errgroup.WithContext(ctx)
	parts.Go(func() error { return server.Run(running) })
	parts.Go(func() error {
		admin := client.Client{URL: server.URL, Key: server.AdminKey}
		ids, err := submitDemo(running, admin, model, findModel)
		if err == nil {
			err = c.followDemo(running, admin, ids)
		}
		if err == nil {
			err = c.reportDemo(running, admin, ids, autovote)
		}
		if errors.Is(err, context.Canceled) {
			return nil // Ctrl-C is how the demo ends
		}
		return err
	})
	return parts.Wait()
}

func findDemoModel(ctx context.Context, model string) error {
	if _, err := (checkpoint.Places{Hub: hub.New(hub.ConfigFromEnv())}).Open(ctx, checkpoint.Origin{Repo: model}); err != nil {
		return fmt.Errorf("%w\nThe demo can also run on a model that you have: gauntlet demo --model FOLDER_OR_GGUF_FILE", err)
	}
	return nil
}

// submitDemo submits the recipes that an earlier start has not, and brings back those that have stopped.
func submitDemo(ctx context.Context, admin client.Client, model string, findModel func() error) ([]submission.ID, error) {
	known, err := admin.List(ctx, "")
	if err == nil && !slices.ContainsFunc(known, func(r submission.Record) bool { return r.LanguageModel == model && r.Deployment != nil }) {
		err = findModel()
	}
	if err != nil {
		return nil, err
	}

	var ids []submission.ID
	for _, own := range demoRecipes {
		draft := recipe.NewDraft()
		if err := draft.Set(slices.Concat([]string{"model_repo=" + model}, demoShared, own)...); err != nil {
			return nil, err
		}
		record, err := admin.Submit(ctx, draft.JSON(), fmt.Sprintf("demo-%x", sha256.Sum256(draft.JSON())))
		if err == nil && record.Status != lease.Pending && record.Status != lease.Deployed {
			record, err = admin.Redeploy(ctx, record.SubmissionID, "")
		}
		if err != nil {
			return nil, err
		}
		ids = append(ids, record.SubmissionID)
	}
	return ids, nil
}

// followDemo shows the pipelines, and invites the user in as soon as two submissions can battle.
func (c *cli) followDemo(ctx context.Context, admin client.Client, ids []submission.ID) error {
	deployed := 0
	var failures []error
	f := c.newFollower(ctx, admin, c.stderr)
	f.brief = true
	f.onEnd = func(r submission.Record) {
		if r.Status != lease.Deployed {
			failures = append(failures, notDeployed(r))
		} else if deployed++; deployed == 2 {
			f.say("\nBattles are open. Chat and vote at %s\n", admin.URL)
		}
	}
	if _, err := f.follow(ctx, ids...); err != nil {
		return err
	}
	if deployed < 2 {
		return fmt.Errorf("the demo needs two deployed submissions, and %w", failures[0])
	}
	link, err := admin.SignInLink(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "\nTo submit and operate in the browser, sign in as the admin with this link:\n  %s\n%s `gauntlet login` prints another.\n", link.URL, linkTerms)
	fmt.Fprintf(c.stderr, "\n%d submissions are deployed. Add your own with `gauntlet submit ORG/MODEL`, and stop with Ctrl-C.\n", deployed)
	fmt.Fprintln(c.stdout, admin.URL)
	return nil
}
