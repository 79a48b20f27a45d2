package battle

import (
	"context"
	"errors"
	"sync"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/reply"
)

const (
	// probeAfter is the run of failed battles after which a submission is probed.
	probeAfter = 3
	// healthTimeout bounds the question that an endpoint is asked at each check.
	healthTimeout = 5 * time.Second
	checkInterval = 2 * time.Second
)

// healthTracker knows which deployed submissions cannot answer. Failed battles only prompt a probe, and only a probe
// benches a submission, so no user's text can. Each replica has its own, in memory: after a restart all count as healthy.
type healthTracker struct {
	mu     sync.Mutex
	states map[runKey]healthState
	due    chan struct{} // signalled when a probe is due

	outages *outages
}

// runKey is one period of a submission's being deployed.
type runKey struct {
	id  submission.ID
	run int64
}

type healthState struct {
	failuresInARow int
	benchedAt      time.Time // when it left the draw; zero while it is in it
}

func newHealthTracker() *healthTracker {
	return &healthTracker{states: map[runKey]healthState{}, due: make(chan struct{}, 1), outages: newOutages()}
}

func (h *healthTracker) state(s submission.Submission) healthState {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.states[runKey{s.ID, s.Run}]
}

func (h *healthTracker) succeeded(s submission.Submission) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.states, runKey{s.ID, s.Run})
}

func (h *healthTracker) failed(s submission.Submission) {
	h.mu.Lock()
	defer h.mu.Unlock()
	state := h.states[runKey{s.ID, s.Run}]
	state.failuresInARow++
	h.states[runKey{s.ID, s.Run}] = state
	if state.failuresInARow == probeAfter {
		select {
		case h.due <- struct{}{}:
		default:
		}
	}
}

// bench takes a submission out of the draw, and returns for how long it has been out.
func (h *healthTracker) bench(s submission.Submission) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	state := h.states[runKey{s.ID, s.Run}]
	if state.benchedAt.IsZero() {
		state.benchedAt = time.Now()
		h.states[runKey{s.ID, s.Run}] = state
	}
	return time.Since(state.benchedAt)
}

// healthy reports whether a deployed submission may be asked to answer a user.
func (bs *Battles) healthy(ctx context.Context, s submission.Submission) bool {
	return bs.health.state(s).benchedAt.IsZero() && bs.generator.Ready(ctx, s.Lease)
}

// CheckHealth benches the submissions that cannot answer, lets them back in once they can, and deactivates those that
// stay out too long. Every replica runs it, until ctx ends or the roster cannot be read. A check that hangs delays no other.
func (bs *Battles) CheckHealth(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var checks sync.WaitGroup
	defer checks.Wait()
	defer cancel()
	var underWay sync.Map
	for tick := time.Tick(checkInterval); ; {
		contestants, err := bs.allContestants(ctx)
		if err != nil {
			return err
		}
		for _, s := range contestants {
			if _, is := underWay.LoadOrStore(s.ID, true); !is {
				checks.Go(func() {
					defer underWay.Delete(s.ID)
					if err := bs.check(ctx, s); err != nil && ctx.Err() == nil && !store.Interrupted(err) {
						bs.log.Error("cannot act on a failed health check", "submission", s.ID, "err", err)
					}
				})
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		case <-bs.health.due:
		}
	}
}

func (bs *Battles) check(ctx context.Context, s submission.Submission) error {
	if state := bs.health.state(s); state.benchedAt.IsZero() && state.failuresInARow < probeAfter {
		if !bs.endpointDown(ctx, s) {
			return bs.reportRecovery(ctx, s.ID)
		}
		bs.health.bench(s)
	}
	err := bs.probe(ctx, s)
	switch {
	case err == nil:
		bs.health.succeeded(s)
		return bs.reportRecovery(ctx, s.ID)
	case ctx.Err() != nil || store.Interrupted(err):
		return err
	case isBusy(err) && s.Champion: // or an overload would hand its users to the challengers
		return nil
	}

	cause, benched := fault.From(fault.Disclose(err)), bs.health.bench(s)
	if cause.Code == "engine_not_ready" { // a large model may take longer than the limit to load; the fleet says if it fails
		return nil
	}
	if err := bs.reportOutage(ctx, s.ID, fault.From(err).Message); err != nil {
		return err
	}
	switch {
	case cause.Code == fleet.CodeEndpointChanged:
		return bs.lifecycle.DeactivateUnhealthy(ctx, s.ID, s.Run, cause.Summary())
	case benched > bs.config.UnhealthyLimit:
		return bs.lifecycle.DeactivateUnhealthy(ctx, s.ID, s.Run, "it has not answered for "+bs.config.UnhealthyLimit.String()+"; redeploy it once this is fixed: "+cause.Message)
	case s.Deployment != "" && cause.Code == "engine_timeout":
		return bs.generator.Fleet.ReportStuck(ctx, s.Deployment, cause.Message)
	}
	return nil
}

var probeConversation = prompt.Conversation{BotName: "Bot", ChatHistory: []prompt.Message{{Sender: "You", Message: "Hello!"}}}

// probe asks for a real reply. A challenger that is silent for long is benched meanwhile, so that no more users wait for it.
func (bs *Battles) probe(ctx context.Context, s submission.Submission) error {
	var written progress
	var watch sync.WaitGroup
	defer watch.Wait()
	probing, cancel := context.WithCancel(ctx)
	defer cancel()
	if wait := bs.config.SecondReplyWait; !s.Champion {
		watch.Go(func() {
			if written.awaitSilence(probing, wait, wait, maxWaits*wait) {
				bs.health.bench(s)
				_ = bs.reportOutage(ctx, s.ID, "it is too slow with a short test message") // the probe goes on either way
			}
		})
	}
	return bs.attempt(probing, s, probeConversation, func(r *reply.Request) { r.OnProgress = written.note }).err
}

// endpointDown does not take a missing /health route for an outage.
func (bs *Battles) endpointDown(ctx context.Context, s submission.Submission) bool {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	for _, m := range s.Instances() {
		if m.Recipe.Endpoint == nil {
			continue
		}
		client, _, err := m.Connect(ctx, bs.generator.Fleet)
		if err != nil && !isBusy(err) {
			return true
		}
		if err = client.Health(ctx); err != nil && !errors.Is(err, context.Canceled) && fault.Retryable(err) && !isBusy(err) {
			return true
		}
	}
	return false
}
