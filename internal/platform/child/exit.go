package child

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// ExitError tells how a program ended when that was neither a success nor asked for.
type ExitError struct {
	Program string         // the name of its file
	Code    int            // -1 if it was killed
	Signal  syscall.Signal // 0 if it exited

	supervisorLost bool
}

func (e *ExitError) Error() string {
	switch {
	case e.supervisorLost:
		return e.Program + " was stopped because its supervisor was killed"
	case e.Signal == 0:
		return fmt.Sprintf("%s exited with code %d", e.Program, e.Code)
	default:
		return fmt.Sprintf("%s was killed by %s%s", e.Program, unix.SignalName(e.Signal), likelyCause[e.Signal])
	}
}

var likelyCause = map[syscall.Signal]string{
	syscall.SIGKILL: " (the machine may have run out of memory)",
	syscall.SIGILL:  " (it may have been built for another processor)",
}
