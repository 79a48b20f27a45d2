// Package reward learns reward models from the arena's own votes. Each training is a
// numbered version and one durable job, which embeds the pairs, fits a head, measures
// it beside the default reward model, and makes it the default if it wins.
package reward

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/generate"
	"gauntlet/internal/serving/lease"
)

// Config is what the operator decides about learning.
type Config struct {
	Embedder       string
	Default        string // the setting, whose place a learned model may take
	VisitorsDecide bool   // whether the votes of people with no key are learned from
}

// Trainer starts, works and lists trainings.
type Trainer struct {
	Config    Config
	DB        *store.DB
	Jobs      *job.Queue
	Leases    *lease.Leases
	Generator generate.Generator
	Log       *slog.Logger
}

// Start trains a new version on an arena's votes so far. If one is in training, it returns that instead.
func (t *Trainer) Start(ctx context.Context, in account.Arena) (Version, error) {
	embedder, err := recipe.ParseScorer(t.Config.Embedder)
	if err != nil {
		return Version{}, err
	}
	now := time.Now().Add(time.Millisecond) // which takes in the votes of this very millisecond
	if _, err := t.count(ctx, in, now); err != nil {
		return Version{}, err
	}
	var number int64
	err = t.DB.Write(ctx, func(tx store.Tx) (err error) {
		if err := lease.LockAll(ctx, tx); err != nil { // versions are numbered across arenas
			return err
		}
		number, err = tx.StartReward(ctx, query.StartRewardParams{Arena: string(in), Embedder: encode(embedder), StartedAt: now.UnixMilli()})
		if store.Absent(err) {
			number, err = tx.RewardInTraining(ctx, string(in))
		} else if err == nil {
			err = t.Jobs.Enqueue(ctx, tx, job.Learn, Job{number})
		}
		return err
	})
	if err != nil {
		return Version{}, err
	}
	return t.Get(ctx, in, number)
}

// Withdraw stops a version's training, or takes back its promotion. The submissions that have it keep it.
func (t *Trainer) Withdraw(ctx context.Context, in account.Arena, number int64) (Version, error) {
	if _, err := t.Get(ctx, in, number); err != nil {
		return Version{}, err
	}
	err := t.DB.Write(ctx, func(tx store.Tx) error {
		if err := fail(ctx, tx, number, "an admin stopped it"); err != nil {
			return err
		}
		return tx.DemoteReward(ctx, query.DemoteRewardParams{Version: number, Note: "an admin took back its promotion"})
	})
	if err != nil {
		return Version{}, err
	}
	v, err := t.Get(ctx, in, number)
	if err == nil && v.Default {
		return v, fault.New(fault.Conflict, "reward_in_settings", "%s is the default because scorers.reward names it", v.Name).
			WithHint("change that setting, and restart the server")
	}
	return v, err
}

// fail ends a version's training, if it has not ended.
func fail(ctx context.Context, tx store.Tx, number int64, cause string) error {
	if err := tx.FailReward(ctx, query.FailRewardParams{Version: number, Note: cause}); err != nil {
		return err
	}
	return lease.ReleaseScorers(ctx, tx, nameOf(number))
}

func encode(v any) string {
	encoded, _ := json.Marshal(v) // only strings and finite numbers come here
	return string(encoded)
}
