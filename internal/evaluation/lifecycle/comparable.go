package lifecycle

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
	"gauntlet/internal/platform/store/query"
)

// Comparable returns the submission that a comparison names: by its id, or else the newest with that model_name.
// It must be the caller's own or the champion, which are those that a developer may ask.
func (l *Lifecycle) Comparable(ctx context.Context, c account.Caller, name string) (submission.Submission, error) {
	if !plaintext.Valid(name) {
		name = ""
	}
	ids, err := l.db.SubmissionsCalled(ctx, query.SubmissionsCalledParams{Arena: string(c.Arena), Name: name})
	if err != nil {
		return submission.Submission{}, err
	}
	for _, id := range ids {
		if s, err := submission.Get(ctx, l.db.Queries, submission.ID(id)); err != nil || c.Manages(s.Owner) || s.Champion {
			return s, err
		}
	}
	return submission.Submission{}, fault.New(fault.Invalid, "submission_not_found", "none of your submissions is called %.80q, nor is the champion", name).
		WithHint("`gauntlet list` shows yours; write a repo as ORG/NAME, a folder as ./NAME, and an endpoint as endpoint:NAME")
}
