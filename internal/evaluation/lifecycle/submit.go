package lifecycle

import (
	"context"
	"strings"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Submit accepts a recipe and starts its pipeline. Sent again with the same
// idempotency key, it returns the first submission and starts nothing.
func (l *Lifecycle) Submit(ctx context.Context, c account.Caller, draft *recipe.Draft, idempotencyKey string) (submission.Submission, error) {
	return l.SubmitToSweep(ctx, c, draft, idempotencyKey, arena.Sweep{})
}

// SubmitToSweep is [Lifecycle.Submit] for a member of a sweep.
func (l *Lifecycle) SubmitToSweep(ctx context.Context, c account.Caller, draft *recipe.Draft, idempotencyKey string, sweep arena.Sweep) (submission.Submission, error) {
	if err := sweep.Check(); err != nil {
		return submission.Submission{}, err
	}
	return l.submit(ctx, c, draft, idempotencyKey, sweep, "submitted by "+c.Owner)
}

// Resubmit submits a submission's recipe again, as it was sent but for the
// KEY=VALUE changes. A branch is pinned afresh.
func (l *Lifecycle) Resubmit(ctx context.Context, c account.Caller, id submission.ID, changes []string, idempotencyKey string) (submission.Submission, error) {
	original, err := l.deployable(ctx, c, id)
	if err != nil {
		return submission.Submission{}, err
	}
	draft, err := original.Draft(changes...)
	if err != nil {
		return submission.Submission{}, err
	}
	return l.submit(ctx, c, draft, idempotencyKey, arena.Sweep{}, "resubmitted from "+string(id)+" by "+c.Owner)
}

func (l *Lifecycle) submit(ctx context.Context, c account.Caller, draft *recipe.Draft, idempotencyKey string, sweep arena.Sweep, why string) (submission.Submission, error) {
	token := l.HubToken(c, draft.TakeToken())
	s, warnings, err := l.Accept(ctx, c, draft)
	if err != nil {
		return s, err
	}
	s.Status, s.Owner, s.Internal, s.Sent = lease.Pending, c.Owner, c.Internal, draft.JSON()
	if reason := l.config.Eligibility.Reason(s); reason != "" {
		warnings = append(warnings, fault.Problem{Field: "ineligible_reason", Message: reason + ", so it will battle and be rated, but not ranked"})
	}

	wanted := s
	err = l.db.Write(ctx, func(tx store.Tx) error {
		id, err := repeated(ctx, tx, wanted, idempotencyKey)
		if err == nil && id == "" {
			id, err = l.create(ctx, tx, c, wanted, idempotencyKey, token, warnings, agentFor(c).Because("%s", why))
		}
		if err == nil {
			err = arena.JoinSweep(ctx, tx, id, c, sweep)
		}
		if err == nil {
			s, err = submission.Get(ctx, tx.Queries, id)
		}
		return err
	})
	return s, err
}

// HubToken returns the token that a caller's model is read with, or "" for the server's.
func (l *Lifecycle) HubToken(c account.Caller, given string) string {
	if given == "" && l.config.PersonalToken && !c.Operator() {
		return hub.Anonymous
	}
	return given
}

// repeated returns the submission that the idempotency key has made already, or "".
func repeated(ctx context.Context, tx store.Tx, s submission.Submission, idempotencyKey string) (submission.ID, error) {
	if err := lease.LockAll(ctx, tx); err != nil {
		return "", err
	}
	first, err := tx.SubmissionByIdempotencyKey(ctx, query.SubmissionByIdempotencyKeyParams{Arena: string(s.Arena), Owner: s.Owner, IdempotencyKey: idempotencyKey})
	if store.Absent(err) {
		return "", nil
	}
	if err == nil && first.RecipeSent != string(s.Sent) {
		err = fault.New(fault.Conflict, "idempotency_key_reused", "this Idempotency-Key made %s from another recipe", first.ID).
			WithHint("send a new key with a new recipe")
	}
	return submission.ID(first.ID), err
}

// create gives a new submission its entry and its lease, if its owner may have one more.
func (l *Lifecycle) create(ctx context.Context, tx store.Tx, c account.Caller, s submission.Submission, idempotencyKey, token string, warnings []fault.Problem, reason string) (submission.ID, error) {
	if err := l.CheckOpen(ctx, tx, c); err != nil {
		return "", err
	}
	if err := insertEntry(ctx, tx, &s, idempotencyKey); err != nil {
		return "", err
	}
	if err := checkName(ctx, tx, c, s); err != nil {
		return "", err
	}
	if err := CheckQuotas(ctx, tx, c, string(s.ID)); err != nil {
		return "", err
	}
	if err := l.checkQueue(ctx, tx, s); err != nil {
		return "", err
	}
	for _, warning := range warnings {
		if err := lease.Log(ctx, tx, s.ID, lease.Warning, "%s", warning); err != nil {
			return "", err
		}
	}
	return s.ID, l.leases.Create(ctx, tx, s.Lease, token, reason)
}

// insertEntry gives s its id, its place in the order and its entry.
func insertEntry(ctx context.Context, tx store.Tx, s *submission.Submission, idempotencyKey string) (err error) {
	if s.Seq, err = lease.NextSeq(ctx, tx); err != nil {
		return err
	}
	if s.ID, err = nextID(ctx, tx, s.Arena, s.Subject()); err != nil {
		return err
	}
	err = tx.InsertEntry(ctx, query.InsertEntryParams{
		ID: string(s.ID), Arena: string(s.Arena), Seq: s.Seq, Kind: string(s.Kind), Name: s.ModelName, ModelGroup: recipe.ModelGroup(s.Subject()),
		Owner: s.Owner, Internal: s.Internal, IdempotencyKey: idempotencyKey, RecipeSent: string(s.Sent), Now: time.Now().UnixMilli(),
	})
	if err != nil {
		return err
	}
	return tx.InsertStanding(ctx, string(s.ID))
}

// nextID counts versions per repo, and skips an id that a repo of a like name has taken, or that is a model_name.
// Outside the default arena an id starts with the arena's name, so that no version tells what another arena has tried.
func nextID(ctx context.Context, tx store.Tx, in account.Arena, subject string) (submission.ID, error) {
	prefix := strings.ReplaceAll(in.Qualify(""), "/", "-")
	for {
		version, err := tx.NextNumber(ctx, in.Qualify("version:"+subject))
		if err != nil {
			return "", err
		}
		id := prefix + recipe.SubmissionID(subject, int(version))
		if taken, err := tx.NameInUse(ctx, query.NameInUseParams{Arena: string(in), ID: id}); err != nil || !taken {
			return submission.ID(id), err
		}
	}
}
