package fleet

import (
	"context"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
)

var errWeightsGone = fault.New(fault.Blocked, "weights_missing", "its weights are gone from where Gauntlet stored them")

// refetch has a deployment's weights brought back in the background. Meanwhile no plan is made for it, so its row has one writer.
func (f *Fleet) refetch(ctx context.Context, site Site, d Deployment) error {
	note := func() error { return f.db.Write(ctx, func(tx store.Tx) error { return save(ctx, tx, d) }) }
	f.ready.Delete(d.ID)
	d.Waiting = "its weights are being fetched again"
	if err := note(); err != nil {
		return err
	}
	f.stopping.Store(d.ID, true)
	f.stops.Go(func() {
		defer f.stopping.Delete(d.ID)
		err := f.config.Refetch(ctx, site, d.Artifact)
		if err == nil || ctx.Err() != nil {
			return
		}
		f.log.Warn("cannot fetch an engine's weights again", "deployment", d.ID, "err", err)
		d = d.becomes(Failed, time.Now())
		d.LastError = errWeightsGone.Message + ", and were not fetched again: " + fault.From(err).Summary()
		_ = note() // if this fails, the next round comes here again
	})
	return nil
}
