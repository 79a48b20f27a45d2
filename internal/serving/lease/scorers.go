package lease

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"time"

	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/scorer"
)

// scorerHoldKind marks the holds that are on scorers.
const scorerHoldKind = "scorer"

// PinScorer fixes the commit of a scorer's model, which shows too that the Hub token, or the server's
// if it is empty, may read it. It asks the Hub, so no transaction may be open. An endpoint needs no pin.
func (ls *Leases) PinScorer(ctx context.Context, s recipe.Scorer, task checkpoint.Task, cluster, token string) (model.Scorer, error) {
	source := s
	if s.Learned > 0 {
		learned, err := scorer.GetLearned(ctx, ls.db.Queries, s.Learned)
		if err != nil {
			return model.Scorer{}, err
		}
		source, task = learned.Embedder, checkpoint.Embed
	}
	if source.Repo == "" {
		return model.Scorer{Scorer: s}, nil
	}
	site, err := ls.fleet.ScorerSite(cluster)
	if err == nil {
		_, err = site.Target(ctx) // a server with no engine has no reason to ask the Hub
	}
	if err != nil {
		return model.Scorer{}, err
	}
	commit, err := ls.config.Places(token).Commit(ctx, source.Repo, source.Revision)
	if s.Learned == 0 {
		s.Revision = commit
	}
	digest := sha256.Sum256(fmt.Appendln(nil, task, source.Repo, commit, site.Name, site.Engine))
	id := fmt.Sprintf("scorer-%s-%.6x", recipe.SubmissionID(path.Base(source.Repo), 1), digest)
	return model.Scorer{Scorer: s, Runner: &model.Runner{ID: id, Task: task, Repo: source.Repo, Commit: commit, Site: site.Name}}, err
}

// HoldScorer keeps a pinned scorer's engine running for the holder, and starts it if nobody else has.
// A holder that is no lease must end with [ReleaseScorers].
func (ls *Leases) HoldScorer(ctx context.Context, tx store.Tx, holder string, s model.Scorer, token string) error {
	if s.Runner == nil {
		return nil
	}
	if err := LockAll(ctx, tx); err != nil {
		return err
	}
	added, err := tx.AddHold(ctx, query.AddHoldParams{Holder: holder, Kind: scorerHoldKind, Resource: s.Runner.ID})
	if err != nil || added == 0 {
		return err
	}
	reason := System.Because("%s needs it", holder)
	switch l, err := Get(ctx, tx.Queries, ID(s.Runner.ID)); {
	case errors.Is(err, ErrNotFound):
		return ls.createScorer(ctx, tx, *s.Runner, token, reason)
	case err != nil || l.Status == Deployed || l.Status == Pending:
		return err
	default:
		return ls.Renew(ctx, tx, l, token, reason)
	}
}

// ReleaseScorers ends a job's holds.
func ReleaseScorers(ctx context.Context, tx store.Tx, holder string) error {
	return tx.ReleaseHolds(ctx, holder)
}

// GuardParams suit a model that reads a reply and answers with a verdict.
var GuardParams = recipe.GenerationParams{Sampling: recipe.Greedy(), BestOf: 1, MaxInputTokens: 1536, MaxOutputTokens: 32}

func (ls *Leases) createScorer(ctx context.Context, tx store.Tx, r model.Runner, token, reason string) error {
	site, err := ls.fleet.Site(r.Site)
	if err != nil {
		return err
	}
	l := Lease{ID: ID(r.ID), Purpose: ForScorer, Task: r.Task}
	l.Dialect, l.Recipe = site.Engine, recipe.Recipe{ModelRepo: r.Repo, Revision: r.Commit, Cluster: r.Site, Quantization: "auto"}
	if r.Task == checkpoint.Generate {
		l.Recipe.GenerationParams = GuardParams
	}
	if l.Seq, err = NextSeq(ctx, tx); err != nil {
		return err
	}
	return ls.Create(ctx, tx, l, token, reason)
}

// CodeScorerStarting marks a scorer that is on its way. The fault's message says what it waits for.
const CodeScorerStarting fault.Code = "scorer_starting"

// OfScorer returns a scorer's lease once it is deployed.
func OfScorer(ctx context.Context, q *query.Queries, s model.Scorer) (Lease, error) {
	l, err := Get(ctx, q, ID(s.Runner.ID))
	switch {
	case err != nil || l.Status == Deployed:
		return l, err
	case l.Status == Pending:
		return l, fault.New(fault.Unavailable, CodeScorerStarting, "the scorer %s to pass its %s", l.ID, l.StageName())
	default:
		return l, fault.New(fault.Blocked, "scorer_failed", "the scorer %s is %s due to %s", s.Runner.Repo, l.Status, l.Reason)
	}
}

// scorerRetryDelay is how long a scorer that has stopped waits before it is tried again for those that still hold it.
const scorerRetryDelay = time.Minute

// SettleScorers tears down the scorers that nothing holds, stops those whose engine keeps dying, and brings back those that something holds.
func (ls *Leases) SettleScorers(ctx context.Context) error {
	due := time.Now().Add(-scorerRetryDelay).UnixMilli()
	if unsettled, err := ls.db.UnsettledScorers(ctx, due); err != nil || len(unsettled) == 0 {
		return err
	}
	return ls.db.Write(ctx, func(tx store.Tx) error {
		if err := LockAll(ctx, tx); err != nil {
			return err
		}
		unsettled, err := tx.UnsettledScorers(ctx, due)
		for _, row := range unsettled {
			if err == nil {
				err = ls.settleScorer(ctx, tx, ID(row.ID), row.Held)
			}
		}
		return err
	})
}

func (ls *Leases) settleScorer(ctx context.Context, tx store.Tx, id ID, held bool) error {
	switch l, err := Get(ctx, tx.Queries, id); {
	case err != nil:
		return err
	case !held:
		return ls.Change(ctx, tx, l, Torndown, Manager.Because("nothing needs it"))
	case l.Status == Deployed:
		return ls.Change(ctx, tx, l, Inactive, System.Because("its engine keeps dying"))
	default:
		return ls.Change(ctx, tx, l, Pending, Manager.Because("it is still needed"))
	}
}
