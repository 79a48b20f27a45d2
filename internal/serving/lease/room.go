package lease

import (
	"cmp"
	"context"
	"slices"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
)

// CheckRoom returns a fault if the artifact, of these sizes, can never run beside the
// primary leases. No wait would end, since those are the ones that stay.
func (ls *Leases) CheckRoom(ctx context.Context, name string, key artifact.Key, sizes checkpoint.Sizes, site fleet.Site, target checkpoint.Target) error {
	running, err := ls.enginesAt(ctx, ls.db.Queries, site)
	return cmp.Or(err, checkRoom(running, name, key, sizes, target))
}

func checkRoom(running []fleet.Running, name string, key artifact.Key, sizes checkpoint.Sizes, target checkpoint.Target) error {
	var champions []hardware.Claim
	for _, e := range running {
		if e.Artifact == key {
			return nil
		}
		if e.Primary != "" {
			champions = append(champions, e.Claim)
		}
	}
	return target.CheckRoom(name, sizes, champions...)
}

func (ls *Leases) enginesAt(ctx context.Context, q *query.Queries, site fleet.Site) ([]fleet.Running, error) {
	running, err := ls.fleet.List(ctx, q)
	return slices.DeleteFunc(running, func(e fleet.Running) bool { return e.Site != site.Name }), err
}

// makeRoom finds the place for a submission's own engine. If there is none, the head of the queue
// tears down the inactive leases in its way, and has its room once their engines have stopped.
func (ls *Leases) makeRoom(ctx context.Context, tx store.Tx, l Lease, site fleet.Site, target checkpoint.Target, position queuePosition) (hardware.Claim, admission, error) {
	running, err := ls.enginesAt(ctx, tx.Queries, site)
	if err := cmp.Or(err, checkRoom(running, l.Recipe.Subject(), l.Artifact, l.Weights.Sizes, target)); err != nil {
		return hardware.Claim{}, "", err
	}
	beside := func(others []fleet.Running) (hardware.Claim, admission) {
		var taken []hardware.Claim
		for _, d := range others {
			taken = append(taken, d.Claim)
		}
		claim, fits := target.Place(l.Weights.Footprint, taken...)
		switch {
		case site.Cluster == nil && l.Purpose != ForScorer && ls.config.MaxEngines > 0 && position.ahead+countEngines(others) >= int64(ls.config.MaxEngines):
			return claim, needsEngine
		case !fits || position.forMemory > 0: // or small models would keep a large one waiting for ever
			return claim, needsMemory
		default:
			return claim, admitted
		}
	}
	claim, state := beside(running)
	if state == admitted || position.inSite > 0 {
		return claim, state, nil
	}

	holds, err := tx.EngineHolds(ctx)
	staying := slices.DeleteFunc(running, func(d fleet.Running) bool { return !d.Held })
	evicted := evictions(staying, idleEngines(holds), func(others []fleet.Running) bool {
		_, state := beside(others)
		return state == admitted
	})
	for _, h := range holds {
		if err == nil && slices.Contains(evicted, fleet.DeploymentID(h.Resource)) {
			err = ls.evict(ctx, tx, ID(h.Holder))
		}
	}
	return claim, state, err
}

// countEngines counts what MaxEngines limits. The primary leases' engines are one together: they never
// make way, so each would otherwise take a place from all the others for good. Memory still limits them.
func countEngines(running []fleet.Running) int64 {
	var primary, others int64
	for _, e := range running {
		switch {
		case e.Scoring != nil:
		case e.Primary != "":
			primary = 1
		default:
			others++
		}
	}
	return primary + others
}

// evict does not say who needs the room, since a lease's log is read by people who may not know of the other.
func (ls *Leases) evict(ctx context.Context, tx store.Tx, id ID) error {
	l, err := Get(ctx, tx.Queries, id)
	if err != nil || l.Status == Torndown { // a blend may be on several of the engines
		return err
	}
	return ls.Change(ctx, tx, l, Torndown, Manager.Because("another model needs its room"))
}

// idleEngines returns the engines with only evictable holds, from the one that has been
// idle longest. holds are in the order that their holders last changed.
func idleEngines(holds []query.EngineHoldsRow) (idle []fleet.DeploymentID) {
	for i, candidate := range holds {
		same := func(h query.EngineHoldsRow) bool { return h.Resource == candidate.Resource }
		firm := func(h query.EngineHoldsRow) bool { return same(h) && !h.Evictable }
		if !slices.ContainsFunc(holds[i+1:], same) && !slices.ContainsFunc(holds, firm) {
			idle = append(idle, fleet.DeploymentID(candidate.Resource))
		}
	}
	return idle
}

// evictions returns the idle engines that must go for there to be room. It spares each
// that it can, from the most recently used, and all of them if no eviction would do.
func evictions(running []fleet.Running, idle []fleet.DeploymentID, roomBeside func([]fleet.Running) bool) []fleet.DeploymentID {
	roomWithout := func(gone []fleet.DeploymentID) bool {
		return roomBeside(slices.DeleteFunc(slices.Clone(running), func(d fleet.Running) bool { return slices.Contains(gone, d.ID) }))
	}
	if !roomWithout(idle) {
		return nil
	}
	evicted := idle
	for i := range slices.Backward(idle) {
		if fewer := slices.Delete(slices.Clone(evicted), i, i+1); roomWithout(fewer) {
			evicted = fewer
		}
	}
	return evicted
}
