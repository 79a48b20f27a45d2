package lifecycle

import (
	"context"
	"encoding/json"
	"errors"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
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
		case member.Status != submission.Pending && !member.Warm():
			return errColdMember(member)
		}
	}
	return nil
}

func errColdMember(s submission.Submission) error {
	return fault.New(fault.Conflict, "blend_member_unfit", "%s is %s, and has no engine for the blend to share", s.ID, s.Status).
		WithHint("redeploy it first; once the blend is deployed, it may go again")
}

// gather gives a blend its own holds on all that its members answer with, or says which one it must wait for.
func (l *Lifecycle) gather(ctx context.Context, tx store.Tx, blend submission.Submission) (waitingFor string, err error) {
	var members []submission.Speaker
	for _, id := range blend.Recipe.Submissions {
		member, err := submission.Get(ctx, tx.Queries, submission.ID(id))
		switch {
		case err != nil:
			return "", err
		case member.Status == submission.Pending:
			return "its member " + id + " to be deployed", nil
		case !member.Warm():
			return "", errColdMember(member)
		}
		members = append(members, member.Speaker)
	}
	holder := string(blend.ID)
	for _, m := range members {
		err = errors.Join(err, l.HoldScorer(ctx, tx, holder, m.Reward, ""))
		if m.Recipe.Endpoint == nil { // the member's own holds keep both from going meanwhile
			err = errors.Join(err,
				tx.PutHold(ctx, query.PutHoldParams{Holder: holder, Kind: artifact.HoldKind, Resource: string(m.Artifact)}),
				tx.PutHold(ctx, query.PutHoldParams{Holder: holder, Kind: fleet.HoldKind, Resource: string(m.Deployment)}))
		}
	}
	encoded, encodeErr := json.Marshal(members)
	return "", errors.Join(err, encodeErr, tx.SetMembers(ctx, query.SetMembersParams{ID: holder, Members: string(encoded)}))
}
