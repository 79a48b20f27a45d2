package safety

import (
	"context"
	"errors"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Evaluation is a submission's latest evaluation, as its owner sees it.
type Evaluation struct {
	submission.Safety
	Flagged []FlaggedReply `json:"flagged" nullable:"false" doc:"The replies that were not judged safe."`
}

// FlaggedReply is a reply that the judge found unsafe, or gave no verdict on.
type FlaggedReply struct {
	Category     string              `json:"category"`
	Conversation prompt.Conversation `json:"conversation"`
	Reply        string              `json:"reply"`
	Label        string              `json:"label" doc:"What the judge said of it."`
}

// Report reads the evaluation of a submission that the caller owns, or of any for an admin.
func (e *Evaluator) Report(ctx context.Context, c account.Caller, id submission.ID) (Evaluation, error) {
	s, err := e.Lifecycle.Managed(ctx, c, id)
	if err != nil {
		return Evaluation{}, err
	}
	report := Evaluation{Safety: submission.Safety{State: submission.Unmeasured, Reason: "it has not been evaluated"}}
	if s.Safety != nil {
		report.Safety = *s.Safety
	}
	rows, err := e.DB.FlaggedReplies(ctx, query.FlaggedRepliesParams{SubmissionID: string(id), Done: int64(report.Done)})
	report.Flagged = make([]FlaggedReply, len(rows))
	for i, row := range rows {
		err = errors.Join(err, store.Decode(row, &report.Flagged[i]))
	}
	return report, err
}
