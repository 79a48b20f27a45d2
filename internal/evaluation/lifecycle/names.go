package lifecycle

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// checkName refuses a model_name that an app may be calling for another owner's model: a name belongs to whoever used it first.
// An admin may resubmit anyone's recipe, and the name still means only its owner's versions.
func checkName(ctx context.Context, tx store.Tx, c account.Caller, s submission.Submission) error {
	name := s.ModelName
	if name == "" || c.Role == account.Admin {
		return nil
	}
	owner, err := tx.NameOwner(ctx, query.NameOwnerParams{Arena: string(s.Arena), Name: name})
	if err != nil || owner == s.Owner {
		return err
	}
	return fault.New(fault.Conflict, "name_taken", "the name %q belongs to another developer", name).
		WithHint("choose another model_name").WithProblems(fault.Problem{Field: "model_name", Message: "belongs to another developer"})
}
