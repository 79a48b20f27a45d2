package child_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/platform/child"
)

func TestMain(m *testing.M) {
	child.Main()
	if script := os.Getenv("PLAY_GAUNTLET"); script != "" {
		playGauntlet(script)
		return
	}
	m.Run()
}

// playGauntlet makes the test binary a parent that tests can kill or interrupt.
func playGauntlet(script string) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cmd := child.Command(ctx, "sh", "-c", script)
	cmd.Output = os.Stdout
	cmd.Grace = time.Minute
	_ = cmd.Run()
}

func startGauntlet(t *testing.T, script string) (*os.Process, *bufio.Reader) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "PLAY_GAUNTLET="+script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process, bufio.NewReader(output)
}

// family is a script whose processes all hold a FIFO open, so the FIFO's end proves that all have died.
type family struct {
	script string
	fifo   string
	held   *os.File
}

func newFamily(t *testing.T, then string) *family {
	t.Helper()
	fifo := filepath.Join(t.TempDir(), "alive")
	must(t, syscall.Mkfifo(fifo, 0o600))
	return &family{fifo: fifo, script: fmt.Sprintf(`exec 9>%q; trap '' TERM; echo $PPID >&9; %s`, fifo, then)}
}

const withGrandchild = "sleep 600 & exec sleep 600"

// born waits for the script to run, and returns the process id of its supervisor.
func (f *family) born(t *testing.T) (supervisor int) {
	t.Helper()
	var err error
	f.held, err = os.Open(f.fifo)
	must(t, err)
	t.Cleanup(func() { _ = f.held.Close() })
	_, err = fmt.Fscanln(f.held, &supervisor)
	must(t, err)
	return supervisor
}

func (f *family) wantGone(t *testing.T) {
	t.Helper()
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, f.held)
		close(gone)
	}()
	select {
	case <-gone:
	case <-time.After(time.Minute):
		t.Fatal("a process is still alive")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNothingOutlivesAKilledGauntlet(t *testing.T) {
	f := newFamily(t, withGrandchild)
	gauntlet, _ := startGauntlet(t, f.script)
	f.born(t)
	must(t, gauntlet.Kill())
	f.wantGone(t)
}

func TestNothingOutlivesAKilledSupervisor(t *testing.T) {
	f := newFamily(t, withGrandchild)
	cmd := child.Command(t.Context(), "sh", "-c", f.script)
	must(t, cmd.Start())
	must(t, syscall.Kill(f.born(t), syscall.SIGKILL))
	f.wantGone(t)
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "supervisor was killed") {
		t.Errorf("Wait() = %v, want word of the supervisor", err)
	}
}

func TestTheProgramDiesWhenGauntletAndTheSupervisorAreKilledTogether(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	f := newFamily(t, "exec sleep 600")
	gauntlet, _ := startGauntlet(t, f.script)
	supervisor := f.born(t)
	must(t, gauntlet.Signal(syscall.SIGSTOP)) // so that it cannot clean up
	must(t, syscall.Kill(supervisor, syscall.SIGKILL))
	must(t, gauntlet.Kill())
	f.wantGone(t)
}

func TestWhatAProgramLeavesRunningIsKilled(t *testing.T) {
	f := newFamily(t, "sleep 600 &")
	cmd := child.Command(t.Context(), "sh", "-c", f.script)
	must(t, cmd.Start())
	f.born(t)
	must(t, cmd.Wait())
	f.wantGone(t)
}

func TestAProgramThatIgnoresTermIsKilledAfterTheGrace(t *testing.T) {
	f := newFamily(t, withGrandchild)
	ctx, cancel := context.WithCancel(t.Context())
	cmd := child.Command(ctx, "sh", "-c", f.script)
	cmd.Grace = 10 * time.Millisecond
	must(t, cmd.Start())
	f.born(t)
	cancel()
	if err := cmd.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("Wait() = %v, want the context's error", err)
	}
	f.wantGone(t)
}

func TestCtrlCReachesOnlyGauntletWhichSendsTerm(t *testing.T) {
	gauntlet, output := startGauntlet(t,
		`trap 'echo INT; exit' INT; trap 'echo TERM; exit' TERM; echo ready; while :; do sleep 0.05; done`)
	_, err := output.ReadString('\n')
	must(t, err)
	must(t, syscall.Kill(-gauntlet.Pid, syscall.SIGINT)) // as a terminal does
	got, err := io.ReadAll(output)
	must(t, err)
	if string(got) != "TERM\n" {
		t.Errorf("the program saw %q, want TERM alone", got)
	}
}

func TestTheErrorSaysHowTheProgramEnded(t *testing.T) {
	for script, want := range map[string]string{
		"exit 3":        "sh exited with code 3",
		"kill -KILL $$": "sh was killed by SIGKILL (the machine may have run out of memory)",
		"kill -TERM $$": "sh was killed by SIGTERM",
	} {
		err := child.Command(t.Context(), "sh", "-c", script).Run()
		if exit, ok := errors.AsType[*child.ExitError](err); !ok || exit.Error() != want {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
	}
}

func TestStartSaysWhyAProgramCannotRun(t *testing.T) {
	plain := filepath.Join(t.TempDir(), "plain")
	must(t, os.WriteFile(plain, nil, 0o644))
	for path, want := range map[string]error{
		plain:             fs.ErrPermission,
		plain + "-absent": fs.ErrNotExist,
		"not-on-the-path": fs.ErrNotExist,
	} {
		if err := child.Command(t.Context(), path).Start(); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

func TestTheTailKeepsOnlyTheLastWholeLines(t *testing.T) {
	cmd := child.Command(t.Context(), "sh", "-c", `yes 'a line of chatter' | head -n 50000; printf 'bad \377\r\n\n' >&2`)
	must(t, cmd.Run())
	tail := cmd.Tail()
	if want := []string{"a line of chatter", "bad \uFFFD"}; len(tail) > 1000 || !slices.Equal(slices.Compact(tail), want) {
		t.Errorf("got %d lines, starting with %q", len(tail), tail[:2])
	}
}

func TestProgramsSeeNoSecretsAndNoLlamaFlags(t *testing.T) {
	for _, name := range []string{"GAUNTLET_ADMIN_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "LLAMA_ARG_PORT"} {
		t.Setenv(name, "withheld")
	}
	t.Setenv("CUDA_VISIBLE_DEVICES", "1")
	var env strings.Builder
	cmd := child.Command(t.Context(), "env")
	cmd.Env, cmd.Output = []string{"ADDED=yes"}, &env
	must(t, cmd.Run())
	for text, want := range map[string]bool{"=withheld": false, "CUDA_VISIBLE_DEVICES=1": true, "ADDED=yes": true} {
		if strings.Contains(env.String(), text) != want {
			t.Errorf("environment holds %q: %t, want %t", text, !want, want)
		}
	}
}
