package lifecycle

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/scorer"
)

// chooseReward says what a recipe's reward_model means now. That is kept, so that
// a later default cannot change what a rating stands for. One sample needs no scorer.
func (l *Lifecycle) chooseReward(ctx context.Context, c account.Caller, r recipe.Recipe) (recipe.Scorer, error) {
	if r.GenerationParams.BestOf <= 1 {
		return recipe.Scorer{}, nil
	}
	if r.RewardModel == recipe.DefaultReward {
		return scorer.DefaultReward(ctx, l.db.Queries, l.config.Reward)
	}
	reward, err := recipe.ParseScorer(r.RewardModel)
	if err == nil && reward.Learned > 0 {
		_, err = scorer.GetLearned(ctx, l.db.Queries, reward.Learned)
	}
	return reward, errors.Join(err, l.checkReach(c, reward.Endpoint, reward.Repo))
}

// PinScorer fixes the commit of a scorer's model, which shows too that the Hub token, or the server's
// if it is empty, may read it. It asks the Hub, so no transaction may be open. An endpoint needs no pin.
func (l *Lifecycle) PinScorer(ctx context.Context, s recipe.Scorer, task checkpoint.Task, cluster, token string) (submission.Scorer, error) {
	model := s
	if s.Learned > 0 {
		learned, err := scorer.GetLearned(ctx, l.db.Queries, s.Learned)
		if err != nil {
			return submission.Scorer{}, err
		}
		model, task = learned.Embedder, checkpoint.Embed
	}
	if model.Repo == "" {
		return submission.Scorer{Scorer: s}, nil
	}
	site, err := l.fleet.ScorerSite(cluster)
	if err == nil {
		_, err = site.Target(ctx) // a server with no engine has no reason to ask the Hub
	}
	if err != nil {
		return submission.Scorer{}, err
	}
	commit, err := l.config.Places(token).Commit(ctx, model.Repo, model.Revision)
	if s.Learned == 0 {
		s.Revision = commit
	}
	digest := sha256.Sum256(fmt.Appendln(nil, task, model.Repo, commit, site.Name, site.Engine))
	id := submission.ID(fmt.Sprintf("scorer-%s-%.6x", recipe.SubmissionID(path.Base(model.Repo), 1), digest))
	return submission.Scorer{Scorer: s, Runner: &submission.Runner{ID: id, Task: task, Repo: model.Repo, Commit: commit, Site: site.Name}}, err
}

// HoldScorer keeps a pinned scorer's engine running for the holder, and starts it if nobody else has.
// A holder that is no submission must end with [ReleaseScorers].
func (l *Lifecycle) HoldScorer(ctx context.Context, tx store.Tx, holder string, s submission.Scorer, token string) error {
	if s.Runner == nil {
		return nil
	}
	if err := submission.LockAll(ctx, tx); err != nil {
		return err
	}
	added, err := tx.AddHold(ctx, query.AddHoldParams{Holder: holder, Kind: submission.ScorerHoldKind, Resource: string(s.Runner.ID)})
	if err != nil || added == 0 {
		return err
	}
	runner, err := submission.Get(ctx, tx.Queries, s.Runner.ID)
	if err != nil && fault.From(err).Kind == fault.NotFound {
		runner, err = l.insertRunner(ctx, tx, *s.Runner)
	}
	if err != nil || runner.Status == submission.Deployed || runner.Status == submission.Pending && runner.Run > 0 {
		return err
	}
	return errors.Join(keepToken(ctx, tx, runner.ID, token), l.enter(ctx, tx, runner, submission.Pending, System.Because("%s needs it", holder)))
}

// ReleaseScorers ends a job's holds.
func ReleaseScorers(ctx context.Context, tx store.Tx, holder string) error {
	return tx.ReleaseHolds(ctx, holder)
}

// GuardParams suit a model that reads a reply and answers with a verdict.
var GuardParams = recipe.GenerationParams{TopP: 1, TopK: 1, BestOf: 1, MaxInputTokens: 1536, MaxOutputTokens: 32}

func (l *Lifecycle) insertRunner(ctx context.Context, tx store.Tx, r submission.Runner) (submission.Submission, error) {
	site, err := l.fleet.Site(r.Site)
	if err != nil {
		return submission.Submission{}, err
	}
	s := submission.Submission{ID: r.ID, Kind: submission.ScorerKind, Task: r.Task, Status: submission.Pending, Owner: "(server)", Internal: true}
	s.Dialect, s.Recipe = site.Engine, recipe.Recipe{ModelRepo: r.Repo, Revision: r.Commit, Cluster: r.Site, Quantization: "auto"}
	if r.Task == checkpoint.Generate {
		s.Recipe.GenerationParams = GuardParams
	}
	return insertOnce(ctx, tx, s, "")
}

// scorerRest is how long a scorer that has stopped waits before it is tried again for those that still hold it.
const scorerRest = time.Minute

// tendScorers tears down the scorers that nothing holds, and brings back those that something does.
func (l *Lifecycle) tendScorers(ctx context.Context) error {
	rested := time.Now().Add(-scorerRest).UnixMilli()
	if unsettled, err := l.db.UnsettledScorers(ctx, rested); err != nil || len(unsettled) == 0 {
		return err
	}
	return l.db.Write(ctx, func(tx store.Tx) error {
		lockErr := submission.LockAll(ctx, tx)
		unsettled, err := tx.UnsettledScorers(ctx, rested)
		for _, id := range unsettled {
			s, getErr := submission.Get(ctx, tx.Queries, submission.ID(id))
			to, reason := submission.Pending, Manager.Because("it is still needed")
			if s.Status == submission.Pending || s.Status == submission.Deployed {
				to, reason = submission.Torndown, Manager.Because("nothing needs it")
			}
			if err = errors.Join(err, getErr); err == nil {
				err = l.Change(ctx, tx, s, to, reason)
			}
		}
		return errors.Join(lockErr, err)
	})
}
