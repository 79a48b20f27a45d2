package arena

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Sweep is the group of one owner's submissions that a submission belongs to. Their
// trials share one error rate. The zero Sweep is none.
type Sweep struct {
	Name string
	// Size is how many members it will have. The first must know, since its trial may end before the last is submitted.
	Size int
}

// Check refuses a sweep that lacks its name or its size.
func (s Sweep) Check() error {
	if (s.Name == "") != (s.Size == 0) || lease.Printable(s.Name) != s.Name {
		return fault.New(fault.Invalid, "invalid_sweep", "a sweep needs both a name in plain text and a size").
			WithHint("send the same sweep and sweep_size with each of its recipes")
	}
	return nil
}

// JoinSweep makes a submission a member, in place of any sweep that it had. If the sweep has grown, its open trials get a smaller part of the error rate.
func JoinSweep(ctx context.Context, tx store.Tx, id submission.ID, owner account.Caller, sweep Sweep) error {
	if sweep.Name == "" {
		return nil
	}
	if err := tx.JoinSweep(ctx, query.JoinSweepParams{ID: string(id), Sweep: sweep.Name}); err != nil {
		return err
	}
	members, err := tx.SweepMembers(ctx, query.SweepMembersParams{Arena: string(owner.Arena), Owner: owner.Owner, Sweep: sweep.Name})
	if err != nil {
		return err
	}
	size := max(sweep.Size, len(members))
	for _, member := range members {
		size = max(size, int(member.SweepSize))
	}
	for _, member := range members {
		if int(member.SweepSize) == size {
			continue
		}
		if err := tx.SetSweepSize(ctx, query.SetSweepSizeParams{ID: member.ID, SweepSize: int64(size)}); err != nil {
			return err
		}
		if err := shareErrorRate(ctx, tx, submission.TrialID(member.TrialID), size); err != nil {
			return err
		}
	}
	return nil
}

func shareErrorRate(ctx context.Context, tx store.Tx, id submission.TrialID, members int) error {
	if id == 0 {
		return nil
	}
	if err := tx.Lock(ctx, store.Groups); err != nil { // no vote may decide it meanwhile
		return err
	}
	t, err := submission.GetTrial(ctx, tx.Queries, id)
	if err != nil || !t.IsOpen() {
		return err
	}
	return setRule(ctx, tx, t, t.Rule.For(members))
}
