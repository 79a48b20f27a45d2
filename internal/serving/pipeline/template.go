package pipeline

import (
	"context"

	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
)

// template decides which engine will answer for the submission, and queues until there is room for it.
func (r *run) template(ctx context.Context) error {
	var site fleet.Site
	var target checkpoint.Target
	var err error
	if r.lease.HasEngine() {
		if site, err = r.Fleet.Site(r.lease.Recipe.Cluster); err == nil {
			target, err = site.Target(ctx)
			target.Task = r.lease.Task
		}
	} else if r.lease.Recipe.Endpoint != nil && r.lease.WaitingReason == "" {
		err = r.templateEndpoint(ctx)
	}
	if err != nil {
		return err
	}
	var queued string
	err = r.write(ctx, func(tx store.Tx, l lease.Lease) (err error) {
		queued, err = r.Leases.Admit(ctx, tx, l, site, target)
		return err
	})
	if err == nil && queued != "" {
		return job.Wait(queued)
	}
	return err
}

// templateEndpoint learns from the endpoint what the Uploader would from the repo.
func (r *run) templateEndpoint(ctx context.Context) error {
	_, info, err := r.lease.Connect(ctx, r.Fleet)
	if err != nil {
		return err
	}
	r.lease.Recipe.Endpoint.Pin.Served = info.Model
	resolved := r.forEndpoint(ctx, info)
	if err := fitsContext(resolved.GenerationParams, info.ContextTokens); err != nil {
		return err
	}
	return r.pin(ctx, resolved, nil)
}

// pin stores what the recipe left open.
func (r *run) pin(ctx context.Context, pinned recipe.Recipe, weights *model.Weights) error {
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		l.Recipe, l.Weights = pinned, weights
		return lease.SaveModel(ctx, tx, l)
	})
}
