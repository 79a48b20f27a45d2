package submission

import (
	"cmp"
	"context"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/scorer"
)

// ScorerHoldKind marks the holds that are on scorers.
const ScorerHoldKind = "scorer"

// Scorer is a reward model, a judge or an embedder, as whoever uses it remembers it.
type Scorer struct {
	recipe.Scorer
	// Runner is nil unless Gauntlet runs a model for it, and until that has been pinned.
	Runner *Runner `json:"runner,omitempty"`
}

// Runner is the submission, of the kind [ScorerKind], that takes a scorer's model through the
// pipeline and holds its engine. All who want the same model at one site share it.
type Runner struct {
	ID     ID              `json:"id"`
	Task   checkpoint.Task `json:"task"`
	Repo   string          `json:"repo"`
	Commit string          `json:"commit"`
	Site   string          `json:"site"`
}

// NeedsScorer reports whether s is more than the built-in likelihood.
func (s Scorer) NeedsScorer() bool { return s.Scorer != recipe.Scorer{} }

// CodeScorerStarting marks a scorer that is on its way. The fault's message says what it waits for.
const CodeScorerStarting fault.Code = "scorer_starting"

// Runner returns a scorer's submission once it is deployed.
func (r Replier) Runner(ctx context.Context, s Scorer) (Submission, error) {
	runner, err := Get(ctx, r.DB.Queries, s.Runner.ID)
	switch {
	case err != nil || runner.Status == Deployed:
		return runner, err
	case runner.Status == Pending:
		return runner, fault.New(fault.Unavailable, CodeScorerStarting, "the scorer %s to pass its %s", runner.ID, runner.StageName())
	default:
		return runner, fault.New(fault.Blocked, "scorer_failed", "the scorer %s is %s due to %s", s.Runner.Repo, runner.Status, runner.Reason)
	}
}

// Model returns a scorer's engine, with the formatter that suits its chat template.
// An endpoint does not show its template, and gets Pygmalion.
func (r Replier) Model(ctx context.Context, s Scorer) (scorer.Model, prompt.Formatter, error) {
	if s.Endpoint != nil {
		client, err := r.Fleet.Endpoint(*s.Endpoint)
		return scorer.Model{Client: client, Scoring: checkpoint.Scoring{Task: checkpoint.Classify}}, prompt.Presets()[0].Formatter, err
	}
	runner, err := r.Runner(ctx, s)
	if err != nil {
		return scorer.Model{}, prompt.Formatter{}, err
	}
	client, err := runner.Engine(ctx, r.Fleet)
	model := scorer.Model{Client: client, Scoring: *runner.Model.Scoring}
	if err == nil && runner.Dialect == engine.LlamaCpp { // which leaves the head to us
		model.Weights, err = r.Fleet.Weights(ctx, runner.Artifact)
	}
	return model, *runner.Recipe.Formatter, err
}

// Score gives each reply to a conversation its reward, in one batch. formatter may be nil.
func (r Replier) Score(ctx context.Context, s Scorer, formatter *prompt.Formatter, c prompt.Conversation, replies []string, p engine.Priority) ([]float64, error) {
	model, suited, err := r.Model(ctx, s)
	if err != nil {
		return nil, err
	}
	if s.Learned == 0 {
		return model.Reward(ctx, c, *cmp.Or(formatter, &suited), replies, p)
	}
	learned, err := scorer.GetLearned(ctx, r.DB.Queries, s.Learned)
	if err != nil {
		return nil, err
	}
	return learned.Score(ctx, model, c, replies, p)
}
