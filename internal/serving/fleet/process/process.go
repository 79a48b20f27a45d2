// Package process is the runtime that runs engines on this machine: each
// deployment is one llama-server or vLLM, a child process that listens on a private
// unix socket. It starts, watches and stops them; whether one that has died should
// run again is the fleet's decision.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"gauntlet/internal/serving/fleet"
)

// Config says how engines are started.
type Config struct {
	// Server returns the path of llama-server. It is asked at each start, so
	// that llama.cpp may be installed while Gauntlet runs.
	Server func() (string, error)
	// VLLM returns the path of the vllm program, and is asked likewise. Either may
	// be nil, if no spec will name its engine.
	VLLM func() (string, error)
	// Dir is where the runtime keeps its folder of sockets. No two running runtimes may share it.
	Dir string
	// Threads is each llama-server's count of compute threads; 0 follows the processors
	// that Gauntlet may use. More threads than free cores make an engine slower.
	Threads int
	// ExtraArgs follow Gauntlet's own flags to whichever engine is started, and so override them.
	ExtraArgs []string
	// UnhealthyAfter is how long a healthy engine may fail its health checks before it
	// is Unhealthy; 0 means 30 seconds. Too low, and a machine that swaps loses its engines.
	UnhealthyAfter time.Duration
}

// Runtime implements [fleet.Runtime] with child processes.
type Runtime struct {
	config  Config
	sockets socketDir

	mu        sync.Mutex
	instances map[fleet.DeploymentID]*instance
	closed    bool
}

var _ fleet.Runtime = (*Runtime)(nil)

// New returns a runtime with no engines, having removed the sockets that a killed one left.
func New(config Config) (*Runtime, error) {
	config.Threads = cmp.Or(config.Threads, defaultThreads())
	config.UnhealthyAfter = cmp.Or(config.UnhealthyAfter, 30*time.Second)
	sockets, err := chooseSocketDir(config.Dir)
	if err != nil {
		return nil, err
	}
	if err := sockets.reset(); err != nil {
		return nil, err
	}
	return &Runtime{config: config, sockets: sockets, instances: map[fleet.DeploymentID]*instance{}}, nil
}

const maxIDLength = 48

var validID = regexp.MustCompile(fmt.Sprintf(`^[a-z0-9-]{1,%d}$`, maxIDLength))

// Ensure starts the engine unless an instance with its id is listed.
func (r *Runtime) Ensure(_ context.Context, spec fleet.Spec) error {
	program, known := programs[spec.Engine]
	if !known || program.find(r.config) == nil {
		return fmt.Errorf("the process runtime is not set up to start %q", spec.Engine)
	}
	if !validID.MatchString(string(spec.ID)) || spec.Weights == "" || spec.Slots < 1 || spec.ContextTokens < 1 {
		return fmt.Errorf("no engine can be started from %+v", spec)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errors.New("the process runtime is closed")
	}
	if _, listed := r.instances[spec.ID]; listed {
		return nil
	}
	path, err := program.find(r.config)()
	if err != nil {
		return err
	}
	if err := r.sockets.create(); err != nil { // a cleaner of /tmp may have removed it
		return err
	}
	in := &instance{program: program, config: r.config, first: start{
		Spec: spec, path: path, socket: r.sockets.path(spec.ID), scratch: r.sockets.scratch(spec.ID), threads: r.config.Threads,
	}}
	if err := in.start(); err != nil {
		return err
	}
	r.instances[spec.ID] = in
	return nil
}

// List returns the instances in the order of their ids.
func (r *Runtime) List(context.Context) ([]fleet.Instance, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var list []fleet.Instance
	for _, id := range slices.Sorted(maps.Keys(r.instances)) {
		list = append(list, r.instances[id].describe())
	}
	return list, nil
}

// Delete returns once the engine's process is gone: at once, or in a few seconds if it hangs.
func (r *Runtime) Delete(_ context.Context, id fleet.DeploymentID) error {
	r.mu.Lock()
	in := r.instances[id]
	r.mu.Unlock()
	if in != nil {
		r.remove(in)
	}
	return nil
}

// Close stops every engine and removes the sockets.
func (r *Runtime) Close() error {
	r.mu.Lock()
	r.closed = true
	running := slices.Collect(maps.Values(r.instances))
	r.mu.Unlock()

	var stopping sync.WaitGroup
	for _, in := range running {
		stopping.Go(func() { r.remove(in) })
	}
	stopping.Wait()
	return r.sockets.remove()
}

// remove keeps the instance listed until it has stopped, so that no successor meets its socket.
func (r *Runtime) remove(in *instance) {
	in.stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.instances[in.first.ID] == in {
		delete(r.instances, in.first.ID)
	}
}
