package hardware

import "golang.org/x/sys/unix"

func usableMemory() (int64, error) {
	memory, err := unix.SysctlUint64("hw.memsize")
	return int64(memory), err
}
