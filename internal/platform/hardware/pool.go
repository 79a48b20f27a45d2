package hardware

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Pool is the devices that engines share.
type Pool []Device

// A Claim is the room that one engine has been given.
type Claim struct {
	Need
	On []Device `json:"on"`
}

// Usable returns the memory that engines may take. The rest is the system's, and covers errors of estimate.
func (d Device) Usable() int64 { return d.Memory / 100 * 94 }

// Place finds room for need beside the claims. It takes the fullest devices that
// will do, which keeps the emptiest for a larger model.
func (p Pool) Place(need Need, taken []Claim) (Claim, bool) {
	free := func(d Device) int64 {
		room := d.Usable()
		for _, c := range taken {
			if slices.ContainsFunc(c.On, func(on Device) bool { return on.ID == d.ID }) {
				room -= c.Memory
			}
		}
		return room
	}
	roomy := slices.DeleteFunc(slices.Clone(p), func(d Device) bool { return free(d) < need.Memory })
	if len(roomy) < need.Devices {
		return Claim{}, false
	}
	slices.SortStableFunc(roomy, func(a, b Device) int { return cmp.Compare(free(a), free(b)) })
	return Claim{Need: need, On: roomy[:need.Devices]}, true
}

// HasGPUs reports whether engines run on GPUs rather than on the processors.
func (p Pool) HasGPUs() bool { return len(OnlyGPUs(p)) > 0 }

// ComputesFP8 reports whether every device does.
func (p Pool) ComputesFP8() bool {
	return !slices.ContainsFunc(p, func(d Device) bool { return !d.FP8 })
}

// String is as in "2 × NVIDIA L4 with 24 GB".
func (p Pool) String() string {
	var kinds []string
	counts := map[string]int{}
	for _, d := range p {
		kind := fmt.Sprintf("%s with %s", d.Name, humanize.Bytes(uint64(d.Memory)))
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for i, kind := range kinds {
		if counts[kind] > 1 {
			kinds[i] = fmt.Sprintf("%d × %s", counts[kind], kind)
		}
	}
	return strings.Join(kinds, " and ")
}

// String is as in "40 GB on each of 2 GPUs".
func (n Need) String() string {
	if n.Replicas > 0 {
		return fmt.Sprintf("%s (%s on each)", english.Plural(n.GPUs(), "GPU", "GPUs"), humanize.Bytes(uint64(n.Memory)))
	}
	if n.Devices > 1 {
		return fmt.Sprintf("%s on each of %d GPUs", humanize.Bytes(uint64(n.Memory)), n.Devices)
	}
	return humanize.Bytes(uint64(n.Memory))
}

// String is as in "40 GB on each of 2 GPUs (0, 1)".
func (c Claim) String() string {
	ids := make([]string, len(c.On))
	for i, d := range c.On {
		ids[i] = d.ID
	}
	switch {
	case c.Replicas > 0:
		return c.Need.String()
	case len(c.On) > 1:
		return fmt.Sprintf("%s (%s)", c.Need, strings.Join(ids, ", "))
	case Pool(c.On).HasGPUs():
		return fmt.Sprintf("%s on GPU %s", c.Need, ids[0])
	default:
		return c.Need.String() + " of memory"
	}
}
