package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/serving/fleet"
)

// maxStarts bounds the tries at loading; an engine that was once healthy is never started again.
const maxStarts = 3

// instance is one engine, from its start until it is deleted.
type instance struct {
	program program
	first   start
	config  Config

	cancel  context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	phase     fleet.Phase
	lastError string
}

func (in *instance) start() error {
	ctx, cancel := context.WithCancel(context.Background())
	r, err := in.launch(ctx, in.first)
	if err != nil {
		cancel()
		return err
	}
	in.cancel = cancel
	in.running.Go(func() { in.supervise(ctx, r) })
	return nil
}

func (in *instance) stop() {
	in.cancel()
	in.running.Wait()
}

func (in *instance) launch(ctx context.Context, s start) (run, error) {
	if err := os.MkdirAll(s.scratch, 0o700); err != nil {
		return run{}, fmt.Errorf("make the engine's folder: %w", err)
	}
	args, env := in.program.command(s)
	r := run{
		Cmd:        child.Command(ctx, s.path, append(args, in.config.ExtraArgs...)...),
		errorLines: &errorLines{program: in.program, paths: shorten(s.Weights, s.socket, s.path)},
	}
	r.Env, r.Grace, r.Output = env, in.program.grace, r.errorLines
	err := r.Start()
	if err != nil {
		in.clear()
	}
	if cause, ok := errors.AsType[*os.PathError](err); ok && cause.Path == s.path {
		err = fault.New(fault.Blocked, in.program.broken, "%s cannot be started: %v", in.program.name, cause.Err).
			WithHint("run `gauntlet doctor` on the server").WithCause(err)
	}
	return r, err
}

// clear removes what a run leaves behind. No engine can bind over an old socket.
func (in *instance) clear() {
	_ = os.Remove(in.first.socket)
	_ = os.RemoveAll(in.first.scratch)
}

// supervise follows the engine to its end, with another start where that may get it loaded.
func (in *instance) supervise(ctx context.Context, r run) {
	next := in.first
	next.again = true
	err := in.follow(ctx, r)
	for starts := 1; starts < maxStarts && in.describe().Phase == fleet.Loading && in.program.retry(err, r); starts++ {
		next.before = append(next.before, r.Tail()...)
		if r, err = in.launch(ctx, next); err != nil {
			in.report(fleet.Exited, fault.From(err).Message, nil)
			return
		}
		err = in.follow(ctx, r)
	}
	switch said := r.errorLines.lines(); {
	case ctx.Err() != nil:
		in.report(fleet.Exited, in.program.name+" was stopped", nil)
	case err != nil:
		in.report(fleet.Exited, err.Error(), said)
	case len(said) > 0: // vLLM exits with code 0 when its workers die
		in.report(fleet.Exited, in.program.name+" exited with code 0", said)
	default:
		in.report(fleet.Exited, in.program.name+" exited with code 0, as it does when another program tells it to stop", nil)
	}
}

// follow watches the engine's health until its process ends, and returns how it did.
func (in *instance) follow(ctx context.Context, r run) error {
	ctx, ended := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { in.watchHealth(ctx, r) })
	err := r.Wait()
	ended()
	watching.Wait()
	in.clear()
	return err
}

// watchHealth keeps the phase current. Both engines answer /health apart from
// their work, so one that is busy with tokens still passes.
func (in *instance) watchHealth(ctx context.Context, r run) {
	unhealthyAfter := in.config.UnhealthyAfter
	check := newHealthCheck(in.first.socket, unhealthyAfter/3)
	var lastPassed time.Time
	for pause := 10 * time.Millisecond; retry.Sleep(ctx, pause) == nil; {
		switch {
		case check.passes(ctx):
			lastPassed, pause = time.Now(), unhealthyAfter/15
			in.report(fleet.Healthy, "", nil)
		case lastPassed.IsZero():
			pause = min(pause*5/4, 250*time.Millisecond)
		case time.Since(lastPassed) > unhealthyAfter:
			in.report(fleet.Unhealthy, fmt.Sprintf("%s has failed its health checks for %s", in.program.name, unhealthyAfter), r.errorLines.lines())
		}
	}
}

func (in *instance) report(phase fleet.Phase, what string, errorLines []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.phase, in.lastError = phase, strings.Join(append([]string{what}, errorLines...), "\n")
}

func (in *instance) describe() fleet.Instance {
	in.mu.Lock()
	defer in.mu.Unlock()
	return fleet.Instance{ID: in.first.ID, Phase: in.phase, URL: "unix://" + in.first.socket, LastError: in.lastError}
}
