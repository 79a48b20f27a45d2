package lease

import (
	"context"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
)

// CheckMember refuses a lease that has no engine for a blend to share, and will get none.
func CheckMember(l Lease) error {
	if l.Status == Pending || l.Warm() {
		return nil
	}
	return fault.New(fault.Conflict, "blend_member_unfit", "%s is %s, and has no engine for the blend to share", l.ID, l.Status).
		WithHint("redeploy it first; once the blend is deployed, it may go again")
}

// holdBlendMembers gives a blend its own holds on all that its members answer with, or says which one it must wait for.
func (ls *Leases) holdBlendMembers(ctx context.Context, tx store.Tx, blend Lease) (waitingFor string, err error) {
	blend.Members = nil
	for _, id := range blend.Recipe.Submissions {
		member, err := Get(ctx, tx.Queries, ID(id))
		if err != nil {
			return "", err
		}
		if err := CheckMember(member); err != nil || member.Status == Pending {
			return "its member " + id + " to be deployed", err
		}
		blend.Members = append(blend.Members, member.Instance)
	}
	for _, m := range blend.Members {
		if err := ls.holdInstance(ctx, tx, blend.ID, m); err != nil {
			return "", err
		}
	}
	return "", SaveModel(ctx, tx, blend)
}

// holdInstance relies on the member's own holds to keep its weights and its engine from going meanwhile.
func (ls *Leases) holdInstance(ctx context.Context, tx store.Tx, holder ID, m Instance) error {
	if err := ls.HoldScorer(ctx, tx, string(holder), m.Reward, ""); err != nil || m.Recipe.Endpoint != nil {
		return err
	}
	if err := hold(ctx, tx, holder, artifact.HoldKind, string(m.Artifact)); err != nil {
		return err
	}
	return hold(ctx, tx, holder, fleet.HoldKind, string(m.Deployment))
}
