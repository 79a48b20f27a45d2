package comparison

import (
	"cmp"
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// callAll waits for a model's engine, and then makes the calls that have yet to succeed, with all its slots busy.
func callAll[T any](ctx context.Context, r *run, m Model, step string, pending []T, call func(context.Context, lease.Lease, T) error) error {
	if len(pending) == 0 {
		return nil
	}
	done := make([]atomic.Bool, len(pending))
	_, err := retrying(ctx, r, m, func() (struct{}, error) {
		l, err := r.await(ctx, m, isDeployed)
		if err != nil {
			return struct{}{}, err
		}
		atOnce, err := r.callsAtOnce(ctx, l)
		if err != nil {
			return struct{}{}, err
		}
		r.meter.beginCalls(step)
		// A failure starts no more calls, and lets those under way end and be stored.
		calls, failed := errgroup.WithContext(ctx)
		calls.SetLimit(atOnce)
		var progressed atomic.Bool
		for i := 0; i < len(pending) && failed.Err() == nil; i++ {
			if !done[i].Load() {
				calls.Go(func() error {
					err := call(ctx, l, pending[i])
					if err == nil {
						done[i].Store(true)
						progressed.Store(true)
					}
					return err
				})
			}
		}
		if err = calls.Wait(); err != nil && progressed.Load() && fault.Retryable(err) && fault.From(err).Kind != fault.Internal {
			return struct{}{}, job.Wait("this to pass: " + fault.From(err).Message) // an engine that still answers is never given up
		}
		return struct{}{}, cmp.Or(err, ctx.Err())
	})
	return err
}

var probe = prompt.Conversation{BotName: "Bot", ChatHistory: []prompt.Message{{Sender: "You", Message: "Hello!"}}}

// ask returns a reply; or else the model's own failure at this conversation; or else, as its error,
// an outage, which says nothing of the model. A failure that may pass gets a second try.
func (r *run) ask(ctx context.Context, l lease.Lease, c prompt.Conversation) (_ reply.Reply, failure, outage error) {
	for try := 1; ; try++ {
		answer, err := r.Generator.Reply(ctx, l, c, engine.Background)
		switch {
		case err == nil:
			return answer, nil, answer.Unscored
		case ctx.Err() != nil || isOutage(err):
			return answer, nil, fault.Disclose(err)
		case fault.Retryable(err) && try == 1:
			continue
		case fault.Retryable(err) || fault.Is(err, "engine_rejected"):
			// Only an engine that answers something else has failed at this.
			if _, err := r.Generator.ReplyWith(ctx, l, probe, engine.Background, briefly); err != nil && !fault.Is(err, reply.CodeThinkingUsedLimit) {
				return answer, nil, fault.Disclose(err)
			}
		}
		return answer, fault.Disclose(err), nil
	}
}

func briefly(r *reply.Request) { r.Params.MaxOutputTokens = 16 }

func isOutage(err error) bool {
	switch cause := fault.From(err); cause.Kind {
	case fault.Busy, fault.Blocked, fault.Conflict, fault.Internal:
		return true
	default:
		return store.Interrupted(err) || cause.Code == "engine_not_ready" || cause.Code == "engine_mismatch"
	}
}
