package pipeline

import (
	"cmp"
	"context"
	"errors"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/model"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/uploader"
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
	recipe := r.lease.Recipe
	source, err := places.Open(ctx, checkpoint.Origin{
		Repo: recipe.ModelRepo, Revision: recipe.Revision, Base: recipe.BaseRepo, BaseRevision: recipe.BaseRevision,
	})
	if err != nil {
		return checkpoint.Plan{}, err
	}
	plan, err := source.Plan(ctx, recipe.Quantization, r.target)
	if err := cmp.Or(err, r.fitsContext(source.ContextLength)); err != nil {
		return plan, err
	}
	r.infof(ctx, "Pinned %s at %s: %s with %s parameters", recipe.ModelRepo, source.Commit, source.Architecture, humanize.Comma(source.Parameters))
	if base := source.Origin; base.Base != "" {
		r.infof(ctx, "It is a LoRA adapter, to be merged into %s at %s", base.Base, base.BaseRevision)
	}
	r.infof(ctx, "%s", plan.Why)
	if _, err := r.Artifacts.Get(ctx, artifact.Key(plan.Key)); err != nil { // our own artifact comes first
		if plan, err = plan.FindCopy(ctx, places, r.Config.CopiesIn, r.target, r.reporter(ctx)); err != nil {
			return plan, err
		}
	}
	if err := r.Leases.CheckRoom(ctx, recipe.Subject(), artifact.Key(plan.Key), plan.Sizes, r.site, r.target); err != nil {
		return plan, err
	}

	recipe = r.withFormatter(ctx, source.ChatTemplate)
	recipe.BaseRepo, recipe.BaseRevision = source.Origin.Base, source.Origin.BaseRevision
	if recipe.OnHub() {
		recipe.Revision = source.Commit
	}
	return plan, r.pin(ctx, recipe, &model.Weights{Facts: source.Facts, Sizes: plan.Sizes, Origin: plan.Origin(), Scoring: plan.Scoring})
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
