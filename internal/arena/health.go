package arena

import (
	"context"
	"errors"
	"sync"
	"time"

	"gauntlet/internal/engine"
	"gauntlet/internal/fault"
	"gauntlet/internal/prompt"
	"gauntlet/internal/submission"
)

const (
	// benchAfter is the run of failed battles that takes a submission out of the draw.
	benchAfter = 3
	// healthTimeout bounds the question that an endpoint is asked at each check.
	healthTimeout = 5 * time.Second
)

// ward knows which deployed submissions cannot answer. It lives in memory: after a
// restart everyone is taken to be well until they fail again.
type ward struct {
	mu     sync.Mutex
	charts map[stay]*chart
}

// stay is one spell of a submission's being deployed.
type stay struct {
	id  submission.ID
	run int64
}

type chart struct {
	failuresInARow int
	since          time.Time // when it left the draw; zero while it is in it
}

func (w *ward) well(s submission.Submission) bool { return w.benchedSince(s).IsZero() }

func (w *ward) benchedSince(s submission.Submission) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c := w.charts[stay{s.ID, s.Run}]; c != nil {
		return c.since
	}
	return time.Time{}
}

func (w *ward) answered(s submission.Submission) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.charts, stay{s.ID, s.Run})
}

// failed adds to a submission's run of failures.
func (w *ward) failed(s submission.Submission, failures int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.charts[stay{s.ID, s.Run}]
	if c == nil {
		c = new(chart)
		w.charts[stay{s.ID, s.Run}] = c
	}
	if c.failuresInARow += failures; c.failuresInARow >= benchAfter && c.since.IsZero() {
		c.since = time.Now()
	}
}

var checkUp = prompt.Conversation{BotName: "Bot", ChatHistory: []prompt.Message{{Sender: "You", Message: "Hello!"}}}

// CheckHealth benches the endpoints that are down, lets back in whoever can answer
// again, and deactivates those that have not for too long. The fleet watches
// Gauntlet's own engines, and restarts them.
func (a *Arena) CheckHealth(ctx context.Context) error {
	r, err := a.currentRoster(ctx)
	if err != nil {
		return err
	}
	errs := make([]error, len(r.deployed))
	var checks sync.WaitGroup
	for i, s := range r.deployed {
		checks.Go(func() { errs[i] = a.check(ctx, s) })
	}
	checks.Wait()
	return errors.Join(errs...)
}

func (a *Arena) check(ctx context.Context, s submission.Submission) error {
	since := a.ward.benchedSince(s)
	if since.IsZero() {
		if s.Recipe.Endpoint != nil && a.endpointDown(ctx, s) {
			a.ward.failed(s, benchAfter)
		}
		return nil
	}
	// Only a real reply shows that it is well, and no voter should be the one to find out.
	_, err := s.Reply(ctx, a.fleet, checkUp, engine.Live, a.config.Timeouts.For(s))
	switch {
	case err == nil:
		a.ward.answered(s)
	case fault.From(err).Kind == fault.Busy:
	case time.Since(since) > a.config.UnhealthyLimit:
		return a.lifecycle.DeactivateUnhealthy(ctx, s.ID, s.Run, "it has not answered for "+a.config.UnhealthyLimit.String(), fault.From(err).Message)
	case s.Recipe.Endpoint == nil && fault.Is(err, "engine_timeout"):
		a.fleet.ReportStuck(s.Deployment, fault.From(err).Message)
	}
	return nil
}

// endpointDown does not take a missing /health route for an outage.
func (a *Arena) endpointDown(ctx context.Context, s submission.Submission) bool {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	client, err := s.Engine(ctx, a.fleet)
	if err != nil {
		return true
	}
	err = client.Health(ctx)
	return err != nil && fault.Retryable(err) && fault.From(err).Kind != fault.Busy
}
