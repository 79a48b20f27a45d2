package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Submit accepts a recipe and starts its pipeline. Sent again with the same
// idempotency key, it returns the first submission and starts nothing.
func (l *Lifecycle) Submit(ctx context.Context, c account.Caller, draft *recipe.Draft, idempotencyKey string) (submission.Submission, error) {
	return l.SubmitToSweep(ctx, c, draft, idempotencyKey, Sweep{})
}

// SubmitToSweep is [Lifecycle.Submit] for a member of a sweep.
func (l *Lifecycle) SubmitToSweep(ctx context.Context, c account.Caller, draft *recipe.Draft, idempotencyKey string, sweep Sweep) (submission.Submission, error) {
	if err := sweep.check(); err != nil {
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
	draft, err := recipe.Read(original.Sent)
	if err != nil {
		return submission.Submission{}, err
	}
	for _, change := range changes {
		if err := draft.Set(change); err != nil {
			return submission.Submission{}, err
		}
	}
	return l.submit(ctx, c, draft, idempotencyKey, Sweep{}, "resubmitted from "+string(id)+" by "+c.Owner)
}

func (l *Lifecycle) submit(ctx context.Context, c account.Caller, draft *recipe.Draft, idempotencyKey string, sweep Sweep, why string) (submission.Submission, error) {
	token := draft.TakeToken()
	s, warnings, err := l.accept(ctx, c, draft)
	if err != nil {
		return s, err
	}
	s.Status, s.Owner, s.Internal, s.Sent = submission.Pending, c.Owner, c.Internal, draft.JSON()
	if reason := l.config.Eligibility.Reason(s); reason != "" {
		warnings = append(warnings, fault.Problem{Field: "ineligible_reason", Message: reason + ", so it will battle and be rated, but not ranked"})
	}

	wanted := s
	err = l.db.Write(ctx, func(tx store.Tx) (err error) {
		s, err = insertOnce(ctx, tx, wanted, idempotencyKey)
		if err == nil {
			err = joinSweep(ctx, tx, s, sweep)
		}
		if repeated := s.Run > 0; err != nil || repeated {
			return err
		}
		if err := checkName(ctx, tx, s); err != nil {
			return err
		}
		if err := checkQuotas(ctx, tx, c.Limits, s); err != nil {
			return err
		}
		if err := l.checkQueue(ctx, tx, s); err != nil {
			return err
		}
		for _, warning := range warnings {
			err = errors.Join(err, submission.Log(ctx, tx, s.ID, submission.Warning, "%s", warning))
		}
		err = errors.Join(err, keepToken(ctx, tx, s.ID, token), l.enter(ctx, tx, s, submission.Pending, agentFor(c).Because("%s", why)))
		if err == nil {
			s, err = submission.Get(ctx, tx.Queries, s.ID)
		}
		return err
	})
	return s, err
}

// insertOnce gives s its rows, and an id unless it has one, or returns the submission that the idempotency key already made.
func insertOnce(ctx context.Context, tx store.Tx, s submission.Submission, idempotencyKey string) (submission.Submission, error) {
	// Taking the number first is also submission.LockAll.
	seq, err := tx.NextNumber(ctx, "submissions")
	if err != nil {
		return s, err
	}
	earlier, err := tx.SubmissionByIdempotencyKey(ctx, query.SubmissionByIdempotencyKeyParams{Owner: s.Owner, IdempotencyKey: idempotencyKey})
	if !store.Absent(err) {
		if err != nil {
			return s, err
		}
		first, err := submission.Get(ctx, tx.Queries, submission.ID(earlier))
		if err == nil && !bytes.Equal(first.Sent, s.Sent) {
			err = fault.New(fault.Conflict, "idempotency_key_reused", "this Idempotency-Key made %s from another recipe", first.ID).
				WithHint("send a new key with a new recipe")
		}
		return first, err
	}

	if s.ID == "" {
		if s.ID, err = nextID(ctx, tx, s.Recipe.Subject()); err != nil {
			return s, err
		}
	}
	resolved, recipeErr := json.Marshal(s.Recipe)
	reward, rewardErr := json.Marshal(s.Reward)
	if err := errors.Join(recipeErr, rewardErr); err != nil {
		return s, err
	}
	return s, errors.Join(
		tx.InsertSubmission(ctx, query.InsertSubmissionParams{
			ID: string(s.ID), Seq: seq, Kind: string(s.Kind), Name: s.Recipe.ModelName, ModelGroup: recipe.ModelGroup(s.Recipe.Subject()),
			Owner: s.Owner, Internal: s.Internal, IdempotencyKey: idempotencyKey,
			RecipeSent: string(s.Sent), Recipe: string(resolved), Dialect: string(s.Dialect), Task: string(s.Task), Reward: string(reward),
			Status: string(s.Status), Now: time.Now().UnixMilli(),
		}),
		tx.InsertStanding(ctx, string(s.ID)),
	)
}

// nextID counts versions per repo, and skips an id that a repo of a like name has taken, or that is a model_name.
func nextID(ctx context.Context, tx store.Tx, subject string) (submission.ID, error) {
	for {
		version, err := tx.NextNumber(ctx, "version:"+subject)
		if err != nil {
			return "", err
		}
		id := recipe.SubmissionID(subject, int(version))
		if taken, err := tx.NameInUse(ctx, id); err != nil || !taken {
			return submission.ID(id), err
		}
	}
}
