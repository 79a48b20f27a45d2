package lease

import (
	"context"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// admission is how far a lease in its Templater has come through the queue.
type admission string

const (
	needsPlace   admission = "" // among the deployed contestants
	needsMembers admission = "gathering"
	needsEngine  admission = "needs_engine"
	needsMemory  admission = "needs_memory"
	admitted     admission = "admitted"
)

// queuePosition is what stands between a lease and its engine. The queue is in order of
// creation, and a lease that can share an engine passes those that wait for one of their own.
type queuePosition struct {
	occupants int64 // the contestants that are deployed, or past the queue and on their way
	// These count the leases that are queued ahead.
	ahead, forAPlace, inSite, forMemory int64
}

func readQueue(ctx context.Context, tx store.Tx, l Lease, site string) (queuePosition, error) {
	if l.Purpose == ForScorer { // whoever waits for it has a place in the queue already
		return queuePosition{}, nil
	}
	groups, err := tx.CountActiveLeases(ctx, l.Seq)
	return positionAmong(groups, site), err
}

func positionAmong(groups []query.CountActiveLeasesRow, site string) (p queuePosition) {
	for _, g := range groups {
		stage, state := Stage(g.Stage), admission(g.Admission)
		switch {
		case Purpose(g.Purpose) == ForScorer, stage == Upload, stage == UploadAMD, state == needsMembers:
		case stage != Template || state == admitted:
			if Purpose(g.Purpose) == ForContestant {
				p.occupants += g.Total
			}
		default:
			p.ahead += g.Older
			if state == needsPlace && Purpose(g.Purpose) == ForContestant {
				p.forAPlace += g.Older
			}
			if g.Site == site {
				p.inSite += g.Older
			}
			if g.Site == site && state == needsMemory {
				p.forMemory += g.Older
			}
		}
	}
	return p
}

// hasPlace reports whether a lease may be deployed once so many others have been.
// The primary one always may: nothing frees a place while it is out.
func (ls *Leases) hasPlace(l Lease, others int64) bool {
	return ls.config.MaxDeployed == 0 || l.Purpose != ForContestant || l.Primary || others < int64(ls.config.MaxDeployed)
}

// HasPlace reports whether an inactive lease may be deployed at once.
func (ls *Leases) HasPlace(ctx context.Context, tx store.Tx, l Lease) (bool, error) {
	position, err := readQueue(ctx, tx, l, "")
	return ls.hasPlace(l, position.occupants), err
}
