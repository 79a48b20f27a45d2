package pipeline

import (
	"context"
	"errors"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/uploader"
)

var errSharedBuild = job.Wait("another submission to finish building the same weights")

// upload makes sure that the submission's weights are stored, ready to serve.
func (r *run) upload(ctx context.Context) error {
	if err := r.awaitReward(ctx); err != nil {
		return err
	}
	if r.lease.Recipe.IsBlend() {
		return r.skip(ctx, "its members have their own weights")
	}
	if r.lease.Recipe.Endpoint != nil {
		return r.skip(ctx, "the endpoint has its own weights")
	}
	site, err := r.Fleet.Site(r.lease.Recipe.Cluster)
	if err != nil {
		return err
	}
	if site.Engine != r.lease.Dialect {
		return fault.New(fault.Conflict, "engine_changed", "it was submitted for %s, and the server now runs %s", r.lease.Dialect, site.Engine).
			WithHint("resubmit it, to give the new engine's replies a rating of their own")
	}
	reused, err := r.store(ctx, site)
	if err == nil && site.Cluster != nil && !site.Cluster.AMD {
		err = r.copyTo(ctx, site)
	}
	if err == nil && reused.Key != "" {
		r.infof(ctx, "Model already exists. Reusing artifact %s (%s)", reused.Key, humanize.Bytes(uint64(reused.Bytes)))
	}
	return err
}

// uploadAMD copies the artifact to an AMD cluster's own store. vLLM reads the same weights on either vendor's GPUs.
func (r *run) uploadAMD(ctx context.Context) error {
	site, _ := r.Fleet.Site(r.lease.Recipe.Cluster) // the Templater reports one that has gone
	switch {
	case !r.lease.HasEngine() || site.Cluster == nil || !site.Cluster.AMD:
		return r.skip(ctx, "not amd cluster")
	case !site.Cluster.OwnStore:
		return r.skip(ctx, "the amd cluster reads from the main store")
	default:
		return r.copyTo(ctx, site)
	}
}

func (r *run) copyTo(ctx context.Context, site fleet.Site) error {
	if !site.Cluster.OwnStore {
		return nil
	}
	a, err := r.awaitJob(ctx, r.lease.Artifact, site.Cluster.Store)
	if errors.Is(err, artifact.ErrAbsent) {
		return r.startJob(ctx, uploader.Order{Key: string(r.lease.Artifact), To: site.Cluster.Store}, 0)
	}
	if err == nil {
		r.infof(ctx, "Cluster %s has the artifact at %s", site.Name, a.Weights)
	}
	return err
}

// store returns the artifact if it is stored already, and else builds it.
func (r *run) store(ctx context.Context, site fleet.Site) (reused artifact.Artifact, err error) {
	// A submission that was pinned before has shown that it may read these weights.
	if key := r.lease.Artifact; key != "" {
		if reused, err = r.reuse(ctx, key); !errors.Is(err, artifact.ErrAbsent) {
			return reused, err
		}
	}
	in, err := r.intake(ctx, site)
	if err != nil {
		return reused, err
	}
	plan, err := in.plan(ctx)
	if err != nil {
		return reused, err
	}
	if reused, err = r.reuse(ctx, artifact.Key(plan.Key)); !errors.Is(err, artifact.ErrAbsent) {
		return reused, err
	}
	return artifact.Artifact{}, in.build(ctx, plan)
}

// reuse holds the artifact, so that it is not evicted nor its download removed. It returns
// the artifact if it was stored, none if its Job has just stored it, and else a wait or [artifact.ErrAbsent].
func (r *run) reuse(ctx context.Context, key artifact.Key) (artifact.Artifact, error) {
	err := r.write(ctx, func(tx store.Tx, l lease.Lease) error { return lease.HoldArtifact(ctx, tx, l.ID, key) })
	if err != nil {
		return artifact.Artifact{}, err
	}
	r.lease.Artifact = key
	a, err := r.Artifacts.Get(ctx, key)
	if errors.Is(err, artifact.ErrBusy) {
		return a, errSharedBuild
	}
	if !errors.Is(err, artifact.ErrAbsent) || r.Jobs == nil {
		return a, err
	}
	if a, err = r.awaitJob(ctx, key, r.Jobs.Store); err != nil {
		return a, err
	}
	r.logStored(ctx, a)
	return artifact.Artifact{}, r.Artifacts.Record(ctx, key, checkpoint.Built{Weights: ".", Bytes: a.Bytes})
}

func (r *run) logStored(ctx context.Context, a artifact.Artifact) {
	r.infof(ctx, "Stored artifact %s (%s)", a.Key, humanize.Bytes(uint64(a.Bytes)))
}
