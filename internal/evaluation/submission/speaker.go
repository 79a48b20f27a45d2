package submission

import (
	"context"
	"slices"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
)

// Speaker is all that makes a reply. A submission has one, and a blend has one for each
// member: a copy, which stays as it is whatever becomes of that submission.
type Speaker struct {
	Recipe     recipe.Recipe      `json:"recipe"` // with its defaults and, once they are known, its commit and formatter
	Dialect    engine.Dialect     `json:"dialect"`
	Artifact   artifact.Key       `json:"artifact"`
	Deployment fleet.DeploymentID `json:"deployment"`
	Reward     Scorer             `json:"reward"` // that picks the best of several samples
}

// Engine returns the client of the engine that answers.
func (s Speaker) Engine(ctx context.Context, f *fleet.Fleet) (*engine.Client, error) {
	if s.Recipe.Endpoint != nil {
		return f.Endpoint(*s.Recipe.Endpoint)
	}
	return f.Client(ctx, s.Deployment)
}

// Connect is [Speaker.Engine], but also asks what the engine serves, and refuses an endpoint whose model was swapped.
func (s Speaker) Connect(ctx context.Context, f *fleet.Fleet) (*engine.Client, engine.Info, error) {
	client, err := s.Engine(ctx, f)
	if err != nil {
		return nil, engine.Info{}, err
	}
	info, err := client.Describe(ctx)
	if e := s.Recipe.Endpoint; err == nil && e != nil && e.Pin.Served != "" && e.Pin.Served != info.Model {
		err = fault.New(fault.Conflict, fleet.CodeEndpointChanged, "the endpoint serves another model than when this was submitted").
			WithHint("resubmit it to rate the model that is there now")
	}
	return client, info, err
}

// Speakers returns those that may answer for s. A blend has none before its Templater.
func (s Submission) Speakers() []Speaker {
	if s.Kind == Blend {
		return s.Members
	}
	return []Speaker{s.Speaker}
}

// Endpoints returns those that its replies depend on.
func (s Submission) Endpoints() (all []*recipe.Endpoint) {
	for _, m := range s.Speakers() {
		all = append(all, m.Recipe.Endpoint, m.Reward.Endpoint)
	}
	return slices.DeleteFunc(all, func(e *recipe.Endpoint) bool { return e == nil })
}

// Params returns the submission's sampling settings or, for a blend, those of the member that reads the most.
func (s Submission) Params() (widest recipe.GenerationParams) {
	for _, m := range s.Speakers() {
		if p := m.Recipe.GenerationParams; p.MaxInputTokens >= widest.MaxInputTokens {
			widest = p
		}
	}
	return widest
}

// draw returns the speaker that a uniform number in [0, 1) falls on.
func (s Submission) draw(uniform float64) Speaker {
	var total float64
	for _, weight := range s.Recipe.Weights {
		total += weight
	}
	speakers, left := s.Speakers(), uniform*total
	for i, weight := range s.Recipe.Weights {
		if left -= weight; left < 0 {
			return speakers[i]
		}
	}
	return speakers[len(speakers)-1]
}
