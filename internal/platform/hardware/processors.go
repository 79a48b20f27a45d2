package hardware

import (
	"fmt"
	"runtime"
)

// Processors returns the CPU, with the machine's memory or its container's limit, whichever is lower.
func Processors() (Device, error) {
	memory, err := usableMemory()
	if err != nil {
		return Device{}, fmt.Errorf("learn how much memory this machine has: %w", err)
	}
	return Device{ID: "cpu", Kind: CPU, Name: fmt.Sprintf("%d-thread %s CPU", runtime.GOMAXPROCS(0), runtime.GOARCH), Memory: memory}, nil
}
