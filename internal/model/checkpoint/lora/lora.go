// Package lora merges a PEFT LoRA adapter into its base model. Headers alone decide
// whether it can be done, and the merged tensors are computed as they are read.
// The result is the model that was trained, with the rounding of PEFT's merge_and_unload.
package lora

import (
	"maps"
	"slices"

	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

// The files of an adapter.
const (
	ConfigFile  = "adapter_config.json"
	WeightsFile = "adapter_model.safetensors"
)

// Version changes whenever the same input would merge to other bytes.
const Version = 1

// Adapter is a LoRA adapter.
type Adapter struct {
	// Base and BaseRevision name the model that it was trained on. Either may be empty.
	Base, BaseRevision string

	name    string
	config  config
	updates []update    // in the order of their modules
	saved   weights.Set // tensors that replace the base's, by their names in the model
}

// Read checks an adapter by its config and header alone. name is its repo, for messages.
func Read(name string, config []byte, tensors weights.Set) (*Adapter, error) {
	a := &Adapter{name: name, saved: weights.Set{}}
	if err := a.readConfig(config); err != nil {
		return nil, err
	}
	if err := a.readTensors(tensors); err != nil {
		return nil, err
	}
	return a, nil
}

// Merge returns the base's tensors with the adapter's changes, and the config.json that fits them.
// The tensors read from the files of both, and keep the base's types. Fused experts
// come out as separate matrices if the adapter changes any.
func (a *Adapter) Merge(baseName string, baseConfig []byte, base weights.Set) (merged weights.Set, config []byte, err error) {
	m := &merge{Adapter: *a, baseName: baseName, baseConfig: baseConfig, tensors: maps.Clone(base), updated: map[string]bool{}}
	m.updates, m.saved = slices.Clone(a.updates), maps.Clone(a.saved)
	for _, step := range []func() error{
		m.checkBase, m.splitExperts, m.resolveTie, m.replaceSaved, m.applyUpdates, m.resizeVocabulary,
	} {
		if err := step(); err != nil {
			return nil, nil, err
		}
	}
	return m.tensors, m.baseConfig, nil
}

// unsupported takes what completes the phrase "the adapter cannot be merged, as".
func (a *Adapter) unsupported(reason string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "adapter_unsupported", "the adapter %s cannot be merged, as "+reason, append([]any{a.name}, args...)...).
		WithHint("merge it into its base model with PEFT's merge_and_unload, and submit the result")
}

// malformed is for an adapter that PEFT could not merge either.
func (a *Adapter) malformed(reason string, args ...any) *fault.Error {
	return a.unsupported(reason, args...).WithHint("upload the files that PEFT's save_pretrained wrote, unchanged")
}
