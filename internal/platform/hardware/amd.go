package hardware

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// amdGPUs reads the kernel's list of compute nodes, which ROCm counts in the same order.
// ROCR_VISIBLE_DEVICES, which engines inherit, hides some and numbers the rest anew.
func amdGPUs(root fs.FS) []Device {
	var cards []card
	for n := 0; ; n++ {
		node := "sys/class/kfd/kfd/topology/nodes/" + strconv.Itoa(n)
		if _, err := fs.Stat(root, node); err != nil {
			break
		}
		if c, ok := amdCard(root, node); ok {
			cards = append(cards, c)
		}
	}
	cards = numbered(visible(numbered(cards), "ROCR_VISIBLE_DEVICES"))
	if os.Getenv("HIP_VISIBLE_DEVICES") != "" {
		return devicesOf(visible(cards, "HIP_VISIBLE_DEVICES"))
	}
	return devicesOf(visible(cards, "CUDA_VISIBLE_DEVICES"))
}

// amdCard reports false for a node that is a processor, or a GPU that this container was not given.
func amdCard(root fs.FS, node string) (card, bool) {
	properties := readProperties(root, node+"/properties")
	render := fmt.Sprint("renderD", properties["drm_render_minor"])
	if _, err := fs.Stat(root, "dev/dri/"+render); err != nil || properties["simd_count"] == 0 {
		return card{}, false
	}
	version := properties["gfx_target_version"] // 90402 is gfx942
	target := fmt.Sprintf("gfx%d%x%x", version/10000, version/100%100, version%100)
	return card{
		uuid: fmt.Sprintf("GPU-%016x", properties["unique_id"]),
		Device: Device{
			Kind:   AMD,
			Name:   cmp.Or(readText(root, "sys/class/drm/"+render+"/device/product_name"), "AMD "+target),
			Memory: int64(readProperties(root, node+"/mem_banks/0/properties")["size_in_bytes"]),
			FP8:    version >= 90400 && version < 100000 || version >= 120000, // from the MI300 and from RDNA 4
		},
	}, true
}

// readProperties reads lines of a name and a number.
func readProperties(root fs.FS, name string) map[string]uint64 {
	properties := map[string]uint64{}
	for line := range strings.Lines(readText(root, name)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		properties[key], _ = strconv.ParseUint(value, 10, 64)
	}
	return properties
}
