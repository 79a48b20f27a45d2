//go:build !linux

package child

import (
	"os"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

// dieWithSupervisor asks for nothing: only Linux has a parent-death signal.
func dieWithSupervisor() *syscall.SysProcAttr { return nil }
