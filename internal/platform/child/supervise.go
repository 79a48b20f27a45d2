package child

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
)

// supervisorName is the first argument by which a supervisor knows itself, and `ps` shows it.
const supervisorName = "gauntlet-supervisor"

// The descriptors that a supervisor inherits.
const (
	lifelineFD = 3 // never written; it closes when Gauntlet ends
	reportsFD  = 4 // carries a startReport and then the program's wait status, in JSON
)

type startReport struct {
	PID   int           `json:"pid"`
	Errno syscall.Errno `json:"errno"`
}

var mainCalled atomic.Bool

// Main must be called first in main, and in the TestMain of tests that start
// programs. In a supervisor it never returns; elsewhere it returns at once.
func Main() {
	mainCalled.Store(true)
	if len(os.Args) < 2 || os.Args[0] != supervisorName {
		return
	}
	supervise(os.Args[1], os.Args[2:])
	killGroup()
}

func supervise(path string, args []string) {
	runtime.LockOSThread() // Linux ties the parent-death signal to the thread that forked
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(reportsFD)
	reports := json.NewEncoder(os.NewFile(reportsFD, "reports"))
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		killGroup()
	}()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	program := exec.Command(path, args...) //nolint:noctx // the lifeline ends it
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	program.SysProcAttr = dieWithSupervisor()
	if err := program.Start(); err != nil {
		errno := syscall.ENOENT // a failed search of PATH carries none
		errors.As(err, &errno)
		_ = reports.Encode(startReport{Errno: errno})
		return
	}
	_ = reports.Encode(startReport{PID: program.Process.Pid})

	go func() {
		for s := range signals {
			_ = program.Process.Signal(s)
		}
	}()
	_ = program.Wait()
	_ = reports.Encode(program.ProcessState.Sys())
}

// killGroup ends the program, whatever it started, and this supervisor.
func killGroup() {
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	os.Exit(1)
}
