package reward

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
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

var errWithdrawn = errors.New("the training is no longer wanted")

// run is one attempt at a training.
type run struct {
	*Trainer
	version int64
	started time.Time
	notedAt time.Time
}

// Work trains a version, and leaves it trained or failed with no hold, unless the server stops first.
func (t *Trainer) Work(ctx context.Context, job *river.Job[Job]) error {
	row, err := t.DB.GetReward(ctx, job.Args.Version)
	if err != nil || Status(row.Status) != Training {
		return err
	}
	var embedder recipe.Scorer
	if err = json.Unmarshal([]byte(row.Embedder), &embedder); err == nil {
		err = (&run{Trainer: t, version: row.Version, started: time.UnixMilli(row.StartedAt)}).train(ctx, embedder)
	}
	switch {
	case errors.Is(err, errWithdrawn):
		return nil
	case err == nil || ctx.Err() != nil || store.Interrupted(err):
		return err
	}
	cause := fault.From(err)
	if cause.Kind == fault.Internal {
		t.Log.Error("a training met an internal error", "version", row.Version, "err", err)
	}
	return t.DB.Write(ctx, func(tx store.Tx) error { return fail(ctx, tx, row.Version, cause.Error()) })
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
			return errWithdrawn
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
	pinned, err := patiently(ctx, r, func() (model.Scorer, error) { return r.Leases.PinScorer(ctx, s, task, "", "") })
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

const (
	pause    = 500 * time.Millisecond
	patience = 5 * time.Minute // with an outage; a scorer that is starting has its own limits
)

// patiently waits for a scorer to start, and waits out a short outage.
func patiently[T any](ctx context.Context, r *run, try func() (T, error)) (T, error) {
	for since, rest := time.Now(), pause; ; rest = min(2*rest, 30*pause) {
		value, err := try()
		if err == nil {
			return value, nil
		}
		cause := fault.From(err)
		if cause.Code == lease.CodeScorerStarting {
			since, rest = time.Now(), pause
		}
		if cause.Kind != fault.Unavailable && cause.Kind != fault.Busy || time.Since(since) > patience {
			return value, err
		}
		if err := r.notef(ctx, "waiting: %s", cause.Message); err != nil {
			return value, err
		}
		select {
		case <-ctx.Done():
			return value, ctx.Err()
		case <-time.After(rest):
		}
	}
}
