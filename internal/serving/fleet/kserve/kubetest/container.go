package kubetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/retry"
)

type containerSpec struct {
	Name, Image                                 string
	Command, Args                               []string
	Env                                         []envVar
	EnvFrom                                     []envSource
	Ports                                       []struct{ ContainerPort int }
	VolumeMounts                                []struct{ Name, MountPath string }
	StartupProbe, ReadinessProbe, LivenessProbe *probe
	Resources                                   struct{ Limits map[string]string }
	TerminationMessagePolicy                    string
}

type probe struct {
	HTTPGet struct {
		Path string
		Port int
	}
}

// containerState has one field set, or none where there was no earlier run.
type containerState struct {
	Waiting    *stateDetail `json:"waiting,omitempty"`
	Running    *stateDetail `json:"running,omitempty"`
	Terminated *stateDetail `json:"terminated,omitempty"`
}

type stateDetail struct {
	Reason     string    `json:"reason,omitempty"`
	Message    string    `json:"message,omitempty"`
	ExitCode   int       `json:"exitCode,omitempty"`
	StartedAt  meta.Time `json:"startedAt,omitzero"`
	FinishedAt meta.Time `json:"finishedAt,omitzero"`
}

// A container is guarded by its pod's lock.
type container struct {
	containerSpec
	pod         *pod
	state, last containerState
	ready       bool
	logs        []*runLog // one for each start
}

func newContainer(p *pod, spec containerSpec) *container {
	reason := "ContainerCreating"
	if len(p.spec.InitContainers) > 0 {
		reason = "PodInitializing"
	}
	return &container{containerSpec: spec, pod: p, state: containerState{Waiting: &stateDetail{Reason: reason}}}
}

func (c *container) status() fields {
	return fields{
		"name": c.Name, "image": c.Image, "ready": c.ready,
		"state": c.state, "lastState": c.last, "restartCount": max(len(c.logs)-1, 0),
	}
}

// A program is what a container runs. An error that is no exit code becomes its last line.
type program func(ctx context.Context, output io.Writer) error

// run starts the program, again after a failure if the pod says so, and reports whether
// it succeeded. The pauses are a hundredth of Kubernetes's, at first.
func (c *container) run(ctx context.Context, do program) bool {
	for backOff := 100 * time.Millisecond; !c.runOnce(ctx, do); backOff *= 2 {
		if c.pod.spec.RestartPolicy == "Never" || ctx.Err() != nil {
			return false
		}
		c.pod.change(func() {
			message := fmt.Sprintf("back-off %v restarting failed container=%s", backOff, c.Name)
			c.last, c.state = c.state, containerState{Waiting: &stateDetail{Reason: "CrashLoopBackOff", Message: message}}
		})
		if retry.Sleep(ctx, min(backOff, 10*time.Second)) != nil {
			return false
		}
	}
	return true
}

func (c *container) runOnce(ctx context.Context, do program) bool {
	log, started := newRunLog(), meta.Now()
	defer log.close()
	c.pod.change(func() {
		c.logs = append(c.logs, log)
		c.state = containerState{Running: &stateDetail{StartedAt: started}}
	})
	code := exitCode(ctx, do(ctx, log), log)
	ending := &stateDetail{Reason: "Completed", ExitCode: code, StartedAt: started, FinishedAt: meta.Now()}
	if code != 0 {
		ending.Reason = "Error"
		if c.TerminationMessagePolicy == "FallbackToLogsOnError" {
			ending.Message = log.tail()
		}
	}
	c.pod.change(func() {
		c.state, c.ready = containerState{Terminated: ending}, false
		if cause := context.Cause(ctx); errors.Is(cause, errEvicted) { // in one write, or a look in between would miss the cause
			c.pod.outcome = c.pod.conclude(cause)
		}
	})
	return code == 0
}

func (c *container) becomeReady() { c.pod.change(func() { c.ready = true }) }

func exitCode(ctx context.Context, err error, output io.Writer) int {
	const killedBy, sigterm = 128, 15
	exit, exited := errors.AsType[*child.ExitError](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return killedBy + sigterm
	case exited && exit.Signal != 0:
		return killedBy + int(exit.Signal)
	case exited:
		return exit.Code
	default:
		fmt.Fprintln(output, err)
		return 1
	}
}

// command prepares a program that sees the given variables, as KEY=VALUE, and no others.
func command(ctx context.Context, output io.Writer, env []string, path string, args ...string) *child.Cmd {
	cmd := child.Command(ctx, "env", slices.Concat([]string{"-i"}, env, []string{path}, args)...)
	cmd.Output = output
	return cmd
}
