package pipeline

import (
	"context"
	"fmt"
	"time"

	"gauntlet/internal/fault"
	"gauntlet/internal/fleet"
)

// deploy waits for the fleet to bring up the engine that the submission holds.
func (r *run) deploy(ctx context.Context) error {
	if r.sub.Recipe.Endpoint != nil {
		return r.skip(ctx, "the endpoint runs already")
	}
	if err := r.engineReady(ctx); err != nil {
		return err
	}
	r.infof(ctx, "Engine %s ready after %.2fs", r.sub.Deployment, time.Since(r.sub.StageStartedAt).Seconds())
	return nil
}

// engineReady returns a wait while the submission's engine starts, and a fault
// with its last words once the fleet has given up on it.
func (r *run) engineReady(ctx context.Context) error {
	if r.sub.Recipe.Endpoint != nil {
		return nil
	}
	d, err := fleet.Get(ctx, r.DB.Queries, r.sub.Deployment)
	switch {
	case err != nil || d.State == fleet.Ready:
		return err
	case d.State == fleet.Failed:
		return fault.New(fault.Blocked, "engine_died", "the engine died, and its last words were: %s\nNext", d.LastWords).
			WithHint("run `gauntlet doctor` on the server, mend what the engine reports, then redeploy")
	case d.Deaths > 0:
		return waitError{fmt.Sprintf("engine %s to restart after death %d: %s", d.ID, d.Deaths, d.LastWords)}
	default:
		return waitError{fmt.Sprintf("engine %s to be ready", d.ID)}
	}
}
