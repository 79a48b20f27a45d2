package lora

import (
	"maps"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/weights"
)

// update is the low-rank change to one module: B·A, where A has a row and B a column for each rank.
type update struct {
	module     string // "base_layer" in it marks an update that another wraps
	a, b       weights.Tensor
	magnitudes weights.Tensor // DoRA's, if the config asks for it
	embedding  bool
}

// readTensors sorts an adapter's tensors into updates and saved tensors.
func (a *Adapter) readTensors(tensors weights.Set) error {
	updates := map[string]update{}
	for _, key := range tensors.Names() {
		t := tensors[key]
		name := strings.TrimPrefix(key, "base_model.model.")
		if !t.DType.Plain() || t.Elements() == 0 || len(t.Shape) == 0 {
			return a.unsupported("%q is %s of shape %d, not an array of F32, F16 or BF16", name, t.DType, t.Shape)
		}
		module, part, isUpdate := strings.Cut(name, ".lora_")
		if !isUpdate {
			a.save(name, t)
			continue
		}
		u := updates[module]
		u.module, u.embedding = module, u.embedding || strings.HasPrefix(part, "embedding_")
		switch part {
		case "A.weight", "embedding_A":
			u.a = t
		case "B.weight", "embedding_B":
			u.b = t
		case "magnitude_vector", "magnitude_vector.weight":
			u.magnitudes = t
		default:
			return a.unsupported("it has %q, which is no part of plain LoRA or DoRA", name)
		}
		updates[module] = u
	}
	for _, module := range slices.Sorted(maps.Keys(updates)) {
		a.updates = append(a.updates, updates[module])
	}
	return a.checkUpdates()
}

// save notes a whole tensor. PEFT names it for the wrapper that held it, and some versions save each wrapper's.
func (a *Adapter) save(name string, t weights.Tensor) {
	if !strings.Contains(name, ".original_module.") {
		a.saved[unwrapper.Replace(name)] = t
	}
}

var unwrapper = strings.NewReplacer(".base_layer", "", ".modules_to_save", "")

func (a *Adapter) checkUpdates() error {
	if len(a.updates) == 0 {
		return a.malformed("its %s has no LoRA weights", WeightsFile)
	}
	var nameBytes int64
	for _, u := range a.updates {
		switch {
		case len(u.a.Shape) != 2 || len(u.b.Shape) != 2 || u.a.Shape[0] != u.b.Shape[1]:
			return a.unsupported("the factors of %q, of shapes %d and %d, are not matrices of one rank", u.module, u.a.Shape, u.b.Shape)
		case a.config.DoRA != (u.magnitudes.Shape != nil):
			return a.malformed("use_dora is %t, which does not agree with the tensors of %q", a.config.DoRA, u.module)
		}
		nameBytes += int64(len(u.module))
	}
	if nameBytes*(a.config.ranks.expressionBytes+a.config.alphas.expressionBytes) > maxMatchSteps {
		return a.unsupported("its rank_pattern and alpha_pattern have too many regular expressions")
	}
	return nil
}
