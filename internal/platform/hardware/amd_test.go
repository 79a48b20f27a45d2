package hardware

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

// amdMachine is what the kernel shows of a processor and four GPUs, to a container that was not given the second.
func amdMachine() fstest.MapFS {
	root := fstest.MapFS{"sys/class/drm/renderD128/device/product_name": {Data: []byte("AMD Instinct MI300X OAM\n")}}
	for n, node := range []struct {
		simds, version, render int
		memory                 int64
	}{
		{0, 0, 0, 1 << 40},
		{1216, 90402, 128, 192 << 30},
		{1216, 90402, 136, 192 << 30},
		{416, 90010, 144, 64 << 30},
		{128, 120001, 152, 32 << 30},
	} {
		dir := fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", n)
		root[dir+"/properties"] = &fstest.MapFile{Data: fmt.Appendf(nil,
			"cpu_cores_count 0\nsimd_count %d\ngfx_target_version %d\nvendor_id 4098\ndrm_render_minor %d\nlocal_mem_size 0\nunique_id %d\n",
			node.simds, node.version, node.render, uint64(0xf0+n)<<56)}
		root[dir+"/mem_banks/0/properties"] = &fstest.MapFile{Data: fmt.Appendf(nil, "heap_type 1\nsize_in_bytes %d\nflags 0\n", node.memory)}
		if n != 2 {
			root[fmt.Sprint("dev/dri/renderD", node.render)] = &fstest.MapFile{}
		}
	}
	return root
}

func TestAMDGPUsAreNumberedAsROCmSeesThem(t *testing.T) {
	want := []Device{
		{ID: "0", Kind: AMD, Name: "AMD Instinct MI300X OAM", Memory: 192 << 30, FP8: true},
		{ID: "1", Kind: AMD, Name: "AMD gfx90a", Memory: 64 << 30},
		{ID: "2", Kind: AMD, Name: "AMD gfx1201", Memory: 32 << 30, FP8: true},
	}
	for _, nvidiaSMI := range []string{"", "echo NVIDIA-SMI has failed; exit 9"} {
		onMachine(t, nvidiaSMI)
		if diff := cmp.Diff(want, found(t, amdMachine())); diff != "" {
			t.Errorf("with %q (-want +got):\n%s", nvidiaSMI, diff)
		}
	}
}

func TestROCRNumbersAMDGPUsAnewAndHIPPicksAmongThose(t *testing.T) {
	for env, want := range map[string]string{
		"HIP_VISIBLE_DEVICES=1":                          "1: AMD gfx90a",
		"CUDA_VISIBLE_DEVICES=2":                         "2: AMD gfx1201",
		"ROCR_VISIBLE_DEVICES=GPU-f400000000000000":      "0: AMD gfx1201",
		"ROCR_VISIBLE_DEVICES=2,1 HIP_VISIBLE_DEVICES=1": "1: AMD gfx90a",
	} {
		onMachine(t, "", strings.Fields(env)...)
		if gpus := found(t, amdMachine()); len(gpus) != 1 || gpus[0].ID+": "+gpus[0].Name != want {
			t.Errorf("%s shows %+v, want %s", env, gpus, want)
		}
	}
}
