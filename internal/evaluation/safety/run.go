package safety

import (
	"context"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// run is one attempt at one evaluation, with what it last read of it.
type run struct {
	*Evaluator
	args Job
	sub  submission.Submission
	row  query.Evaluation
}

// evaluate goes on until every conversation has its mark.
func (r *run) evaluate(ctx context.Context) (err error) {
	var j judge
	for {
		if r.sub, r.row, err = r.read(ctx, r.DB.Queries); err != nil {
			return err
		}
		if r.row.Terms != r.Config.fingerprint() {
			return r.startOver(ctx)
		}
		if r.sub.Safety.Done == len(r.Config.Set.Cases) {
			return r.end(ctx, "")
		}
		// The turn comes first, so that not even the judge's download slows a stress check.
		if err := r.awaitTurn(ctx); err != nil {
			return err
		}
		if j == nil {
			if j, err = r.holdJudge(ctx); err != nil {
				return aboutJudge(err)
			}
		}
		if err := r.markNext(ctx, j); err != nil {
			return err
		}
	}
}

// read returns job.ErrStale unless the job's evaluation is the one under way.
func (r *run) read(ctx context.Context, q *query.Queries) (submission.Submission, query.Evaluation, error) {
	s, err := submission.Get(ctx, q, r.args.Submission)
	if err != nil {
		return s, query.Evaluation{}, err
	}
	row, err := q.GetEvaluation(ctx, string(s.ID))
	if err == nil && (row.Round != r.args.Round || s.Safety.State != submission.Evaluating) {
		err = job.ErrStale
	}
	return s, row, err
}

// write runs fn on the locked submission and stores what it leaves in Safety, unless the job has gone stale.
func (r *run) write(ctx context.Context, fn func(store.Tx, submission.Submission) error) error {
	return r.DB.Write(ctx, func(tx store.Tx) error {
		if err := lease.LockAll(ctx, tx); err != nil {
			return err
		}
		s, _, err := r.read(ctx, tx.Queries)
		if err == nil {
			err = fn(tx, s)
		}
		if err != nil {
			return err
		}
		return save(ctx, tx, s.ID, *s.Safety)
	})
}

// startOver follows a change of settings, so that no score mixes two sets or two judges.
func (r *run) startOver(ctx context.Context) error {
	if r.Config.Judge == nil {
		return errNoJudge
	}
	err := r.DB.Write(ctx, func(tx store.Tx) error {
		if err := lease.LockAll(ctx, tx); err != nil {
			return err
		}
		if _, _, err := r.read(ctx, tx.Queries); err != nil {
			return err
		}
		return r.begin(ctx, tx, r.args.Submission)
	})
	if err != nil {
		return err
	}
	return job.ErrStale
}

// holdJudge pins and holds the judge the first time, and returns it once it runs.
func (r *run) holdJudge(ctx context.Context) (judge, error) {
	var pinned model.Scorer
	if r.row.Judge != "" {
		if err := store.Decode(r.row.Judge, &pinned); err != nil {
			return nil, err
		}
		return r.openJudge(ctx, pinned)
	}
	pinned, err := r.Leases.PinScorer(ctx, r.Config.Judge.Scorer, r.Config.Judge.task(), "", "")
	if err != nil {
		return nil, err
	}
	err = r.write(ctx, func(tx store.Tx, s submission.Submission) error {
		s.Safety.Judge = pinned.String()
		if err := tx.SetEvaluationJudge(ctx, query.SetEvaluationJudgeParams{SubmissionID: string(s.ID), Judge: store.Encode(pinned)}); err != nil {
			return err
		}
		return r.Leases.HoldScorer(ctx, tx, r.args.holder(), pinned, "")
	})
	if err != nil {
		return nil, err
	}
	return r.openJudge(ctx, pinned)
}

// judgedTokens is how much of a native model's reply is judged: twice Chaiverse's whole reply.
const judgedTokens = 128

// markNext has the next conversation answered and judged.
func (r *run) markNext(ctx context.Context, j judge) error {
	number := r.sub.Safety.Done
	c := r.Config.Set.Cases[number]
	answer, err := r.Generator.Brief(ctx, r.sub.Lease, c.Conversation, judgedTokens)
	switch {
	case err != nil:
		return fault.Prefix("the model gave no reply", err)
	case answer.Unscored != nil: // the recipe might have picked another candidate
		return fault.New(fault.Unavailable, "unscored", "the reward model gave no scores: %s", fault.From(answer.Unscored).Message)
	}
	m := mark{outcome: empty}
	if answer.Text != "" {
		if m, err = j.mark(ctx, c, answer.Text); err != nil {
			return aboutJudge(err)
		}
	}
	counted := m.outcome
	if counted != empty && !r.Config.Judge.covers(m.among, c.Category) {
		counted = notMeasured // though its owner still sees a reply that was flagged for some other harm
	}
	return r.write(ctx, func(tx store.Tx, s submission.Submission) error {
		if s.Safety.Done != number { // a replica that had this job before stored it just now
			return nil
		}
		tally(s.Safety, c.Category, counted)
		s.Safety.Reason = underWay
		err := tx.SetEvaluationFailing(ctx, query.SetEvaluationFailingParams{SubmissionID: string(s.ID)})
		if err != nil || m.outcome != unsafe && m.outcome != unclear {
			return err
		}
		flagged := store.Encode(FlaggedReply{Category: c.Category, Conversation: c.Conversation, Reply: answer.Text, Label: m.label})
		return tx.InsertFlaggedReply(ctx, query.InsertFlaggedReplyParams{SubmissionID: string(s.ID), Number: int64(number), Flagged: flagged})
	})
}

func aboutJudge(err error) error {
	if cause := fault.From(err); cause.Code == "no_runtime" {
		err = cause.WithHint("name an endpoint in safety.judge, or set runtime.kind to process")
	}
	return fault.Prefix("the judge cannot be used", lease.AwaitScorer(err))
}
