package fleet

import (
	"context"

	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/vllm"
)

// DeploymentID names a deployment: at most 48 lower-case letters, digits and dashes.
type DeploymentID string

// NoTemplate is in the chat template of an engine that could not start with its model's own. Presets still work on it.
const NoTemplate = "{# the model's own template is unreadable #}"

// Spec is all that a runtime needs to start an engine. Only Replicas changes for one id.
type Spec struct {
	ID     DeploymentID
	Engine engine.Dialect
	// Weights is what the engine loads: a GGUF file; or for vLLM a folder, or its s3:// address.
	Weights     string
	WeightBytes int64
	// Scoring is nil for an engine that generates. A scorer is sized by it, and by Slots as an upper bound.
	Scoring *checkpoint.Scoring
	Parsers model.Parsers
	Size
	// MaxLength is the most tokens in one request, which the model's own context bounds too.
	MaxLength int
	// Devices are those that the engine may use. None, or the CPU, keeps it off every GPU.
	Devices []hardware.Device
	Need    hardware.Need
	// Replicas is zero on one machine.
	Replicas Replicas
}

// VLLM returns what the spec alone says of how vLLM serves it.
func (s Spec) VLLM() vllm.Serve {
	serve := vllm.Serve{Name: string(s.ID), Slots: s.Slots, MaxLength: s.MaxLength, ToolParser: s.Parsers.Tools, ReasoningParser: s.Parsers.Reasoning}
	if s.Scoring != nil {
		serve.Task, serve.Pooling, serve.MaxLength = string(s.Scoring.Task), string(s.Scoring.Pooling), s.Scoring.MaxTokens
	}
	return serve
}

// Replicas bounds how many copies of an engine a cluster runs.
type Replicas struct{ Min, Max int }

// Phase is how a running engine is doing, as its runtime sees it.
type Phase int

// The phases of an instance.
const (
	Loading   Phase = iota // started, and has not yet answered a health check
	Healthy                // answers health checks
	Unhealthy              // was healthy, and has failed its health checks for a while
	Exited                 // ended by itself; it stays listed until it is deleted
)

// Instance is an engine that a runtime has started.
type Instance struct {
	ID        DeploymentID
	Phase     Phase
	URL       string // http://host:port, or unix:///path/to/socket
	LastError string // when Unhealthy or Exited: how it ended, and the lines of its output that say why
	Waiting   string // when Loading: what holds it up, if the runtime knows
	Replicas  Replicas
}

// Runtime is where engines run. Every method is quick and safe to repeat. A fault
// of the kind Unavailable says that the runtime is out of reach, and nothing of any engine.
type Runtime interface {
	// Ensure starts the engine or, if an instance with its id is listed, gives that the spec's
	// replicas. It does not wait for it to load.
	Ensure(ctx context.Context, spec Spec) error
	// List returns every instance that this runtime started and has not deleted.
	List(ctx context.Context) ([]Instance, error)
	// Delete stops the instance and forgets it. An unknown id is no error.
	Delete(ctx context.Context, id DeploymentID) error
}
