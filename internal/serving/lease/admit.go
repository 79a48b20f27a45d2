package lease

import (
	"context"
	"fmt"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
)

// Admit gives a pending lease, which tx has locked, its place among the deployed
// and its hold on an engine. If there is no room, it returns what the lease is queued for.
func (ls *Leases) Admit(ctx context.Context, tx store.Tx, l Lease, site fleet.Site, target checkpoint.Target) (queuedFor string, err error) {
	note := func(state admission) error {
		return tx.SetAdmission(ctx, query.SetAdmissionParams{ID: string(l.ID), Admission: string(state), Site: site.Name})
	}
	// If it was admitted before a restart, it must not be counted against itself.
	if err := note(needsPlace); err != nil {
		return "", err
	}
	state, queuedFor, err := ls.admit(ctx, tx, l, site, target)
	if err != nil {
		return "", err
	}
	return queuedFor, note(state)
}

func (ls *Leases) admit(ctx context.Context, tx store.Tx, l Lease, site fleet.Site, target checkpoint.Target) (_ admission, queuedFor string, _ error) {
	if l.Recipe.IsBlend() {
		if member, err := ls.holdBlendMembers(ctx, tx, l); err != nil || member != "" {
			return needsMembers, member, err
		}
	}
	const queued = "room, as number %d in the queue: %s, and a verdict or `gauntlet %s` frees room"
	position, err := readQueue(ctx, tx, l, site.Name)
	if err != nil || !ls.hasPlace(l, position.occupants+position.forAPlace) {
		return needsPlace, fmt.Sprintf(queued, position.ahead+1, fmt.Sprint("lifecycle.max_deployed is ", ls.config.MaxDeployed), "deactivate"), err
	}
	if !l.HasEngine() {
		return admitted, "", nil
	}

	d, exists, err := ls.fleet.Choose(ctx, tx, site, l.Artifact, l.Weights.ContextLength, l.Recipe.GenerationParams)
	state := admitted
	if err == nil && !exists {
		d.Scoring, d.Parsers = l.Weights.Scoring, l.Weights.Parsers
		d.Claim, state, err = ls.makeRoom(ctx, tx, l, site, target, position)
	}
	switch {
	case err != nil:
		return state, "", err
	case state == needsEngine:
		return state, fmt.Sprintf(queued, position.ahead+1, fmt.Sprint("lifecycle.max_engines is ", ls.config.MaxEngines), "teardown"), nil
	case state == needsMemory:
		return state, fmt.Sprintf(queued, position.inSite+1, fmt.Sprintf("its engine needs %s", d.Need), "teardown"), nil
	default:
		return state, "", takeEngine(ctx, tx, l.ID, site, d)
	}
}

func takeEngine(ctx context.Context, tx store.Tx, id ID, site fleet.Site, chosen fleet.Deployment) error {
	d, err := fleet.Provide(ctx, tx, chosen)
	if err != nil {
		return err
	}
	if err := holdDeployment(ctx, tx, id, d.ID); err != nil {
		return err
	}
	// That it was running already would tell of another arena's model.
	return Log(ctx, tx, id, Info, "Using %s, with %d slots and %d tokens, in %s", site.Describe(d.ID), d.Slots, d.ContextTokens, d.Claim)
}
