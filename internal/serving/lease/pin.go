package lease

import (
	"context"

	"gauntlet/internal/platform/store"
)

// Pin fixes each of the lease's endpoints to its settings: see [fleet.Fleet.Pin]. [SaveModel] stores that.
func (ls *Leases) Pin(l Lease) error {
	for _, e := range l.Endpoints() {
		if err := ls.fleet.Pin(e); err != nil {
			return err
		}
	}
	return nil
}

// CheckPins refuses a lease whose endpoint has changed.
func (ls *Leases) CheckPins(l Lease) error {
	for _, e := range l.Endpoints() {
		if _, err := ls.fleet.Locate(*e); err != nil {
			return err
		}
	}
	return nil
}

// PinStored pins the stored leases that have an endpoint and no pin, as those of format 1 do.
// One whose endpoint is not in the settings is left for a later start.
func (ls *Leases) PinStored(ctx context.Context) error {
	ids, err := ls.db.UnpinnedLeases(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	return ls.db.Write(ctx, func(tx store.Tx) error {
		for _, id := range ids {
			l, err := Lock(ctx, tx, ID(id))
			if err != nil {
				return err
			}
			if ls.Pin(l) != nil {
				continue
			}
			if err := SaveModel(ctx, tx, l); err != nil {
				return err
			}
		}
		return nil
	})
}
