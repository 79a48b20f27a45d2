package reward

import (
	"context"
	"fmt"
	"time"

	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Job trains one version. It keeps nothing until it ends, so after a kill it starts again, on the same votes.
type Job struct {
	Version int64 `json:"version"`
}

// Kind names the job in the queue.
func (Job) Kind() string { return "train_reward" }

// Policy gives a training one attempt, since another would start from nothing. Its steps are retried under stepPolicy.
var Policy = job.Policy{Attempts: 1, Delay: stepPolicy.Delay, MaxDelay: stepPolicy.MaxDelay}

var stepPolicy = job.Policy{Delay: 500 * time.Millisecond, MaxDelay: 15 * time.Second, Timeout: 5 * time.Minute}

// run is one attempt at a training.
type run struct {
	*Trainer
	arena   account.Arena
	version int64
	started time.Time
	notedAt time.Time
}

// Task trains a version, and leaves it trained or failed with no hold.
func (t *Trainer) Task(ctx context.Context, args Job) (job.Task, error) {
	row, err := t.DB.GetReward(ctx, args.Version)
	if err == nil && Status(row.Status) != Training {
		err = job.ErrStale
	}
	r := &run{Trainer: t, arena: account.Arena(row.Arena), version: row.Version, started: time.UnixMilli(row.StartedAt)}
	work := func(ctx context.Context) error {
		var embedder recipe.Scorer
		if err := store.Decode(row.Embedder, &embedder); err != nil {
			return err
		}
		return r.train(ctx, embedder)
	}
	return job.Task{Work: work, Paused: r.paused, Failed: r.failed}, err
}

func (r *run) paused(ctx context.Context, p job.Pause) error {
	return r.notef(ctx, "waiting for %s", p.Reason)
}

func (r *run) failed(ctx context.Context, cause *fault.Error) error {
	return r.DB.Write(ctx, func(tx store.Tx) error { return fail(ctx, tx, r.version, cause.Error()) })
}

// write says what the run is doing, and runs fn with it, unless the version has been withdrawn.
func (r *run) write(ctx context.Context, note string, fn func(store.Tx) error) error {
	r.notedAt = time.Now()
	return r.DB.Write(ctx, func(tx store.Tx) error {
		changed, err := tx.NoteReward(ctx, query.NoteRewardParams{Version: r.version, Note: note})
		switch {
		case err != nil:
			return err
		case changed == 0:
			return job.ErrStale
		default:
			return fn(tx)
		}
	})
}

func (r *run) notef(ctx context.Context, format string, args ...any) error {
	return r.write(ctx, fmt.Sprintf(format, args...), func(store.Tx) error { return nil })
}

// hold pins the scorer that a setting names, and asks for its engine until the training ends.
func (r *run) hold(ctx context.Context, s recipe.Scorer, task checkpoint.Task, setting string) (model.Scorer, error) {
	pinned, err := step(ctx, r, func() (model.Scorer, error) { return r.Leases.PinScorer(ctx, s, task, "", "") })
	if cause := fault.From(err); cause.Kind == fault.NotFound || cause.Kind == fault.Invalid { // whose hint is for someone who submits
		err = cause.WithHint("check the setting %s, and that the server's HF_TOKEN may read it", setting)
	}
	if err != nil {
		return pinned, err
	}
	return pinned, r.write(ctx, "starting "+s.String(), func(tx store.Tx) error {
		return r.Leases.HoldScorer(ctx, tx, nameOf(r.version), pinned, "")
	})
}

// step waits for a scorer to start, and retries what may pass, without losing what the run has read.
func step[T any](ctx context.Context, r *run, try func() (T, error)) (T, error) {
	return job.InPlace(ctx, stepPolicy, r.paused, func() (T, error) {
		value, err := try()
		return value, lease.AwaitScorer(err)
	})
}
