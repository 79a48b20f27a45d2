package battle

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/activity"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
)

// A submission that keeps coming and going has outageBurst outages reported, and then one in each outageInterval.
const (
	outageBurst    = 5
	outageInterval = 10 * time.Minute
)

// outages knows which submissions this replica has reported as not answering.
type outages struct {
	mu       sync.Mutex
	open     map[submission.ID]bool
	limiters map[submission.ID]*rate.Limiter
}

func newOutages() *outages {
	return &outages{open: map[submission.ID]bool{}, limiters: map[submission.ID]*rate.Limiter{}}
}

// begin reports whether an outage is news.
func (o *outages) begin(id submission.ID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.limiters[id] == nil {
		o.limiters[id] = rate.NewLimiter(rate.Every(outageInterval), outageBurst)
	}
	if o.open[id] || !o.limiters[id].Allow() {
		return false
	}
	o.open[id] = true
	return true
}

// end reports whether there was an outage to end.
func (o *outages) end(id submission.ID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer delete(o.open, id)
	return o.open[id]
}

// reportOutage takes a cause in Gauntlet's own words, since an engine's may repeat what someone wrote.
func (bs *Battles) reportOutage(ctx context.Context, id submission.ID, cause string) error {
	if !bs.health.outages.begin(id) {
		return nil
	}
	return bs.report(ctx, id, activity.Outage, lease.Warning, "does not answer, and is left out of battles: "+cause)
}

func (bs *Battles) reportRecovery(ctx context.Context, id submission.ID) error {
	if !bs.health.outages.end(id) {
		return nil
	}
	return bs.report(ctx, id, activity.Recovery, lease.Info, "answers again")
}

// report tells the owner and the operator. One transaction would take the lifecycle's locks in another order.
func (bs *Battles) report(ctx context.Context, id submission.ID, kind activity.Kind, level lease.Level, what string) error {
	message := lease.Printable(string(id) + " " + what)
	if err := bs.db.Write(ctx, func(tx store.Tx) error { return lease.Log(ctx, tx, id, level, "%s", message) }); err != nil {
		return err
	}
	return bs.db.Write(ctx, func(tx store.Tx) error { return activity.Record(ctx, tx, kind, string(id), message) })
}
