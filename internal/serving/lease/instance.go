package lease

import (
	"context"
	"slices"

	"gauntlet/internal/model"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
)

// Instance is a model on its engine. A lease has one, and a blend has one for each
// member: a copy, which stays as it is whatever becomes of that member.
type Instance struct {
	model.Model
	Dialect    engine.Dialect     `json:"dialect"`
	Deployment fleet.DeploymentID `json:"deployment"`
}

// Engine returns the client of the engine that answers.
func (m Instance) Engine(ctx context.Context, f *fleet.Fleet) (*engine.Client, error) {
	if m.Recipe.Endpoint != nil {
		return f.Endpoint(*m.Recipe.Endpoint)
	}
	return f.Client(ctx, m.Deployment)
}

// Connect is [Instance.Engine], but also asks what the engine serves, and refuses an endpoint whose model was swapped.
func (m Instance) Connect(ctx context.Context, f *fleet.Fleet) (*engine.Client, engine.Info, error) {
	client, err := m.Engine(ctx, f)
	if err != nil {
		return nil, engine.Info{}, err
	}
	info, err := client.Describe(ctx)
	if e := m.Recipe.Endpoint; err == nil && e != nil && e.Pin.Served != "" && e.Pin.Served != info.Model {
		err = fault.New(fault.Conflict, fleet.CodeEndpointChanged, "the endpoint serves another model than when this was submitted").
			WithHint("resubmit it to rate the model that is there now")
	}
	return client, info, err
}

// HasEngine reports whether Gauntlet starts an engine for this lease itself.
func (l Lease) HasEngine() bool { return l.Recipe.Endpoint == nil && !l.Recipe.IsBlend() }

// Instances returns those that may answer for l. A blend has none before its Templater.
func (l Lease) Instances() []Instance {
	if l.Recipe.IsBlend() {
		return l.Members
	}
	return []Instance{l.Instance}
}

// Fingerprint is [model.Fingerprint]. It is final once the lease is past its Templater.
func (l Lease) Fingerprint() string {
	var models []model.Model
	for _, m := range l.Instances() {
		models = append(models, m.Model)
	}
	return model.Fingerprint(l.Recipe.Weights, models...)
}

// Endpoints returns those that its replies depend on.
func (l Lease) Endpoints() (all []*recipe.Endpoint) {
	for _, m := range l.Instances() {
		all = append(all, m.Recipe.Endpoint, m.Reward.Endpoint)
	}
	return slices.DeleteFunc(all, func(e *recipe.Endpoint) bool { return e == nil })
}

// Params returns the sampling settings or, for a blend, those of the member that reads the most.
func (l Lease) Params() (widest recipe.GenerationParams) {
	for _, m := range l.Instances() {
		if p := m.Recipe.GenerationParams; p.MaxInputTokens >= widest.MaxInputTokens {
			widest = p
		}
	}
	return widest
}

// Draw returns the instance that a uniform number in [0, 1) falls on.
func (l Lease) Draw(uniform float64) Instance {
	var total float64
	for _, weight := range l.Recipe.Weights {
		total += weight
	}
	instances, left := l.Instances(), uniform*total
	for i, weight := range l.Recipe.Weights {
		if left -= weight; left < 0 {
			return instances[i]
		}
	}
	return instances[len(instances)-1]
}
