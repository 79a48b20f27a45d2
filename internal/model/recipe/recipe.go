// Package recipe reads and checks what a developer submits. A [Draft] is a recipe
// as it was written, in JSON, in YAML, as a pasted Chaiverse model page or as
// KEY=VALUE assignments. Resolving it gives a [Recipe], with every default filled
// in, or every problem at once. The package is pure: it asks no hub and no disk.
package recipe

import (
	"cmp"
	"path"
	"strings"

	"gauntlet/internal/model/prompt"
)

// Recipe is a checked recipe with its defaults filled in. Its JSON is a recipe
// file that resolves to the same Recipe.
type Recipe struct {
	// A blend has these, a ModelName, a Goal, and nothing else.
	SubmissionType string    `json:"submission_type,omitempty"`
	Submissions    []string  `json:"submissions,omitempty"`
	Weights        []float64 `json:"weights,omitempty"`

	// ModelRepo is a repo on the hub, an absolute path or an s3:// address.
	// Beside an Endpoint it is optional, and only says what the endpoint serves.
	ModelRepo string `json:"model_repo,omitempty"`
	// Revision is a branch, tag or commit. It is empty unless the hub is to be asked.
	Revision string `json:"revision,omitempty"`
	// BaseRepo and BaseRevision name an adapter's base, in place of the one that the adapter names.
	BaseRepo     string `json:"base_repo,omitempty"`
	BaseRevision string `json:"base_revision,omitempty"`
	// ModelName is empty when the submission's id is to stand for it.
	ModelName        string           `json:"model_name,omitempty"`
	Quantization     string           `json:"quantization,omitempty"`
	RewardModel      string           `json:"reward_model,omitempty"`
	Cluster          string           `json:"cluster,omitempty"`
	Endpoint         *Endpoint        `json:"endpoint,omitempty"`
	GenerationParams GenerationParams `json:"generation_params,omitzero"`
	// Goal is [NoWorse] if its trial need show no more than that, and else empty.
	Goal string `json:"goal,omitempty"`
	// Defaults is [Chaiverse] while a preset is yet to be picked for the model, and else empty.
	Defaults string `json:"defaults,omitempty"`
	// Formatter is nil under [Recipe.Native], and while a preset is yet to be picked; see [Recipe.WithPreset].
	Formatter *prompt.Formatter `json:"formatter,omitempty"`
	// Preset names the preset that Formatter started from, if any, or is [Native] or [Auto].
	Preset          string            `json:"preset,omitempty"`
	RewardFormatter *prompt.Formatter `json:"reward_formatter,omitempty"`
}

// GenerationParams says how replies are sampled.
type GenerationParams struct {
	Sampling
	// StoppingWords is nil while a preset is yet to bring them, and empty for none.
	StoppingWords []string `json:"stopping_words"`
	// Under [Recipe.Native], either limit may be 0, for none: an endpoint then has its own, and is sent no max_tokens.
	MaxInputTokens  int `json:"max_input_tokens"`
	BestOf          int `json:"best_of"`
	MaxOutputTokens int `json:"max_output_tokens"`
}

// Endpoint is a server that someone else runs. Without a URL it has only a Name,
// which the operator's settings must know.
type Endpoint struct {
	Name    string `json:"name,omitempty"`
	URL     string `json:"url,omitempty"`
	Model   string `json:"model,omitempty"`
	Dialect string `json:"dialect,omitempty"`
	Pin     Pin    `json:"pin,omitzero" hidden:"true"` // set by the server, and no part of a recipe file
}

// Pin is what an endpoint was when a submission was accepted. Its rating, trial and title belong to that model.
type Pin struct {
	Address string `json:"address"` // a digest, since a URL may hold a password
	Model   string `json:"model"`
	Dialect string `json:"dialect"`
	Served  string `json:"served,omitempty"` // what the engine called its model
}

// WithPreset returns r with the preset's formatter, and with its stop words
// unless the developer gave their own. A recipe that has a formatter is unchanged.
func (r Recipe) WithPreset(p prompt.Preset) Recipe {
	if r.Formatter != nil {
		return r
	}
	r.Formatter, r.Preset, r.Defaults = &p.Formatter, p.Name, ""
	if r.GenerationParams.StoppingWords == nil {
		r.GenerationParams.StoppingWords = append([]string{}, p.StopWords...)
	}
	return r
}

// The values of goal.
const (
	Better  = "better"
	NoWorse = "no_worse"
)

// The two values of formatter that name no preset.
const (
	// Native is the model's own chat template, which its engine applies.
	Native = "native"
	// Auto is [Native] if the model has a template. It stands in a recipe until the model has been read.
	Auto = "auto"
)

// Native reports whether the engine applies the model's own chat template. Formatter is then nil.
func (r Recipe) Native() bool { return r.Formatter == nil && (r.Preset == Native || r.Preset == Auto) }

// AsNative returns r for a model that is known to have a chat template.
func (r Recipe) AsNative() Recipe {
	r.Preset = Native
	if r.GenerationParams.StoppingWords == nil {
		r.GenerationParams.StoppingWords = []string{}
	}
	return r
}

// OnHub reports whether ModelRepo is a repo, and so has revisions.
func (r Recipe) OnHub() bool { return !path.IsAbs(r.ModelRepo) && !InBucket(r.ModelRepo) }

// InBucket reports whether a model is named by an s3:// address.
func InBucket(model string) bool { return strings.HasPrefix(model, "s3://") }

// Subject is the name that [SubmissionID] and [ModelGroup] are made from: the repo,
// the last element of a path or an address, or else an endpoint's model or name. It is public, so it is never a host.
func (r Recipe) Subject() string {
	if r.IsBlend() {
		return BlendType
	}
	if r.ModelRepo != "" && !r.OnHub() {
		return path.Base(r.ModelRepo)
	}
	if r.ModelRepo != "" || r.Endpoint == nil {
		return r.ModelRepo
	}
	if path.IsAbs(r.Endpoint.Model) {
		return path.Base(r.Endpoint.Model)
	}
	return cmp.Or(r.Endpoint.Model, r.Endpoint.Name, "endpoint")
}
