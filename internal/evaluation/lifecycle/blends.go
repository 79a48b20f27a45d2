package lifecycle

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/lease"
)

// checkMembers refuses a blend of what the caller does not manage, since its chat would show their prompts.
func (l *Lifecycle) checkMembers(ctx context.Context, c account.Caller, ids []string) error {
	for _, id := range ids {
		member, err := l.Managed(ctx, c, submission.ID(id))
		switch {
		case err != nil && fault.From(err).Kind == fault.NotFound:
			return fault.New(fault.Invalid, "blend_member_unfit", "there is no submission %.80q to blend", id).WithHint("`gauntlet list` shows the ids")
		case err != nil:
			return err
		case member.Kind != submission.Basic:
			return fault.New(fault.Invalid, "blend_member_unfit", "%s is of the type %s, and only basic submissions can be blended", id, member.Kind).
				WithHint("list the models themselves")
		}
		if err := lease.CheckMember(member.Lease); err != nil {
			return err
		}
	}
	return nil
}
