package webhook

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
)

const (
	firstPause   = time.Second
	longestPause = time.Hour
	patience     = 72 * time.Hour // outlasts a weekend
)

// Delivery is the job that takes one event to one webhook.
type Delivery struct {
	ID    string `json:"id"` // the same at each attempt
	Hook  string `json:"hook"`
	Event Event  `json:"event"`
}

// Kind names the job in River's table.
func (Delivery) Kind() string { return "webhook" }

// Courier works deliveries.
type Courier struct {
	river.WorkerDefaults[Delivery]

	Hooks map[string]Hook
	Log   *slog.Logger
}

// Work makes one attempt, and arranges the next if that fails.
func (c *Courier) Work(ctx context.Context, j *river.Job[Delivery]) error {
	// Another replica, or this one once it restarts, may have the webhook.
	err := errors.New("it is not in this server's settings")
	if hook, known := c.Hooks[j.Args.Hook]; known {
		if err := hook.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		err = hook.send(ctx, j.Args, time.Now())
		hook.slots.Release(1)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	log := c.Log.With("webhook", j.Args.Hook, "event", j.Args.Event.Kind, "submission", j.Args.Event.Submission, "err", err)
	pause, again := nextTry(err, time.Since(j.CreatedAt))
	if !again {
		log.Error("a webhook's delivery is given up")
		return nil
	}
	log.Warn("a webhook's delivery failed, and will be tried again", "in", pause.Round(time.Second).String())
	return river.JobSnooze(pause)
}

// nextTry waits for as long as the delivery has already taken, which doubles each pause, or longer if the receiver asks.
func nextTry(err error, age time.Duration) (pause time.Duration, again bool) {
	r, _ := errors.AsType[refusal](err)
	return max(min(age, longestPause), firstPause, min(r.retryAfter, patience)), age < patience && !r.final()
}
