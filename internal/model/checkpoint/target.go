package checkpoint

import (
	"cmp"
	"fmt"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/hardware"
)

// Format is the kind of file that an engine loads.
type Format string

// The formats.
const (
	GGUF        Format = "gguf"        // for llama.cpp
	Safetensors Format = "safetensors" // for vLLM
)

// Target is the engine that weights are built for. The zero value is llama.cpp, with room for anything.
type Target struct {
	Format   Format        `json:"format"`
	Task     Task          `json:"task,omitempty"`
	Hardware hardware.Pool `json:"hardware"`
	// Quota is zero on one machine. In a cluster, Hardware is one node's.
	Quota Quota `json:"quota"`
	// Slots and ContextTokens are how much the engine works on at once.
	Slots         int `json:"slots"`
	ContextTokens int `json:"context_tokens"`
	// TensorParallel is how many GPUs share each layer; 0 means the fewest that hold the model.
	TensorParallel int `json:"tensor_parallel,omitempty"`
	// Architectures are those that the operator's vLLM serves, beyond the ones that Gauntlet knows of.
	Architectures []string `json:"architectures,omitempty"`
}

// Quota is how a cluster shares out its GPUs, each of which goes to one engine whole.
type Quota struct {
	GPUs     int `json:"gpus"`     // that all engines together may take
	Replicas int `json:"replicas"` // that a new engine may grow to
}

// String describes the hardware.
func (t Target) String() string {
	if t.Quota.GPUs > 0 {
		return fmt.Sprintf("a cluster of %d × %s, %d to a node", t.Quota.GPUs, t.Hardware[:1], len(t.Hardware))
	}
	return t.Hardware.String()
}

// Footprint is a model in one quantization, as far as an engine's memory goes.
type Footprint struct {
	Quantization string `json:"quantization"`
	Weights      int64  `json:"weights"`     // in bytes
	TokenBytes   int64  `json:"token_bytes"` // of cache, for each token
	SlotBytes    int64  `json:"slot_bytes"`  // of state, for each sample
	KVHeads      int    `json:"kv_heads"`    // vLLM copies the cache to any GPUs beyond this many
	WidestSplit  int    `json:"widest_split"`
	// ContextTokens, for a scorer, takes the place of the target's.
	ContextTokens int `json:"context_tokens,omitempty"`
}

func (s *Source) footprint(quantization string, weights, group int64) Footprint {
	return Footprint{
		Quantization: quantization, Weights: weights, TokenBytes: s.shape.tokenBytes, SlotBytes: s.shape.slotBytes,
		KVHeads: int(s.shape.kvHeads), WidestSplit: s.shape.widestSplit(group),
	}
}

// What an engine takes on each device besides weights and cache: the driver's context, buffers and graphs.
const (
	vllmOverhead     = 3 << 30
	llamaGPUOverhead = 1 << 30
	llamaCPUOverhead = 384 << 20
)

// needs lists the ways to run the model, from the one with the fewest devices.
func (t Target) needs(f Footprint) []hardware.Need {
	cache := f.TokenBytes*int64(cmp.Or(f.ContextTokens, t.ContextTokens)) + f.SlotBytes*int64(t.Slots)
	cache += cache / 16 // engines round up to whole blocks
	need := func(devices, cacheParts int, overhead int64) hardware.Need {
		part := cache / int64(max(1, cacheParts))
		return hardware.Need{Devices: devices, Replicas: t.Quota.Replicas, Cache: part, Memory: f.Weights/int64(devices) + part + overhead}
	}
	var needs []hardware.Need
	for n := 1; n <= max(1, len(t.Hardware), t.TensorParallel); n++ {
		switch {
		case t.Format == Safetensors:
			if n == t.TensorParallel || t.TensorParallel == 0 && max(1, f.WidestSplit)%n == 0 {
				needs = append(needs, need(n, min(n, f.KVHeads), vllmOverhead))
			}
		case t.Hardware.HasGPUs():
			needs = append(needs, need(n, n, llamaGPUOverhead))
		default:
			needs = append(needs, need(n, n, llamaCPUOverhead))
		}
	}
	return needs
}

// Place finds room for the model beside the claims, on the fewest devices that will do.
// If there is none, the claim has only the need that came nearest.
func (t Target) Place(f Footprint, taken ...hardware.Claim) (hardware.Claim, bool) {
	needs := t.needs(f)
	if len(t.Hardware) == 0 {
		return hardware.Claim{Need: needs[0]}, true
	}
	for _, need := range needs {
		claim, fits := t.Hardware.Place(need, taken)
		if fits && t.Quota.GPUs > 0 { // the cluster's own scheduler chooses the devices
			used := need.GPUs()
			for _, other := range taken {
				used += other.GPUs()
			}
			return hardware.Claim{Need: need}, used <= t.Quota.GPUs
		}
		if fits {
			return claim, true
		}
	}
	return hardware.Claim{Need: needs[len(needs)-1]}, false
}

// holdsTwo reports whether there is room for a champion and a challenger like the model.
func (t Target) holdsTwo(f Footprint) bool {
	first, fits := t.Place(f)
	if fits {
		_, fits = t.Place(f, first)
	}
	return fits
}

// Sizes are a model's footprint as it is served, and those that it would have in smaller quantizations.
type Sizes struct {
	Footprint
	Smaller []Footprint `json:"smaller,omitempty"` // the largest first
}

// CheckRoom returns a fault if the model does not fit, alone or beside the champions' engines,
// which will not make way. The fault names the largest quantization that would.
func (t Target) CheckRoom(model string, sizes Sizes, champions ...hardware.Claim) error {
	claim, fits := t.Place(sizes.Footprint, champions...)
	if fits {
		return nil
	}
	where, hint := fmt.Sprint("on ", t), "submit a smaller model or quantization, or ask the operator to lower runtime.context_tokens"
	if alone, fits := t.Place(sizes.Footprint); fits {
		claim = alone
		if len(champions) == 1 {
			where += fmt.Sprint(" beside the champion, which takes ", champions[0])
		} else {
			where += fmt.Sprintf(" beside the engines of %d champions", len(champions))
		}
	}
	for _, smaller := range sizes.Smaller {
		if other, fits := t.Place(smaller, champions...); fits {
			hint = fmt.Sprintf("resubmit it with quantization=%s, which needs %s", smaller.Quantization, other.Need)
			break
		}
	}
	return fault.New(fault.Invalid, "does_not_fit", "%s needs %s as %s, and can never fit %s", model, claim.Need, sizes.Quantization, where).
		WithHint("%s", hint)
}
