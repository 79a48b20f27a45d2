package lease

import (
	"context"
	"errors"
	"fmt"

	"gauntlet/internal/platform/activity"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
)

// ReportCrash tells the operator of an engine's death, and adds it to the log of each lease that was served by it.
// An engine that never served fails its leases' stage, which says why.
func ReportCrash(ctx context.Context, db *store.DB, d fleet.Deployment) error {
	what := "stopped, and is being restarted"
	switch {
	case !d.Proven:
		what = "did not start"
	case d.State == fleet.Failed:
		what = fmt.Sprintf("stopped %d times in a row, and is not restarted", d.Deaths)
	}
	// Each write is its own transaction: together they would take the lifecycle's locks in another order.
	err := db.Write(ctx, func(tx store.Tx) error {
		return activity.Record(ctx, tx, activity.Crash, string(d.ID), Printable("the engine "+what+": "+d.LastError))
	})
	if err != nil || !d.Proven {
		return err
	}
	holds, err := db.EngineHolders(ctx)
	for _, hold := range holds {
		if hold.Resource == string(d.ID) {
			err = errors.Join(err, db.Write(ctx, func(tx store.Tx) error {
				return Log(ctx, tx, ID(hold.Holder), Warning, "Its engine %s: %s", what, d.LastError)
			}))
		}
	}
	return err
}
