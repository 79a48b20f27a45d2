package lifecycle

import (
	"context"
	"slices"
	"strings"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
)

// Managed reads a submission that the caller owns, or any in their arena for an admin.
func (l *Lifecycle) Managed(ctx context.Context, c account.Caller, id submission.ID) (submission.Submission, error) {
	s, err := submission.Describe(ctx, l.db.Queries, c, id)
	if err == nil && !c.Manages(s.Owner) {
		return submission.Submission{}, fault.New(fault.Forbidden, "not_owner", "%s belongs to %s", id, c.NameFor(s.Owner)).
			WithHint("use its owner's key or an admin's")
	}
	return s, err
}

// deployable is [Lifecycle.Managed] for a submission that has a recipe to run.
func (l *Lifecycle) deployable(ctx context.Context, c account.Caller, id submission.ID) (submission.Submission, error) {
	s, err := l.Managed(ctx, c, id)
	switch {
	case s.Kind == submission.Imported:
		err = fault.New(fault.Conflict, "no_recipe", "%s is only a name from a file of votes", id).WithHint("submit a recipe for it")
	case s.Purpose == lease.ForScorer:
		err = fault.New(fault.Conflict, "no_recipe", "%s is a scorer, which runs whenever it is needed", id).WithHint("redeploy what needs it")
	}
	return s, err
}

// Deactivate takes a submission out of battles. Its engine stays, so a redeploy is instant. A champion keeps its title.
func (l *Lifecycle) Deactivate(ctx context.Context, c account.Caller, id submission.ID) (submission.Submission, error) {
	return l.request(ctx, c, id, func(tx store.Tx, s submission.Submission) error {
		switch {
		case s.Status == lease.Inactive:
			return nil
		case !s.Status.CanBecome(lease.Inactive):
			return fault.New(fault.Conflict, "wrong_status", "%s is %s, so it is in no battles already", id, s.Status).
				WithHint("only a pending or deployed submission can be deactivated")
		}
		return l.Change(ctx, tx, s, lease.Inactive, agentFor(c).Because("deactivated by %s", c.Owner))
	})
}

// Teardown releases a submission's holds. Its record, its votes and the cause of its failure stay. For a champion, see [Lifecycle.Succession].
func (l *Lifecycle) Teardown(ctx context.Context, c account.Caller, id submission.ID) (submission.Submission, error) {
	before, err := l.Managed(ctx, c, id)
	if err != nil {
		return before, err
	}
	succession, err := l.Succession(ctx, before)
	if err != nil {
		return before, err
	}
	return l.request(ctx, c, id, func(tx store.Tx, s submission.Submission) error {
		if s.Status == lease.Torndown {
			return nil
		}
		if err := l.handBack(ctx, tx, &s, succession); err != nil {
			return err
		}
		reason := agentFor(c).Because("torn down by %s", c.Owner)
		if _, failure, _ := strings.Cut(s.Reason, ": "); s.Status == lease.Failed {
			reason += "; before that, " + failure
		}
		return l.Change(ctx, tx, s, lease.Torndown, reason)
	})
}

// Redeploy brings a submission back: at once if it passed its pipeline and its
// engine still runs, and otherwise through the pipeline. The Hub token may be empty.
func (l *Lifecycle) Redeploy(ctx context.Context, c account.Caller, id submission.ID, hubToken string) (submission.Submission, error) {
	before, err := l.deployable(ctx, c, id)
	if err != nil {
		return before, err
	}
	if err := l.followEndpoints(c, before); err != nil {
		return before, err
	}
	warm := l.warm(ctx, before)
	return l.request(ctx, c, id, func(tx store.Tx, s submission.Submission) error {
		room, err := l.leases.HasPlace(ctx, tx, s.Lease)
		switch {
		case err != nil:
			return err
		case s.Status == lease.Pending || s.Status == lease.Deployed:
			return fault.New(fault.Conflict, "wrong_status", "%s is %s already", id, s.Status).
				WithHint("only an inactive, failed or torndown submission can be redeployed")
		}
		if err := l.CheckOpen(ctx, tx, c); err != nil && !s.Champion { // apps depend on it at any date
			return err
		}
		if err := checkActive(ctx, tx, c, s.Owner, string(s.ID)); err != nil {
			return err
		}
		if err := l.followEndpoints(c, s); err != nil {
			return err
		}
		if err := lease.SaveModel(ctx, tx, s.Lease); err != nil {
			return err
		}
		if warm && s.Run == before.Run && room {
			return l.Change(ctx, tx, s, lease.Deployed, agentFor(c).Because("redeployed by %s on its running engine", c.Owner))
		}
		if err := l.checkQueue(ctx, tx, s); err != nil {
			return err
		}
		return l.leases.Renew(ctx, tx, s.Lease, l.HubToken(c, hubToken), agentFor(c).Because("redeployed by %s", c.Owner))
	})
}

// followEndpoints refuses a submission whose endpoint has changed. Only an operator can say that a new address has the same model.
func (l *Lifecycle) followEndpoints(c account.Caller, s submission.Submission) error {
	if c.Operator() {
		return l.leases.Pin(s.Lease)
	}
	return l.leases.CheckPins(s.Lease)
}

// warm reports whether an inactive submission could answer battles this moment.
// It may ask an endpoint, so it is called outside any transaction.
func (l *Lifecycle) warm(ctx context.Context, s submission.Submission) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return s.Status == lease.Inactive && s.Warm() && !slices.ContainsFunc(s.Instances(), func(m lease.Instance) bool {
		if m.Recipe.Endpoint == nil {
			d, err := fleet.Get(ctx, l.db.Queries, m.Deployment)
			return err != nil || d.State != fleet.Ready
		}
		client, _, err := m.Connect(ctx, l.fleet)
		return err != nil || client.Health(ctx) != nil
	})
}

// request runs a caller's change on the locked submission, and returns the submission as it is afterwards.
func (l *Lifecycle) request(ctx context.Context, c account.Caller, id submission.ID, change func(store.Tx, submission.Submission) error) (submission.Submission, error) {
	s, err := l.Managed(ctx, c, id)
	if err != nil {
		return s, err
	}
	err = l.db.Write(ctx, func(tx store.Tx) (err error) {
		if s, err = submission.Lock(ctx, tx, id); err != nil {
			return err
		}
		if err = change(tx, s); err != nil {
			return err
		}
		s, err = submission.Get(ctx, tx.Queries, id)
		return err
	})
	return s, err
}

func agentFor(c account.Caller) lease.Agent {
	if c.Role == account.Admin {
		return lease.Admin
	}
	return lease.Developer
}
