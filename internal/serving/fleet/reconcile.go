package fleet

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
)

// drainTimeout bounds how long requests in flight may keep an unheld engine alive.
const drainTimeout = 2 * time.Minute

// Reconcile takes each of a site's deployments one move closer to what its holds call for.
// Only the leader may call it, and one call for a site at a time.
func (f *Fleet) Reconcile(ctx context.Context, site Site) error {
	all, err := f.observe(ctx, site)
	for _, o := range all {
		next, d := plan(o, time.Now(), f.config.StartTimeout)
		err = errors.Join(err, f.apply(ctx, site, o, next, d))
	}
	return err
}

// Disown gives up the deployments of sites that the settings no longer have.
func (f *Fleet) Disown(ctx context.Context) error {
	rows, err := f.db.ListDeployments(ctx)
	for _, row := range rows {
		switch d := FromRow(row.Deployment); {
		case f.has(d.Site):
		case row.Holds == 0:
			err = errors.Join(err, f.forget(ctx, d.ID))
		case d.State != Failed:
			d.LastError = "the server's settings no longer have the runtime or the cluster that it ran on"
			err = errors.Join(err, f.db.Write(ctx, func(tx store.Tx) error { return save(ctx, tx, d.becomes(Failed, time.Now())) }))
		}
	}
	return err
}

func (f *Fleet) has(site string) bool {
	_, ok := f.find(site)
	return ok
}

// observe joins a site's rows with its runtime's instances, leaving out those that are being stopped.
func (f *Fleet) observe(ctx context.Context, site Site) ([]observed, error) {
	// Read first: a stop that ends after the instances are listed would leave a stale one among them.
	stopping := map[any]bool{}
	for id := range f.stopping.Range {
		stopping[id] = true
	}
	listed, err := site.Runtime.List(ctx)
	if err != nil {
		return nil, err
	}
	instances := map[DeploymentID]*Instance{}
	for i := range listed {
		instances[listed[i].ID] = &listed[i]
	}
	rows, err := f.db.ListDeployments(ctx)
	if err != nil {
		return nil, err
	}
	var needed []string
	if f.config.NoTraffic {
		if needed, err = f.db.DeploymentsForWork(ctx); err != nil {
			return nil, err
		}
	}

	var all []observed
	for _, row := range rows {
		d := FromRow(row.Deployment)
		if d.Site == site.Name && row.Deployment.Stuck != "" {
			if err := f.applyStuckReport(ctx, d.ID, instances[d.ID], row.Deployment.Stuck); err != nil {
				return nil, err
			}
		}
		if d.Site == site.Name && !stopping[d.ID] {
			all = append(all, observed{
				Deployment: d, stored: true, held: row.Holds > 0, unneeded: f.config.NoTraffic && !slices.Contains(needed, string(d.ID)),
				replicas: site.replicas(row.PrimaryLease != ""), instance: instances[d.ID],
			})
		}
		if f.has(d.Site) { // two sites may be two kinds of node in one namespace
			delete(instances, d.ID)
		}
	}
	for id, instance := range instances {
		if !stopping[id] {
			all = append(all, observed{Deployment: Deployment{ID: id}, instance: instance})
		}
	}
	return all, nil
}

// applyStuckReport marks a healthy instance unhealthy, and clears the report so that it counts once.
func (f *Fleet) applyStuckReport(ctx context.Context, id DeploymentID, instance *Instance, report string) error {
	if instance != nil && instance.Phase == Healthy {
		instance.Phase, instance.LastError = Unhealthy, report
	}
	return f.ReportStuck(ctx, id, "")
}

func (f *Fleet) apply(ctx context.Context, site Site, was observed, next move, d Deployment) error {
	crashed := next == kill && was.stored && was.State != Failed
	if next == start {
		if err := f.ensure(ctx, site, d, was.replicas); errors.Is(err, errWeightsGone) && f.config.Refetch != nil {
			return f.refetch(ctx, site, d)
		} else if err != nil {
			if ctx.Err() != nil || fault.From(err).Kind == fault.Unavailable {
				return err // which is no fault of the engine's
			}
			f.log.Error("cannot start an engine", "deployment", d.ID, "err", err)
			d, crashed = d.died(fault.From(err).Summary(), time.Now()), true
		}
	}
	if d.State != Ready {
		f.ready.Delete(d.ID)
	}
	if !reflect.DeepEqual(d, was.Deployment) {
		if err := f.db.Write(ctx, func(tx store.Tx) error { return save(ctx, tx, d) }); err != nil {
			return err
		}
	}
	if crashed && f.config.OnCrash != nil {
		if err := f.config.OnCrash(ctx, f.db, d); err != nil {
			f.log.Error("cannot record an engine's crash", "deployment", d.ID, "err", err)
		}
	}

	switch next {
	case rescale:
		return f.ensure(ctx, site, d, was.replicas)
	case drain, kill:
		f.stop(ctx, site, was.Deployment, next == drain)
	case forget:
		return f.forget(ctx, d.ID)
	case leave, start:
	}
	return nil
}

func (f *Fleet) forget(ctx context.Context, id DeploymentID) error {
	f.ready.Delete(id)
	return f.db.Write(ctx, func(tx store.Tx) error {
		// The lock lets a hold that is being written commit before the holds are counted.
		return errors.Join(tx.LockDeployment(ctx, string(id)), tx.DeleteUnheldDeployment(ctx, string(id)))
	})
}

func (f *Fleet) ensure(ctx context.Context, site Site, d Deployment, replicas Replicas) error {
	a, err := f.artifacts.Get(ctx, d.Artifact)
	if err == nil && site.Cluster != nil {
		a, err = artifact.In(ctx, site.Cluster.Store, d.Artifact)
	}
	if errors.Is(err, artifact.ErrAbsent) || errors.Is(err, artifact.ErrBusy) {
		err = errWeightsGone
	}
	if err := cmp.Or(site.stillHas(ctx, d.On), err, f.db.Confirm(ctx)); err != nil {
		return err
	}
	return site.Runtime.Ensure(ctx, Spec{
		ID: d.ID, Weights: a.Weights, WeightBytes: a.Bytes, Engine: d.Engine, Size: d.Size, MaxLength: d.MaxLength, Devices: d.On, Need: d.Need,
		Replicas: replicas, Scoring: d.Scoring, Parsers: d.Parsers,
	})
}

// stop ends an instance in the background, since that can take minutes.
func (f *Fleet) stop(ctx context.Context, site Site, d Deployment, gently bool) {
	f.stopping.Store(d.ID, true)
	f.stops.Go(func() {
		defer f.stopping.Delete(d.ID)
		if d.State == Ready {
			defer f.clients.Forget(f.target(d))
		}
		if d.State == Ready && gently {
			ctx, cancel := context.WithTimeout(ctx, drainTimeout)
			defer cancel()
			_ = f.clients.Client(f.target(d)).Drain(ctx) // the engine stops either way
		}
		err := f.db.Confirm(ctx) // another replica may have become the leader meanwhile
		if err == nil {
			err = site.Runtime.Delete(ctx, d.ID)
		}
		if err != nil && ctx.Err() == nil {
			f.log.Error("cannot stop an engine", "deployment", d.ID, "err", err)
		}
	})
}
