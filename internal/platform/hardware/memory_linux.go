package hardware

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func usableMemory() (int64, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0, err
	}
	return withinCgroup(os.DirFS("/"), int64(info.Totalram)*int64(info.Unit)), nil
}

// withinCgroup lowers memory to the limit of this process's cgroup, and of each one above it.
func withinCgroup(root fs.FS, memory int64) int64 {
	for line := range strings.Lines(readText(root, "proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") { // version 1
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		// A container may see its own group at the mount's top, whatever that group is called.
		for dir := path.Join(mount, group); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
			if limit, err := strconv.ParseInt(readText(root, path.Join(dir, file)), 10, 64); err == nil {
				memory = min(memory, limit)
			}
		}
	}
	return memory
}
