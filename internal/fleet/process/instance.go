package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"gauntlet/internal/child"
	"gauntlet/internal/fault"
	"gauntlet/internal/fleet"
)

// maxStarts bounds the tries at loading; an engine that was once healthy is never started again.
const maxStarts = 3

// instance is one llama-server, from its start until it is deleted.
type instance struct {
	spec   fleet.Spec
	config Config
	server string
	socket string

	cancel  context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	phase     fleet.Phase
	lastWords string
}

func (in *instance) start() error {
	ctx, cancel := context.WithCancel(context.Background())
	cmd, err := in.launch(ctx, quantizedCache)
	if err != nil {
		cancel()
		return err
	}
	in.cancel = cancel
	in.running.Go(func() { in.run(ctx, cmd) })
	return nil
}

func (in *instance) stop() {
	in.cancel()
	in.running.Wait()
}

func (in *instance) launch(ctx context.Context, cache cacheType) (*child.Cmd, error) {
	cmd := child.Command(ctx, in.server, in.args(cache)...)
	cmd.Env = noUI
	err := cmd.Start()
	if cause, ok := errors.AsType[*os.PathError](err); ok && cause.Path == in.server {
		return nil, fault.New(fault.Blocked, "llama_cpp_broken", "llama-server cannot be started: %v", cause.Err).
			WithHint("run `gauntlet doctor` on the server").WithCause(err)
	}
	return cmd, err
}

// run follows the engine to its end. A model that cannot have a quantized cache gets a plain one.
func (in *instance) run(ctx context.Context, cmd *child.Cmd) {
	err := in.follow(ctx, cmd)
	for starts := 1; starts < maxStarts && in.describe().Phase == fleet.Loading && worthAnotherStart(err, cmd.Tail()); starts++ {
		if cmd, err = in.launch(ctx, plainCache); err != nil {
			in.report(fleet.Exited, fault.From(err).Message, nil)
			return
		}
		err = in.follow(ctx, cmd)
	}
	switch {
	case ctx.Err() != nil:
		in.report(fleet.Exited, "llama-server was stopped", nil)
	case err == nil:
		in.report(fleet.Exited, "llama-server exited with code 0, as it does when another program tells it to stop", nil)
	default:
		in.report(fleet.Exited, err.Error(), cmd.Tail())
	}
}

// follow watches the engine's health until its process ends, and returns how it did.
func (in *instance) follow(ctx context.Context, cmd *child.Cmd) error {
	ctx, ended := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { in.watchHealth(ctx, cmd) })
	err := cmd.Wait()
	ended()
	watching.Wait()
	_ = os.Remove(in.socket) // llama-server leaves it, and cannot bind over it
	return err
}

// watchHealth keeps the phase current. llama-server answers /health from threads
// of its own, so an engine that is busy with tokens still passes.
func (in *instance) watchHealth(ctx context.Context, cmd *child.Cmd) {
	patience := in.config.Patience
	check := newHealthCheck(in.socket, patience/3)
	var lastPassed time.Time
	for pause := 10 * time.Millisecond; sleep(ctx, pause); {
		switch {
		case check.passes(ctx):
			lastPassed, pause = time.Now(), patience/15
			in.report(fleet.Healthy, "", nil)
		case lastPassed.IsZero():
			pause = min(pause*5/4, 250*time.Millisecond)
		case time.Since(lastPassed) > patience:
			in.report(fleet.Unhealthy, fmt.Sprintf("llama-server has failed its health checks for %s", patience), cmd.Tail())
		}
	}
}

func (in *instance) report(phase fleet.Phase, what string, output []string) {
	words := strings.Join(append([]string{what}, complaints(output)...), "\n")
	// Developers read last words, and the server's folders are no business of theirs.
	words = strings.NewReplacer(
		in.spec.Weights, filepath.Base(in.spec.Weights),
		in.socket, filepath.Base(in.socket),
		in.server, filepath.Base(in.server),
	).Replace(words)

	in.mu.Lock()
	defer in.mu.Unlock()
	in.phase, in.lastWords = phase, words
}

func (in *instance) describe() fleet.Instance {
	in.mu.Lock()
	defer in.mu.Unlock()
	return fleet.Instance{ID: in.spec.ID, Phase: in.phase, URL: "unix://" + in.socket, LastWords: in.lastWords}
}

// sleep reports whether the pause ran its length before ctx ended.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
