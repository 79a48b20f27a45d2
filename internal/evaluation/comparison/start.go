package comparison

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Start begins a comparison. If the caller has asked for the same one before and it is not done, that goes on instead,
// unless some of its weights have changed since.
func (cs *Comparisons) Start(ctx context.Context, c account.Caller, spec Spec) (started Comparison, err error) {
	a, err := cs.accept(ctx, c, spec)
	if err != nil {
		return started, err
	}
	plan, err := cs.plan(ctx, a)
	if err != nil {
		return started, err
	}
	key := a.digest()
	outdated, err := cs.outdated(ctx, key, a)
	if err != nil {
		return started, err
	}
	err = cs.DB.Write(ctx, func(tx store.Tx) error {
		if err := lease.LockAll(ctx, tx); err != nil {
			return err
		}
		id, err := tx.UnfinishedComparison(ctx, key)
		if store.Absent(err) || err == nil && id == outdated {
			id = "cmp-" + strings.ToLower(rand.Text()[:12])
			err = cs.insert(ctx, tx, ID(id), key, a)
		}
		if err != nil {
			return err
		}
		if started, err = read(ctx, tx.Queries, ID(id)); err != nil || started.State == Running || started.State == Voting {
			return err
		}
		if err := cs.Lifecycle.CheckOpen(ctx, tx, c); err != nil {
			return err
		}
		if err := lifecycle.CheckQuotas(ctx, tx, c, id); err != nil {
			return err
		}
		if err := cs.enqueue(ctx, tx, started, plan, a); err != nil {
			return err
		}
		started, err = read(ctx, tx.Queries, ID(id))
		return err
	})
	return started, err
}

