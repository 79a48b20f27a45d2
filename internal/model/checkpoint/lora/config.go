package lora

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// config is what adapter_config.json says about a merge. Which modules are changed is read from the tensors.
type config struct {
	Kind             string   `json:"peft_type"`
	Version          string   `json:"peft_version"`
	Base             string   `json:"base_model_name_or_path"`
	Revision         string   `json:"revision"`
	Rank             float64  `json:"r"`
	Alpha            float64  `json:"lora_alpha"`
	Stabilized       bool     `json:"use_rslora"`
	DoRA             bool     `json:"use_dora"`
	KeepTie          bool     `json:"ensure_weight_tying"`
	ModulesToSave    []string `json:"modules_to_save"`
	TargetParameters []string `json:"target_parameters"`

	ranks, alphas patterns
}

const maxListed = 100 // in modules_to_save or target_parameters

var (
	// PEFT turns on each variant of LoRA with a key named use_* or *_config, so even those yet to come are noticed.
	knownVariants   = []string{"use_rslora", "use_dora", "corda_config", "eva_config", "loftq_config", "lora_ga_config", "runtime_config"}
	refusedFeatures = []string{"alora_invocation_tokens", "layer_replication", "lora_bias", "trainable_token_indices"}
	// Other ways to start, such as PiSSA, OLoRA and LoftQ, change the base's weights too.
	plainStarts = []string{"gaussian", "eva", "orthogonal"}
)

func (a *Adapter) readConfig(content []byte) (err error) {
	c := &a.config
	c.Rank, c.Alpha = 8, 8 // PEFT's defaults
	if err := json.Unmarshal(content, c); err != nil {
		return a.malformed("its %s is not valid (%.200s)", ConfigFile, strings.TrimPrefix(err.Error(), "json: "))
	}
	if c.Kind != "LORA" {
		return a.unsupported("its peft_type is %.40q, not LORA", c.Kind)
	}
	if len(c.ModulesToSave)+len(c.TargetParameters) > maxListed {
		return a.unsupported("it lists more than %d modules_to_save and target_parameters", maxListed)
	}
	fields := gjson.ParseBytes(content)
	if start := fields.Get("init_lora_weights"); start.Type == gjson.String && !slices.Contains(plainStarts, strings.ToLower(start.Str)) {
		return a.unsupported("its init_lora_weights is %.40q, so it was trained on a changed copy of its base", start.Str)
	}
	for key, value := range fields.ForEach {
		variant := strings.HasPrefix(key.Str, "use_") || strings.HasSuffix(key.Str, "_config")
		if (variant && !slices.Contains(knownVariants, key.Str) || slices.Contains(refusedFeatures, key.Str)) && isSet(value) {
			return a.unsupported("it uses %.40q", key.Str)
		}
	}
	if c.ranks, err = readPatterns(fields.Get("rank_pattern")); err != nil {
		return a.unsupported("its rank_pattern %v", err)
	}
	if c.alphas, err = readPatterns(fields.Get("alpha_pattern")); err != nil {
		return a.unsupported("its alpha_pattern %v", err)
	}
	a.Base, a.BaseRevision = c.Base, c.Revision
	return nil
}

func isSet(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.Trim(value.Raw, "[]{} \t\r\n") != ""
	}
	return value.Type != gjson.Null && value.Type != gjson.False
}

// scale returns the factor of the update to a module, or to a parameter that is targeted by name.
func (a *Adapter) scale(target string, rank int64) (float32, error) {
	c := &a.config
	if want := c.ranks.find(target, c.Rank); want != float64(rank) {
		return 0, a.malformed("%q has the rank %d and its config says %g", target, rank, want)
	}
	divisor := float64(rank)
	if c.Stabilized {
		divisor = math.Sqrt(divisor)
	}
	scale := float32(c.alphas.find(target, c.Alpha) / divisor)
	if !finite(scale) {
		return 0, a.malformed("the alpha of %q is too large", target)
	}
	return scale, nil
}

// copies reports whether a tensor was trained as a copy, which cuts any tie to another.
func (c *config) copies(tensor string) bool {
	module := strings.TrimSuffix(tensor, ".weight")
	return slices.ContainsFunc(c.ModulesToSave, func(end string) bool { return strings.HasSuffix(module, end) })
}

// targets reports whether a parameter is among the target_parameters.
func (c *config) targets(parameter string) bool {
	return slices.ContainsFunc(c.TargetParameters, func(end string) bool { return strings.HasSuffix("."+parameter, "."+end) })
}

// swapsExpertFactors reports whether the adapter is from before PEFT 0.19, which took an expert's outputs for its inputs.
func (c *config) swapsExpertFactors() bool {
	var major, minor int
	_, _ = fmt.Sscanf(c.Version, "%d.%d", &major, &minor) // The oldest give no version.
	return major == 0 && minor < 19
}
