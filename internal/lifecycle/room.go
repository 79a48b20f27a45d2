package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gauntlet/internal/fleet"
	"gauntlet/internal/store"
	"gauntlet/internal/store/query"
	"gauntlet/internal/submission"
)

// Admit gives a pending submission, which tx has locked, its place among the deployed
// and its hold on an engine. If there is no room, it returns what the submission
// is queued for. The queue is in order of submission, and a submission that can
// share an engine passes those that wait for one of their own.
func (l *Lifecycle) Admit(ctx context.Context, tx store.Tx, s submission.Submission) (queuedFor string, err error) {
	ahead, err := tx.QueuedAhead(ctx, s.Seq)
	if err != nil {
		return "", err
	}
	note := func(admission string) error {
		return tx.SetAdmission(ctx, query.SetAdmissionParams{ID: string(s.ID), Admission: admission})
	}
	// If it was admitted before a restart, it must not be counted against itself.
	if err := note(""); err != nil {
		return "", err
	}
	const queued = "room, as number %d in the queue: lifecycle.%s is %d, and a verdict or `gauntlet %s` frees one"
	if room, err := l.roomForOneMore(ctx, tx, ahead.ForAPlace); err != nil || !room {
		return fmt.Sprintf(queued, ahead.Total+1, "max_deployed", l.config.MaxDeployed, "deactivate"), err
	}
	if s.Recipe.Endpoint != nil {
		return "", note("admitted")
	}

	d, exists, err := l.fleet.Choose(ctx, tx, s.Artifact, s.Recipe.GenerationParams)
	if err != nil {
		return "", err
	}
	if !exists {
		if room, err := l.makeRoomForEngine(ctx, tx, s.ID, ahead.Total); err != nil || !room {
			return fmt.Sprintf(queued, ahead.Total+1, "max_engines", l.config.MaxEngines, "teardown"), errors.Join(err, note("needs_engine"))
		}
	}
	return "", errors.Join(takeEngine(ctx, tx, s.ID, d), note("admitted"))
}

func takeEngine(ctx context.Context, tx store.Tx, id submission.ID, chosen fleet.Deployment) error {
	d, err := fleet.Provide(ctx, tx, chosen)
	if err == nil {
		err = holdDeployment(ctx, tx, id, d.ID)
	}
	if err != nil {
		return err
	}
	verb := "Using"
	if d.State == fleet.Ready {
		verb = "Sharing the running"
	}
	return submission.Log(ctx, tx, id, submission.Info, "%s engine %s, with %d slots and %d tokens", verb, d.ID, d.Slots, d.ContextTokens)
}

// roomForOneMore reports whether a submission may be deployed once those ahead of it have been.
func (l *Lifecycle) roomForOneMore(ctx context.Context, tx store.Tx, ahead int64) (bool, error) {
	if l.config.MaxDeployed == 0 {
		return true, nil
	}
	occupants, err := tx.CountOccupants(ctx)
	return occupants+ahead < int64(l.config.MaxDeployed), err
}

// makeRoomForEngine reports whether another engine may start now. If not, the head
// of the queue tears down the inactive submissions on one engine, and has its room
// once that engine has stopped.
func (l *Lifecycle) makeRoomForEngine(ctx context.Context, tx store.Tx, waiter submission.ID, ahead int64) (bool, error) {
	if l.config.MaxEngines == 0 {
		return true, nil
	}
	deployments, err := tx.ListDeployments(ctx)
	if err != nil {
		return false, err
	}
	running, stopping := 0, 0
	for _, d := range deployments {
		if fleet.State(d.Deployment.State) != fleet.Failed {
			if running++; d.Holds == 0 {
				stopping++
			}
		}
	}
	if free := l.config.MaxEngines - running; ahead > 0 || free+stopping > 0 {
		return int64(free) > ahead, nil
	}

	holds, err := tx.EngineHolds(ctx)
	if err != nil {
		return false, err
	}
	for _, id := range evictees(holds) {
		s, err := submission.Get(ctx, tx.Queries, id)
		if err == nil {
			err = l.Change(ctx, tx, s, submission.Torndown, Manager.Because("%s needs its room", waiter))
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// evictees returns the holders of the engine that has been idle longest, among
// those with only evictable holds. holds are in the order that their holders last changed.
func evictees(holds []query.EngineHoldsRow) []submission.ID {
	for i, candidate := range holds {
		same := func(h query.EngineHoldsRow) bool { return h.Resource == candidate.Resource }
		firm := func(h query.EngineHoldsRow) bool { return same(h) && !h.Evictable }
		if slices.ContainsFunc(holds[i+1:], same) || slices.ContainsFunc(holds, firm) {
			continue
		}
		var holders []submission.ID
		for _, h := range holds {
			if same(h) {
				holders = append(holders, submission.ID(h.Holder))
			}
		}
		return holders
	}
	return nil
}
