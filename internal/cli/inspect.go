package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/engine"
)

// modelFlags are those of the commands that open a model with no server.
type modelFlags struct {
	origin checkpoint.Origin
	engine string
	token  string
}

func addModelFlags(cmd *cobra.Command, engineDefault string) *modelFlags {
	f := new(modelFlags)
	cmd.Flags().StringVar(&f.origin.Revision, "revision", "", "a branch, tag or `commit` of the repo (default main)")
	cmd.Flags().StringVar(&f.origin.Base, "base", "", "the `model` to merge an adapter into (default the one that it names)")
	cmd.Flags().StringVar(&f.origin.BaseRevision, "base-revision", "", "a branch, tag or `commit` of that model")
	cmd.Flags().StringVar(&f.engine, "engine", "", "vllm or llama.cpp (default "+engineDefault+")")
	cmd.Flags().StringVar(&f.token, "hf-token", "", "a `token` for a private or gated repo (default HF_TOKEN)")
	return f
}

func (f *modelFlags) open(ctx context.Context, s settings.Settings, model string) (*checkpoint.Source, error) {
	if d := engine.Dialect(f.engine); d != "" && d != engine.VLLM && d != engine.LlamaCpp {
		return nil, fmt.Errorf("there is no engine called %q: use --engine %s or %s", d, engine.VLLM, engine.LlamaCpp)
	}
	origin := f.origin
	origin.Repo, origin.Base = modelRepo(strings.TrimSuffix(model, "/")), modelRepo(origin.Base)
	return checkpoint.Places{Hub: hub.New(hub.ConfigFromEnv()).WithToken(f.token), Store: s.Storage.Config()}.Open(ctx, origin)
}

// inspection is what `inspect` prints.
type inspection struct {
	Commit           string `json:"commit"`
	Base             string `json:"base_repo,omitempty"`
	BaseCommit       string `json:"base_commit,omitempty"`
	Architecture     string `json:"model_architecture"`
	Parameters       int64  `json:"model_num_parameters"`
	ActiveParameters int64  `json:"model_active_parameters"`
	ContextLength    int    `json:"context_length"`
	Quantization     string `json:"quantization"`
	Bytes            int64  `json:"size_bytes"`

	Engine   engine.Dialect `json:"engine"`
	Hardware hardware.Pool  `json:"hardware"`
	Served   *served        `json:"served"` // null if the engine cannot serve the model
	Fits     *bool          `json:"fits"`   // null if the hardware is not known
	Problem  string         `json:"problem,omitempty"`
}

type served struct {
	Quantization string `json:"quantization"`
	Why          string `json:"why"`
	Bytes        int64  `json:"size_bytes"`
	Devices      int    `json:"devices"`
	Memory       int64  `json:"memory_bytes"` // on each device
}

func (c *cli) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect REPO_OR_DIR",
		Short: "Say what a model is, how much memory it needs, and whether it fits",
		Long: "It needs no server and downloads no weights. The engine and the hardware come from the settings.\n" +
			"A model that does not fit, or needs the other engine, is reported and is not an error.",
	}
	flags := addModelFlags(cmd, "runtime.engine")
	quantization := cmd.Flags().String("quantization", "auto", "the recipe's quantization")
	return c.configured(cmd, func(ctx context.Context, s settings.Settings, args []string) error {
		source, err := flags.open(ctx, s, args[0])
		if err != nil {
			return err
		}
		s.Runtime.Engine = cmp.Or(engine.Dialect(flags.engine), s.Runtime.Engine)
		found, err := inspect(ctx, source, *quantization, s)
		if err != nil {
			return err
		}
		return c.print(found, found.write)
	})
}

func inspect(ctx context.Context, source *checkpoint.Source, quantization string, s settings.Settings) (inspection, error) {
	target, unknown := app.Target(ctx, s)
	target.Task = source.Task()
	found := inspection{
		Commit: source.Commit, Base: source.Origin.Base, BaseCommit: source.Origin.BaseRevision,
		Architecture: source.Architecture, Parameters: source.Parameters, ActiveParameters: source.ActiveParameters,
		ContextLength: source.ContextLength, Quantization: source.Quantization, Bytes: source.Bytes,
		Engine: s.Runtime.Engine, Hardware: target.Hardware,
	}
	plan, err := source.Plan(ctx, quantization, target)
	if err != nil {
		if fault.From(err).Kind != fault.Invalid || fault.Is(err, "weights_mismatch") || fault.Is(err, "weights_malformed") {
			return found, err
		}
		found.Fits, found.Problem = new(false), err.Error()
		return found, nil
	}
	claim, fits := target.Place(plan.Footprint)
	found.Served = &served{plan.Quantization, plan.Why, plan.Weights, claim.Devices, claim.Memory}
	if unknown == nil {
		found.Fits = &fits
	}
	if err := cmp.Or(unknown, target.CheckRoom("it", plan.Sizes)); err != nil {
		found.Problem = err.Error()
	}
	return found, nil
}

func (i inspection) write(w io.Writer) {
	row := func(name string, value any) { fmt.Fprintf(w, "%s\t%s\n", name, inert(fmt.Sprint(value))) }
	row("model_architecture", i.Architecture)
	row("model_num_parameters", humanize.Comma(i.Parameters))
	row("model_active_parameters", humanize.Comma(i.ActiveParameters))
	row("context_length", i.ContextLength)
	row("quantization", i.Quantization)
	row("size on disk", humanize.Bytes(uint64(i.Bytes)))
	row("commit", i.Commit)
	if i.Base != "" {
		row("adapter for", i.Base+" at "+i.BaseCommit)
	}
	if s := i.Served; s != nil {
		row("served", fmt.Sprintf("by %s, in about %s. %s", i.Engine, humanize.Bytes(uint64(s.Bytes)), s.Why))
		row("memory needed", hardware.Need{Devices: s.Devices, Memory: s.Memory})
	}
	switch {
	case i.Fits == nil:
		row("fits", "not known: "+i.Problem)
	case *i.Fits:
		row("fits", fmt.Sprint("yes, on ", i.Hardware))
	default:
		row("fits", "no: "+i.Problem)
	}
}
