package modeltest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// Adapter describes a PEFT LoRA adapter for the default [Llama], on q_proj and v_proj.
// The merged model still writes only printable text.
type Adapter struct {
	// Base and BaseRevision go into adapter_config.json.
	Base, BaseRevision string
	// Seed chooses the weights.
	Seed uint64
	// Rank is 4 by default.
	Rank int64
	// Edit, if it is set, changes the list of tensors before they are written.
	Edit func([]Tensor) []Tensor
}

// Write returns a new folder that holds adapter_config.json and adapter_model.safetensors.
func (a Adapter) Write(t testing.TB) string {
	t.Helper()
	a.Rank = cmp.Or(a.Rank, 4)
	var tensors []Tensor
	for _, tensor := range (Llama{Layers: 2, Hidden: 64, Heads: 2, KVHeads: 1, HeadDim: 32}).tensors() {
		if module := "base_model.model." + strings.TrimSuffix(tensor.Name, ".weight"); strings.HasSuffix(module, "q_proj") || strings.HasSuffix(module, "v_proj") {
			tensors = append(tensors,
				Tensor{module + ".lora_A.weight", []int64{a.Rank, tensor.Shape[1]}},
				Tensor{module + ".lora_B.weight", []int64{tensor.Shape[0], a.Rank}})
		}
	}
	if a.Edit != nil {
		tensors = a.Edit(tensors)
	}

	dir := filepath.Join(t.TempDir(), "adapter")
	check(t, os.Mkdir(dir, 0o755))
	Llama{Seed: a.Seed, DType: safetensors.F32}.writeShard(t, filepath.Join(dir, "adapter_model.safetensors"), tensors, nil)
	config := object{
		"peft_type": "LORA", "task_type": "CAUSAL_LM", "base_model_name_or_path": a.Base, "revision": nil,
		"r": a.Rank, "lora_alpha": 2 * a.Rank, "target_modules": []string{"q_proj", "v_proj"},
	}
	if a.BaseRevision != "" {
		config["revision"] = a.BaseRevision
	}
	writeJSON(t, dir, "adapter_config.json", config)
	return dir
}
