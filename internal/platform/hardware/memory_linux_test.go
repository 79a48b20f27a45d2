package hardware

import (
	"testing"
	"testing/fstest"
)

func TestMemoryIsTheLowestLimitOfTheCgroupsAboveThisProcess(t *testing.T) {
	const machine = 8000
	for name, tt := range map[string]struct {
		cgroup string
		limits map[string]string
		want   int64
	}{
		"no cgroups":       {want: machine},
		"no limit":         {"0::/a", map[string]string{"a/memory.max": "max"}, machine},
		"a container":      {"0::/", map[string]string{"memory.max": "2000"}, 2000},
		"a parent's limit": {"0::/a/b", map[string]string{"a/b/memory.max": "5000", "a/memory.max": "3000", "c/memory.max": "1"}, 3000},
		"version 1":        {"5:cpu,cpuacct:/x\n4:memory:/docker/1f", map[string]string{"memory/memory.limit_in_bytes": "1000"}, 1000},
		"version 1, open":  {"4:memory:/", map[string]string{"memory/memory.limit_in_bytes": "9223372036854771712"}, machine},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(tt.cgroup + "\n")}}
		for file, limit := range tt.limits {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(limit + "\n")}
		}
		if got := withinCgroup(root, machine); got != tt.want {
			t.Errorf("%s: got %d, want %d", name, got, tt.want)
		}
	}
}
