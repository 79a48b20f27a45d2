package webhook

import (
	"context"
	"log/slog"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
)

// Policy retries a delivery for long enough to outlast a weekend.
var Policy = job.Policy{Delay: time.Second, MaxDelay: time.Hour, Timeout: 72 * time.Hour}

// Delivery is the job that takes one event to one webhook.
type Delivery struct {
	ID    string `json:"id"` // the same at each attempt
	Hook  string `json:"hook"`
	Event Event  `json:"event"`
}

// Kind names the job in the queue.
func (Delivery) Kind() string { return "webhook" }

// Sender makes deliveries.
type Sender struct {
	Hooks map[string]Hook
	Log   *slog.Logger
}

// Task is one attempt at a delivery.
func (s Sender) Task(_ context.Context, d Delivery) (job.Task, error) {
	log := s.Log.With("webhook", d.Hook, "event", d.Event.Kind, "submission", d.Event.Submission)
	return job.Task{
		Work: func(ctx context.Context) error { return s.deliver(ctx, d) },
		Paused: func(_ context.Context, p job.Pause) error {
			log.Warn("a webhook's delivery failed, and will be tried again", "err", p.Cause, "in", p.Delay.Round(time.Second).String())
			return nil
		},
		Failed: func(_ context.Context, cause *fault.Error) error {
			log.Error("a webhook's delivery is given up", "err", cause)
			return nil
		},
	}, nil
}

func (s Sender) deliver(ctx context.Context, d Delivery) error {
	hook, known := s.Hooks[d.Hook]
	if !known { // another replica, or this one once it restarts, may have it
		return undelivered("it is not in this server's settings")
	}
	if err := hook.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer hook.slots.Release(1)
	return hook.send(ctx, d, time.Now())
}