// outdated returns the id of the request's unfinished comparison if that has measured weights which the request no longer names.
func (cs *Comparisons) outdated(ctx context.Context, key string, a accepted) (string, error) {
	id, err := cs.DB.UnfinishedComparison(ctx, key)
	if store.Absent(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	for _, m := range a.all() {
		if m.Sent == nil { // a submission and ready replies cannot change
			continue
		}
		l, err := lease.Get(ctx, cs.DB.Queries, leaseID(ID(id), m.Place))
		if err != nil || cs.Leases.Moved(ctx, l, m.lease.Recipe.Revision, m.token) {
			return id, err
		}
	}
	return "", nil
}

func (cs *Comparisons) enqueue(ctx context.Context, tx store.Tx, c Comparison, plan Plan, a accepted) error {
	for _, m := range a.all() {
		if m.replies != nil {
			continue
		}
		if err := lease.KeepToken(ctx, tx, leaseID(c.ID, m.Place), m.token); err != nil {
			return err
		}
	}
	if err := tx.RunComparison(ctx, query.RunComparisonParams{ID: string(c.ID), Plan: store.Encode(plan)}); err != nil {
		return err
	}
	return cs.Jobs.Enqueue(ctx, tx, job.Compare, Job{ID: c.ID, Run: c.run + 1})
}

func (cs *Comparisons) insert(ctx context.Context, tx store.Tx, id ID, key string, a accepted) error {
	seq, err := tx.NextNumber(ctx, "comparisons")
	if err != nil {
		return err
	}
	err = tx.InsertComparison(ctx, query.InsertComparisonParams{
		ID: string(id), Seq: seq, Arena: string(a.arena), Owner: a.owner, Digest: key, Rubric: a.Rubric, Prompts: int64(len(a.prompts)), Budget: int64(a.Budget), Now: time.Now().UnixMilli(),
	})
	for number, p := range a.prompts {
		if err == nil {
			err = insertPrompt(ctx, tx, id, number, p)
		}
	}
	for _, m := range a.all() {
		if err == nil {
			err = insertModel(ctx, tx, id, m)
		}
	}
	return err
}

func insertPrompt(ctx context.Context, tx store.Tx, id ID, number int, p acceptedPrompt) error {
	err := tx.InsertComparisonPrompt(ctx, query.InsertComparisonPromptParams{
		ComparisonID: string(id), Number: int64(number), PromptID: p.id, Tags: store.Encode(p.tags), Digest: p.digest, Conversation: store.Encode(p.conversation),
	})
	if err != nil || p.source == "" {
		return err
	}
	return tx.LinkSampledPrompt(ctx, query.LinkSampledPromptParams{ComparisonID: string(id), Number: int64(number), Source: p.source})
}

func insertModel(ctx context.Context, tx store.Tx, id ID, m acceptedModel) error {
	if m.replies == nil {
		m.Lease = leaseID(id, m.Place)
		if err := lease.Reserve(ctx, tx, m.Lease, lease.ForComparison, m.lease); err != nil {
			return err
		}
	}
	err := tx.InsertComparisonModel(ctx, query.InsertComparisonModelParams{
		ComparisonID: string(id), Place: int64(m.Place), Name: m.Name, LeaseID: string(m.Lease), SubmissionID: string(m.Submission),
		RecipeSent: string(m.Sent), RecipeDigest: m.recipeDigest(), Price: store.Encode(m.Price), Answered: m.answered,
	})
	for number, text := range m.replies {
		if err == nil {
			err = tx.InsertComparisonReply(ctx, readyReply(id, m.Place, number, text))
		}
	}
	return err
}

func leaseID(id ID, place int) lease.ID {
	if place == judgePlace {
		return lease.ID(id + "-judge")
	}
	return lease.ID(fmt.Sprint(id, "-", place+1))
}

// Cancel stops a running comparison and frees its engines. What it has stored stays, and starting it again goes on from there.
func (cs *Comparisons) Cancel(ctx context.Context, c account.Caller, id ID) (Comparison, error) {
	if err := cs.change(ctx, c, id, func(tx store.Tx, found Comparison) error { return cs.end(ctx, tx, found, Cancelled, "") }); err != nil {
		return Comparison{}, err
	}
	return cs.Get(ctx, c, id)
}

// Delete removes a comparison with its replies, judgments and votes.
func (cs *Comparisons) Delete(ctx context.Context, c account.Caller, id ID) error {
	defer cs.DB.NoteErasure()
	return cs.change(ctx, c, id, func(tx store.Tx, found Comparison) error {
		if err := cs.end(ctx, tx, found, Cancelled, ""); err != nil {
			return err
		}
		return tx.DeleteComparison(ctx, string(id))
	})
}

func (cs *Comparisons) change(ctx context.Context, c account.Caller, id ID, apply func(store.Tx, Comparison) error) error {
	if _, err := cs.Get(ctx, c, id); err != nil {
		return err
	}
	return cs.DB.Write(ctx, func(tx store.Tx) error {
		found, err := lock(ctx, tx, id)
		if err != nil {
			return err
		}
		return apply(tx, found)
	})
}

func lock(ctx context.Context, tx store.Tx, id ID) (Comparison, error) {
	if err := lease.LockAll(ctx, tx); err != nil {
		return Comparison{}, err
	}
	return read(ctx, tx.Queries, id)
}

// end gives a running comparison another state, and releases all its leases.
func (cs *Comparisons) end(ctx context.Context, tx store.Tx, c Comparison, state State, reason string) error {
	if c.State != Running {
		return nil
	}
	for _, m := range c.leased() {
		if err := cs.Leases.Release(ctx, tx, m.Lease, lease.System.Because("its comparison is %s", state)); err != nil {
			return err
		}
	}
	return tx.EndComparison(ctx, query.EndComparisonParams{ID: string(c.ID), State: string(state), Reason: lease.Printable(reason), Now: time.Now().UnixMilli()})
}

// ExpireTexts erases the prompts, replies, reasons and invited names of the comparisons that ended longer ago than the retention period. Their figures stay.
func (cs *Comparisons) ExpireTexts(ctx context.Context) error {
	if cs.Config.Retention == 0 {
		return nil
	}
	ids, err := cs.DB.ComparisonsToExpire(ctx, time.Now().Add(-cs.Config.Retention).UnixMilli())
	if err != nil || len(ids) == 0 {
		return err
	}
	defer cs.DB.NoteErasure()
	return cs.DB.Write(ctx, func(tx store.Tx) error {
		for _, erase := range []func(context.Context, string) error{tx.ErasePrompts, tx.EraseReplies, tx.EraseJudgments, tx.EraseVoteReasons, tx.EraseInvitationNames, tx.MarkComparisonExpired} {
			if err := erase(ctx, ids[0]); err != nil {
				return err
			}
		}
		return nil
	})
}
