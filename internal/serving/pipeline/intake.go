package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/model"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/uploader"
	"gauntlet/internal/serving/vllm"
)

// intake is an upload that must look at its model, since no artifact is known to hold it.
type intake struct {
	*run
	site   fleet.Site
	target checkpoint.Target
	hub    hub.Config // with the submission's token
}

func (r *run) intake(ctx context.Context, site fleet.Site) (intake, error) {
	target, err := site.Target(ctx)
	token, tokenErr := r.DB.GetHubToken(ctx, string(r.lease.ID))
	in := intake{run: r, site: site, target: target, hub: r.Hub}
	in.target.Task = r.lease.Task
	in.hub.Token = cmp.Or(token, in.hub.Token)
	return in, cmp.Or(err, tokenErr)
}

// plan decides how to build the weights: once, and then in the same way at every redeploy.
func (r intake) plan(ctx context.Context) (checkpoint.Plan, error) {
	places, pinned := checkpoint.Places{Hub: hub.New(r.hub), Store: r.Sources}, r.lease.Weights
	if pinned == nil {
		return r.firstPlan(ctx, places)
	}
	return replan(ctx, places, pinned, r.target)
}

func replan(ctx context.Context, places checkpoint.Places, pinned *model.Weights, target checkpoint.Target) (checkpoint.Plan, error) {
	source, err := places.Open(ctx, pinned.Origin)
	if err != nil {
		return checkpoint.Plan{}, err
	}
	return source.Plan(ctx, pinned.Quantization, target)
}

// firstPlan inspects the model, refuses one that cannot run here, and pins all that it finds.
func (r intake) firstPlan(ctx context.Context, places checkpoint.Places) (checkpoint.Plan, error) {
	asked := r.lease.Recipe
	source, err := places.Open(ctx, checkpoint.Origin{
		Repo: asked.ModelRepo, Revision: asked.Revision, Base: asked.BaseRepo, BaseRevision: asked.BaseRevision,
	})
	if err != nil {
		return checkpoint.Plan{}, err
	}
	r.infof(ctx, "Pinned %s at %s: %s with %s parameters", asked.ModelRepo, source.Commit, source.Architecture, humanize.Comma(source.Parameters))
	if base := source.Origin; base.Base != "" {
		r.infof(ctx, "It is a LoRA adapter, to be merged into %s at %s", base.Base, base.BaseRevision)
	}
	if window := source.ContextOn(r.target); window < source.ContextLength {
		source.ContextLength = window
		r.infof(ctx, "Its context is %d tokens here, as llama.cpp does not apply its sliding window", window)
	}
	pinned, err := r.forModel(ctx, source)
	if err := cmp.Or(err, fitsContext(pinned.GenerationParams, source.ContextLength)); err != nil {
		return checkpoint.Plan{}, err
	}
	pinned.BaseRepo, pinned.BaseRevision = source.Origin.Base, source.Origin.BaseRevision
	if pinned.OnHub() {
		pinned.Revision = source.Commit
	}
	plan, err := r.choosePlan(ctx, places, source, pinned)
	if err != nil {
		return plan, err
	}
	if err := r.Leases.CheckRoom(ctx, pinned.Subject(), artifact.Key(plan.Key), plan.Sizes, r.site, r.target); err != nil {
		return plan, err
	}
	weights := &model.Weights{Facts: source.Facts, Sizes: plan.Sizes, Origin: plan.Origin(), Scoring: plan.Scoring}
	if r.lease.Dialect == engine.VLLM && r.lease.Purpose == lease.ForContestant {
		weights.Parsers.Tools, weights.Parsers.Reasoning = vllm.Parsers(source.ChatTemplate)
	}
	return plan, r.pin(ctx, pinned, weights)
}

// choosePlan prefers the weights of a running engine, then our own artifact, then a quantized copy.
func (r intake) choosePlan(ctx context.Context, places checkpoint.Places, source *checkpoint.Source, pinned recipe.Recipe) (checkpoint.Plan, error) {
	running, found, err := r.runningWith(ctx, pinned, source)
	if err != nil {
		return checkpoint.Plan{}, err
	}
	if found {
		r.infof(ctx, "Chose %s for quantization %s: an engine runs these weights already", running.Weights.Quantization, pinned.Quantization)
		return replan(ctx, places, running.Weights, r.target)
	}
	plan, err := source.Plan(ctx, pinned.Quantization, r.target)
	if err != nil {
		return plan, err
	}
	r.infof(ctx, "%s", plan.Why)
	if _, err := r.Artifacts.Get(ctx, artifact.Key(plan.Key)); err != nil {
		return plan.FindCopy(ctx, places, r.Config.CopiesIn, r.target, r.reporter(ctx))
	}
	return plan, nil
}

// runningWith finds a lease that holds an engine, and that asked for the same weights in the same words.
// What auto picks follows the settings and the hardware, which may have changed since.
func (r intake) runningWith(ctx context.Context, want recipe.Recipe, source *checkpoint.Source) (_ lease.Lease, found bool, _ error) {
	holds, err := r.DB.EngineHolds(ctx)
	if err != nil || want.Quantization != "auto" {
		return lease.Lease{}, false, err
	}
	for _, h := range slices.Backward(holds) {
		l, err := lease.Get(ctx, r.DB.Queries, lease.ID(h.Holder))
		if err != nil {
			return l, false, err
		}
		has := l.Recipe
		sameFiles := l.Weights != nil && l.Weights.Commit == source.Commit && l.Weights.Origin.Rules == source.Origin.Rules
		if sameFiles && l.Task == r.lease.Task && l.Dialect == r.lease.Dialect && has.Cluster == want.Cluster &&
			has.ModelRepo == want.ModelRepo && has.BaseRevision == want.BaseRevision && has.Quantization == want.Quantization {
			return l, true, nil
		}
	}
	return lease.Lease{}, false, nil
}

func (r intake) build(ctx context.Context, plan checkpoint.Plan) error {
	if r.Jobs != nil {
		return r.startJob(ctx, uploader.Order{Key: plan.Key, To: r.Jobs.Store, Build: &uploader.Build{
			Origin: plan.Origin(), Quantization: plan.Quantization, Target: r.target, Hub: r.hub.Endpoint, HubToken: r.hub.Token,
		}}, plan.Disk())
	}
	if err := r.buildHere(ctx, plan, r.reporter(ctx)); errors.Is(err, artifact.ErrBusy) {
		return errSharedBuild
	} else if err != nil {
		return err
	}
	a, err := r.Artifacts.Get(ctx, artifact.Key(plan.Key))
	if err == nil {
		r.logStored(ctx, a)
	}
	return err
}

func (r *run) reporter(ctx context.Context) checkpoint.Reporter {
	return checkpoint.Reporter{
		Log: func(line string) { r.infof(ctx, "%s", line) },
		Progress: func(step string, done, total int64) {
			r.report(lease.Progress{Step: step, Done: done, Total: total, Bytes: true})
		},
	}
}
