package child

import "syscall"

// executable stays this very binary even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// dieWithSupervisor covers the case where Gauntlet and the supervisor are killed together.
func dieWithSupervisor() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
