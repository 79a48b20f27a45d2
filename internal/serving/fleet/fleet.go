// Package fleet keeps the right engines running. Deployments and the holds on
// them are rows; for each site, one loop compares those with what the runtime reports,
// plans the difference, and applies it. The fleet also hands out the client for each
// engine, whether it is one of its own or an endpoint that someone else runs.
package fleet

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/engine"
)

// Config is what the operator decides about engines.
type Config struct {
	Sites         []Site // the default one first; none when only endpoints are used
	Size          Size   // of every new engine
	StartTimeout  time.Duration
	Endpoints     map[string]engine.Target
	Prices        map[string]Price   // by the name of an endpoint
	GPUHourPrices map[string]float64 // by the name of a site
	// NoTraffic leaves an engine stopped if only battles would use it.
	NoTraffic bool
	// Refetch brings back weights that have gone from one machine, however long that takes. It may be nil.
	Refetch func(context.Context, Site, artifact.Key) error
	// OnCrash is told of each engine that has died, hung or failed to start, once that is stored. It may be nil.
	OnCrash func(context.Context, *store.DB, Deployment) error
}

// Fleet runs engines.
type Fleet struct {
	db        *store.DB
	artifacts *artifact.Store
	config    Config
	clients   *engine.Pool
	log       *slog.Logger

	ready    sync.Map // DeploymentID to engine.Target, so that a reply reads no row
	stopping sync.Map // the DeploymentIDs that are busy in the background: being stopped, or waiting for their weights
	stops    sync.WaitGroup

	slotPrices atomic.Pointer[map[DeploymentID]float64] // for an hour
}

// New returns a fleet that does nothing until it is reconciled.
func New(db *store.DB, artifacts *artifact.Store, config Config, log *slog.Logger) *Fleet {
	return &Fleet{db: db, artifacts: artifacts, config: config, clients: engine.NewPool(), log: log}
}

// Wait returns once no engine is being stopped, and no weights are being fetched. Ending the context given to
// [Fleet.Reconcile] cuts both short.
func (f *Fleet) Wait() { f.stops.Wait() }

// ReportStuck has an engine that answers health checks, but no request, treated as unhealthy. Any replica may call it.
func (f *Fleet) ReportStuck(ctx context.Context, id DeploymentID, cause string) error {
	return f.db.Write(ctx, func(tx store.Tx) error { return tx.SetStuck(ctx, query.SetStuckParams{ID: string(id), Stuck: cause}) })
}

// Client returns the client of a deployment that is ready.
func (f *Fleet) Client(ctx context.Context, id DeploymentID) (*engine.Client, error) {
	if target, ok := f.ready.Load(id); ok {
		return f.clients.Client(target.(engine.Target)), nil //nolint:forcetypeassert // only targets are stored
	}
	d, err := Get(ctx, f.db.Queries, id)
	if err != nil && !store.Absent(err) {
		return nil, err
	}
	if d.State != Ready {
		return nil, fault.New(fault.Unavailable, "engine_not_ready", "the model's engine is not running").
			WithHint("it may be restarting, so try again shortly")
	}
	return f.clients.Client(f.target(d)), nil
}

// Weights returns where an artifact is.
func (f *Fleet) Weights(ctx context.Context, key artifact.Key) (string, error) {
	a, err := f.artifacts.Get(ctx, key)
	return a.Weights, err
}

// Refresh notes which engines are ready, and drops the clients of those that no
// longer are. Every replica calls it, since only the leader sees them come and go.
func (f *Fleet) Refresh(ctx context.Context) error {
	engines, err := f.List(ctx, f.db.Queries)
	if err != nil {
		return err
	}
	f.noteSlotPrices(engines)
	ready := map[any]engine.Target{}
	for _, e := range engines {
		if e.State == Ready {
			ready[e.ID] = f.target(e.Deployment)
		}
	}
	for id, target := range f.ready.Range {
		if target, _ := target.(engine.Target); target != ready[id] {
			f.ready.Delete(id)
			if _, draining := f.stopping.Load(id); !draining {
				f.clients.Forget(target)
			}
		}
	}
	for id, target := range ready {
		f.ready.Store(id, target)
	}
	return nil
}

func (f *Fleet) target(d Deployment) engine.Target {
	site, _ := f.find(d.Site)
	copies := max(1, site.replicas(false).Max, site.replicas(true).Max) // a cluster adds replicas only once requests queue
	target := engine.Target{URL: d.URL, Dialect: d.Engine, Slots: d.Slots * copies}
	if d.MaxLength < d.ContextTokens { // else the engine knows best, as runtime.extra_args may have resized it
		target.CacheTokens = d.ContextTokens
	}
	return target
}
