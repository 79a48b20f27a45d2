package arena

import (
	"context"
	"math/rand/v2"

	"gauntlet/internal/lifecycle"
	"gauntlet/internal/submission"
)

// roster is the deployed submissions as of one event.
type roster struct {
	event    int64
	deployed []submission.Submission
}

// currentRoster costs one small read unless a status has changed.
func (a *Arena) currentRoster(ctx context.Context) (*roster, error) {
	event, err := a.db.LastNumber(ctx, lifecycle.Events)
	if err != nil {
		return nil, err
	}
	if r := a.roster.Load(); r != nil && r.event == event {
		return r, nil
	}
	deployed, err := submission.List(ctx, a.db.Queries, submission.Filter{Status: submission.Deployed})
	if err != nil {
		return nil, err
	}
	r := &roster{event: event, deployed: deployed}
	a.roster.Store(r)
	return r, nil
}

// draw picks up to two contestants whose engines run, in random order.
func (a *Arena) draw(ctx context.Context) ([]submission.Submission, error) {
	r, err := a.currentRoster(ctx)
	if err != nil {
		return nil, err
	}
	var drawn []submission.Submission
	for _, i := range rand.Perm(len(r.deployed)) {
		if _, err := r.deployed[i].Engine(ctx, a.fleet); err == nil {
			drawn = append(drawn, r.deployed[i])
		}
		if len(drawn) == 2 {
			break
		}
	}
	return drawn, nil
}
