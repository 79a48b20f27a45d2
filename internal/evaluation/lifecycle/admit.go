package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
)

// Admit gives a pending submission, which tx has locked, its place among the deployed
// and its hold on an engine. If there is no room, it returns what the submission
// is queued for. The queue is in order of submission, and a submission that can
// share an engine passes those that wait for one of their own.
func (l *Lifecycle) Admit(ctx context.Context, tx store.Tx, s submission.Submission, site fleet.Site, target checkpoint.Target) (queuedFor string, err error) {
	ahead, err := tx.QueuedAhead(ctx, query.QueuedAheadParams{Seq: s.Seq, Site: site.Name})
	if err != nil {
		return "", err
	}
	note := func(admission string) error {
		return tx.SetAdmission(ctx, query.SetAdmissionParams{ID: string(s.ID), Admission: admission, Site: site.Name})
	}
	// If it was admitted before a restart, it must not be counted against itself.
	if err := note(""); err != nil {
		return "", err
	}
	if s.Kind == submission.Blend {
		if member, err := l.gather(ctx, tx, s); err != nil || member != "" {
			return member, errors.Join(err, note("gathering"))
		}
	}
	isScorer := s.Kind == submission.ScorerKind
	if isScorer { // whoever waits for it has a place in the queue already
		ahead = query.QueuedAheadRow{}
	}
	const queued = "room, as number %d in the queue: %s, and a verdict or `gauntlet %s` frees room"
	if room, err := l.roomFor(ctx, tx, s, ahead.ForAPlace); err != nil || !room && !isScorer {
		return fmt.Sprintf(queued, ahead.Total+1, fmt.Sprint("lifecycle.max_deployed is ", l.config.MaxDeployed), "deactivate"), err
	}
	if s.Recipe.Endpoint != nil || s.Kind == submission.Blend {
		return "", note("admitted")
	}

	d, exists, err := l.fleet.Choose(ctx, tx, site, s.Artifact, s.Model.ContextLength, s.Recipe.GenerationParams)
	if err != nil {
		return "", err
	}
	if !exists {
		var short shortage
		d.Scoring = s.Model.Scoring
		switch d.Claim, short, err = l.makeRoom(ctx, tx, s, site, target, ahead); {
		case err != nil:
			return "", err
		case short == ofEngines:
			return fmt.Sprintf(queued, ahead.Total+1, fmt.Sprint("lifecycle.max_engines is ", l.config.MaxEngines), "teardown"), note(string(short))
		case short == ofMemory:
			return fmt.Sprintf(queued, ahead.InSite+1, fmt.Sprintf("its engine needs %s", d.Need), "teardown"), note(string(short))
		}
	}
	return "", errors.Join(takeEngine(ctx, tx, s.ID, site, d), note("admitted"))
}

func takeEngine(ctx context.Context, tx store.Tx, id submission.ID, site fleet.Site, chosen fleet.Deployment) error {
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
	return submission.Log(ctx, tx, id, submission.Info, "%s %s, with %d slots and %d tokens, in %s", verb, site.Describe(d.ID), d.Slots, d.ContextTokens, d.Claim)
}

// roomFor reports whether a submission may be deployed once those ahead of it have been.
// The champion always may: no verdict can free room while it is out.
func (l *Lifecycle) roomFor(ctx context.Context, tx store.Tx, s submission.Submission, ahead int64) (bool, error) {
	if l.config.MaxDeployed == 0 || s.Champion {
		return true, nil
	}
	occupants, err := tx.CountOccupants(ctx)
	return occupants+ahead < int64(l.config.MaxDeployed), err
}
