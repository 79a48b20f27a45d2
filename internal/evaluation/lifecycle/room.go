package lifecycle

import (
	"cmp"
	"context"
	"slices"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
)

// CheckRoom returns a fault if the artifact, of these sizes, can never run beside the
// champion. No verdict would end such a wait, since the champion is the one that stays.
func (l *Lifecycle) CheckRoom(ctx context.Context, name string, key artifact.Key, sizes checkpoint.Sizes, site fleet.Site, target checkpoint.Target) error {
	running, err := l.enginesAt(ctx, l.db.Queries, site)
	return cmp.Or(err, checkRoom(running, name, key, sizes, target))
}

func checkRoom(running []fleet.Running, name string, key artifact.Key, sizes checkpoint.Sizes, target checkpoint.Target) error {
	var beside checkpoint.Neighbour
	for _, e := range running {
		if e.Artifact == key {
			return nil
		}
		if e.Champion != "" {
			beside = checkpoint.Neighbour{Name: "the champion, " + e.Champion, Claim: e.Claim}
		}
	}
	return target.CheckRoom(name, sizes, beside)
}

func (l *Lifecycle) enginesAt(ctx context.Context, q *query.Queries, site fleet.Site) ([]fleet.Running, error) {
	running, err := l.fleet.List(ctx, q)
	return slices.DeleteFunc(running, func(e fleet.Running) bool { return e.Site != site.Name }), err
}

// A shortage is what keeps another engine from starting.
type shortage string

const (
	ofEngines shortage = "needs_engine"
	ofMemory  shortage = "needs_memory"
)

// makeRoom finds the place for a submission's own engine. If there is none, the head of the queue
// tears down the inactive submissions in its way, and has its room once their engines have stopped.
func (l *Lifecycle) makeRoom(ctx context.Context, tx store.Tx, s submission.Submission, site fleet.Site, target checkpoint.Target, ahead query.QueuedAheadRow) (hardware.Claim, shortage, error) {
	running, err := l.enginesAt(ctx, tx.Queries, site)
	if err := cmp.Or(err, checkRoom(running, s.Recipe.Subject(), s.Artifact, s.Model.Sizes, target)); err != nil {
		return hardware.Claim{}, "", err
	}
	beside := func(others []fleet.Running) (hardware.Claim, shortage) {
		var taken []hardware.Claim
		generators := ahead.Total
		for _, d := range others {
			if taken = append(taken, d.Claim); d.Scoring == nil {
				generators++
			}
		}
		claim, fits := target.Place(s.Model.Footprint, taken...)
		switch {
		case site.Cluster == nil && s.Kind != submission.ScorerKind && l.config.MaxEngines > 0 && generators >= int64(l.config.MaxEngines):
			return claim, ofEngines
		case !fits || ahead.ForMemory > 0: // or small models would keep a large one waiting for ever
			return claim, ofMemory
		default:
			return claim, ""
		}
	}
	claim, short := beside(running)
	if short == "" || ahead.InSite > 0 {
		return claim, short, nil
	}

	holds, err := tx.EngineHolds(ctx)
	staying := slices.DeleteFunc(running, func(d fleet.Running) bool { return !d.Held })
	evicted := evictions(staying, idleEngines(holds), func(others []fleet.Running) bool {
		_, short := beside(others)
		return short == ""
	})
	for _, h := range holds {
		if err == nil && slices.Contains(evicted, fleet.DeploymentID(h.Resource)) {
			err = l.evict(ctx, tx, submission.ID(h.Holder), s.ID)
		}
	}
	return claim, short, err
}

func (l *Lifecycle) evict(ctx context.Context, tx store.Tx, id, waiter submission.ID) error {
	s, err := submission.Get(ctx, tx.Queries, id)
	if err != nil || s.Status == submission.Torndown { // a blend may be on several of the engines
		return err
	}
	return l.Change(ctx, tx, s, submission.Torndown, Manager.Because("%s needs its room", waiter))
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
