// Package child runs outside programs so that none outlives Gauntlet. Each
// program runs under a supervisor, a second copy of this binary, which leads a
// session of its own and kills its process group when its pipe to Gauntlet
// closes. A terminal's Ctrl-C therefore reaches Gauntlet alone, and a `kill -9`
// of Gauntlet or of the supervisor leaves nothing behind.
package child

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Cmd is one run of a program. Set its fields before Start.
type Cmd struct {
	// Output also receives the program's standard output and error. May be nil.
	Output io.Writer
	// Env holds KEY=VALUE pairs to add to the inherited environment, which has no secrets.
	Env []string
	// Grace is how long the program has between SIGTERM and SIGKILL once the context ends.
	Grace time.Duration

	ctx  context.Context
	path string
	args []string
	tail tail
	pid  int
	done chan struct{}
	err  error // set before done closes
}

// Command prepares a run of the program at path. The end of ctx stops the program.
func Command(ctx context.Context, path string, args ...string) *Cmd {
	return &Cmd{Grace: 3 * time.Second, ctx: ctx, path: path, args: args, done: make(chan struct{})}
}

// Run starts the program and waits for it to end.
func (c *Cmd) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}

// Start returns once the program runs, or with the reason why it cannot.
func (c *Cmd) Start() error {
	if !mainCalled.Load() {
		return errors.New("child.Main must be called first in main or TestMain")
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	s, err := c.startSupervisor()
	if err != nil {
		return fmt.Errorf("start the supervisor of %s: %w", c.path, err)
	}
	var started startReport
	if err := s.reports.Decode(&started); err != nil {
		s.reap()
		return fmt.Errorf("the supervisor of %s ended before it could start it: %w", c.path, err)
	}
	if started.Errno != 0 {
		s.reap()
		return &os.PathError{Op: "start", Path: c.path, Err: started.Errno}
	}
	c.pid = started.PID
	go c.watch(s)
	return nil
}

// Wait blocks until a started program has ended and its process group is killed.
// It returns nil for exit code 0, the context's cause if that ended first, and
// otherwise an [*ExitError]. It may be called more than once.
func (c *Cmd) Wait() error {
	<-c.done
	return c.err
}

// PID returns the process id of a started program.
func (c *Cmd) PID() int { return c.pid }

// Tail returns the last lines that the program has written, oldest first, without the blank ones.
func (c *Cmd) Tail() []string { return c.tail.lines() }

func (c *Cmd) watch(s *supervisor) {
	defer close(c.done)
	ended := make(chan *ExitError, 1)
	go func() { ended <- c.readEnding(s) }()

	select {
	case exit := <-ended:
		if exit != nil {
			c.err = exit
		}
	case <-c.ctx.Done():
		c.err = context.Cause(c.ctx)
		_ = s.cmd.Process.Signal(syscall.SIGTERM)
		select {
		case <-ended:
		case <-time.After(c.Grace):
		}
	}
	s.reap()
}

// readEnding waits for the program's end, and returns nil if that was a success.
func (c *Cmd) readEnding(s *supervisor) *ExitError {
	exit := &ExitError{Program: filepath.Base(c.path), Code: -1}
	var status syscall.WaitStatus
	switch err := s.reports.Decode(&status); {
	case err != nil:
		exit.supervisorLost = true
	case status.Signaled():
		exit.Signal = status.Signal()
	case status.ExitStatus() == 0:
		return nil
	default:
		exit.Code = status.ExitStatus()
	}
	return exit
}

// supervisor is Gauntlet's handle on a supervising process.
type supervisor struct {
	cmd     *exec.Cmd
	reports *json.Decoder
	pipes   []*os.File // our ends of the lifeline and of the reports
}

func (c *Cmd) startSupervisor() (*supervisor, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirLifeline.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	defer theirReports.Close()

	output := io.Writer(&c.tail)
	if c.Output != nil {
		output = io.MultiWriter(&c.tail, c.Output)
	}
	cmd := &exec.Cmd{
		Path:        self,
		Args:        append([]string{supervisorName, c.path}, c.args...),
		Env:         append(withoutSecrets(os.Environ()), c.Env...),
		Stdout:      output,
		Stderr:      output,
		ExtraFiles:  []*os.File{theirLifeline, theirReports},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   5 * time.Second, // a daemon that left the group may hold the output open
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close(), reports.Close())
	}
	return &supervisor{cmd: cmd, reports: json.NewDecoder(reports), pipes: []*os.File{lifeline, reports}}, nil
}

// reap kills what is left of the group. It waits for the supervisor only
// afterwards, because until then the group's id cannot pass to another process.
func (s *supervisor) reap() {
	_ = syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL)
	_ = s.cmd.Wait()
	for _, pipe := range s.pipes {
		_ = pipe.Close()
	}
}
