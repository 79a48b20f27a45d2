package pipeline

import (
	"context"
	"fmt"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
)

// deploy waits for the fleet to bring up the engine that the submission holds.
func (r *run) deploy(ctx context.Context) error {
	if r.lease.Recipe.IsBlend() {
		return r.skip(ctx, "its members run already")
	}
	if r.lease.Recipe.Endpoint != nil {
		return r.skip(ctx, "the endpoint runs already")
	}
	if err := r.engineReady(ctx, r.lease.Instance); err != nil {
		return err
	}
	r.infof(ctx, "The %s is ready after %.2fs", r.engineName(r.lease.Instance), time.Since(r.lease.StageStartedAt).Seconds())
	return r.checkTemplate(ctx)
}

// enginesReady is [run.engineReady] for all that a reply needs: a blend's members and the reward models too. After a restart, each loads again.
func (r *run) enginesReady(ctx context.Context) error {
	for _, m := range r.lease.Instances() {
		if err := r.engineReady(ctx, m); err != nil {
			return err
		}
		if m.Reward.Runner == nil {
			continue
		}
		scorer, err := r.deployedScorer(ctx, m.Reward)
		if err == nil {
			err = r.engineReady(ctx, scorer.Instance)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// engineReady returns a wait while an engine starts, and a fault
// with its last log lines once the fleet has given up on it.
func (r *run) engineReady(ctx context.Context, m lease.Instance) error {
	if m.Recipe.Endpoint != nil {
		return nil
	}
	d, err := fleet.Get(ctx, r.DB.Queries, m.Deployment)
	switch {
	case err != nil || d.State == fleet.Ready:
		return err
	case d.State == fleet.Failed:
		return fault.New(fault.Blocked, "engine_died", "the engine died, and its last log lines were: %s\nNext", d.LastError).
			WithHint("run `gauntlet doctor` on the server, fix what the engine reports, then redeploy")
	case d.Deaths > 0:
		return job.Wait(fmt.Sprintf("%s to restart after death %d: %s", r.engineName(m), d.Deaths, d.LastError))
	case d.Waiting != "":
		return job.Wait(r.engineName(m) + " to be ready: " + d.Waiting)
	default:
		return job.Wait(r.engineName(m) + " to be ready")
	}
}

func (r *run) engineName(m lease.Instance) string {
	site, _ := r.Fleet.Site(m.Recipe.Cluster) // one that has gone had engines too
	return site.Describe(m.Deployment)
}
