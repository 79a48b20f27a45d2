package lifecycle

import (
	"context"
	"fmt"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
)

// Promote makes a submission the champion. Its owner may once its verdict against
// the champion is better. An admin may at any time, and may so bring back a former
// champion that is still warm; with force, even one that fails too many battles.
func (l *Lifecycle) Promote(ctx context.Context, c account.Caller, id submission.ID, force bool) (submission.Submission, error) {
	before, err := l.Managed(ctx, c, id)
	if err != nil {
		return before, err
	}
	warm := l.warm(ctx, before)
	return l.request(ctx, c, id, func(tx store.Tx, s submission.Submission) error {
		champion, err := arena.Champion(ctx, tx, s.Arena)
		if err != nil || (s.Champion && s.Status == lease.Deployed) {
			return err
		}
		if err := mayPromote(c, s, champion, force); err != nil {
			return err
		}
		if s.Status != lease.Deployed && (!warm || s.Run != before.Run) {
			return fault.New(fault.Conflict, "wrong_status", "%s is %s, so it cannot be the champion", id, s.Status).
				WithHint("promote it once it is deployed")
		}
		return l.crownWarm(ctx, tx, s, agentFor(c).Because("promoted by %s", c.Owner))
	})
}

func mayPromote(c account.Caller, s submission.Submission, champion *submission.Submission, force bool) error {
	t := s.Trial
	won := t != nil && t.Verdict == trial.Better && champion != nil && t.Champion == champion.ID
	switch {
	case s.Withheld:
		return fault.New(fault.Conflict, "withheld", "%s has no family-friendly score that reaches the minimum", s.ID).WithHint("wait for its score, or lower safety.minimum")
	case c.Role != account.Admin && s.Status != lease.Deployed:
		return fault.New(fault.Forbidden, "not_proven", "%s is %s, and a developer may promote only a submission that is deployed and has won its trial", s.ID, s.Status).
			WithHint("deploy it for a new trial, or ask an admin")
	case c.Role != account.Admin && t != nil && t.Verdict == trial.NoWorse:
		return fault.New(fault.Forbidden, "not_proven", "%s is shown only to be no worse, and so only an admin may promote it", s.ID).
			WithHint("show an admin its cost and speed, or resubmit it with the goal better")
	case c.Role != account.Admin && (!won || force):
		return fault.New(fault.Forbidden, "not_proven", "a developer may promote only a submission whose verdict against the champion is better").
			WithHint("wait for the verdict, or ask an admin")
	case !t.Reliable() && !force:
		return fault.New(fault.Conflict, "unreliable", "%s %s", s.ID, unreliability(t)).
			WithHint("fix it, then deactivate and redeploy it for a new trial; or an admin may promote it with --force")
	}
	return nil
}

func unreliability(t *submission.Trial) string {
	return fmt.Sprintf("failed %d of the %d battles of its trial, which is over 1%%", t.Failures, t.Battles)
}

// crown gives s the title. The champion that it replaces stays warm for the grace period, so that this can be undone at once.
func (l *Lifecycle) crown(ctx context.Context, tx store.Tx, s submission.Submission, reason string) error {
	former, err := arena.Dethrone(ctx, tx, s.Arena)
	if err == nil && former != nil && former.Status == lease.Deployed {
		err = l.leases.Change(ctx, tx, former.Lease, lease.Inactive, lease.Verdict.Because("%s replaced it as the champion; it stays warm for %s", s.ID, l.config.GracePeriod))
	}
	if err != nil {
		return err
	}
	return l.arenas.Crown(ctx, tx, s, reason)
}

// Succession says what will answer for the champion once it is taken out.
type Succession struct {
	Deactivate string         `json:"deactivate" doc:"What a deactivation would mean, in words. Empty unless it is the champion."`
	Teardown   string         `json:"teardown" doc:"Likewise for a teardown."`
	Successor  *submission.ID `json:"successor" doc:"The former champion that a teardown would give the title back to."`

	successorsRun int64
}

// Succession returns what taking s out would mean. The title goes back to the latest former
// champion that can answer at once, and only on a teardown. It may ask endpoints, so no transaction may be open.
func (l *Lifecycle) Succession(ctx context.Context, s submission.Submission) (Succession, error) {
	if !s.Champion || s.Status == lease.Torndown {
		return Succession{}, nil
	}
	keeps := fmt.Sprintf("%s is the champion, and keeps the title. %s", s.ID, arena.WhileChampionIsOut)
	ids, err := l.db.FormerChampions(ctx, string(s.Arena))
	if err != nil {
		return Succession{}, err
	}
	for _, id := range ids {
		former, err := submission.Get(ctx, l.db.Queries, submission.ID(id))
		if err != nil {
			return Succession{}, err
		}
		if former.Status == lease.Deployed || l.warm(ctx, former) {
			returns := fmt.Sprintf("%s is the champion. The former champion, %s, takes the title back and answers for it.", s.ID, former.ID)
			return Succession{Deactivate: keeps, Teardown: returns, Successor: &former.ID, successorsRun: former.Run}, nil
		}
	}
	return Succession{Deactivate: keeps, Teardown: keeps}, nil
}

// handBack gives the title of a champion that is being torn down to its successor, if it has one that has not changed since.
func (l *Lifecycle) handBack(ctx context.Context, tx store.Tx, s *submission.Submission, plan Succession) error {
	if !s.Champion || plan.Successor == nil {
		return nil
	}
	former, err := submission.Get(ctx, tx.Queries, *plan.Successor)
	if err != nil || former.Run != plan.successorsRun {
		return err
	}
	if err := l.crownWarm(ctx, tx, former, lease.Manager.Because("%s was torn down, and this was the champion before it", s.ID)); err != nil {
		return err
	}
	*s, err = submission.Get(ctx, tx.Queries, s.ID)
	return err
}

// crownWarm is [Lifecycle.crown] for a submission that is deployed, or is inactive with its engine running.
func (l *Lifecycle) crownWarm(ctx context.Context, tx store.Tx, s submission.Submission, reason string) error {
	if !s.Champion {
		if err := l.crown(ctx, tx, s, reason); err != nil || s.Status == lease.Deployed {
			return err
		}
	}
	s.Champion, s.Primary = true, true
	return l.Change(ctx, tx, s, lease.Deployed, reason+", on its running engine")
}
