package fleet

import "context"

// DeploymentID names a deployment: at most 48 lower-case letters, digits and dashes.
type DeploymentID string

// Spec is all that a runtime needs to start an engine. It never changes for one id.
type Spec struct {
	ID            DeploymentID `json:"id"`
	Weights       string       `json:"weights"`        // path of the artifact's GGUF file
	Slots         int          `json:"slots"`          // samples generated at once
	ContextTokens int          `json:"context_tokens"` // tokens held at once, over all slots
}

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
	LastWords string // when Unhealthy or Exited: how it ended, and the lines of its output that say why
}

// Runtime is where engines run. Every method is quick and safe to repeat.
type Runtime interface {
	// Ensure starts the engine unless an instance with its id is listed. It does not wait for it to load.
	Ensure(ctx context.Context, spec Spec) error
	// List returns every instance that this runtime started and has not deleted.
	List(ctx context.Context) ([]Instance, error)
	// Delete stops the instance and forgets it. An unknown id is no error.
	Delete(ctx context.Context, id DeploymentID) error
}
