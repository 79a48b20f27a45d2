package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/vllm"
)

// gpuBestOf is Chaiverse's default. A CPU pays for every sample, so there it is 1.
const gpuBestOf = 8

var errTooHot = fault.New(fault.Invalid, "recipe_too_large", "the recipe does not fit this server's engines").WithProblems(fault.Problem{
	Field: "generation_params.temperature", Message: fmt.Sprintf("must be at most %d on vLLM", vllm.MaxTemperature),
})

// Resolved is a recipe with the defaults that suit the engine it will run on.
type Resolved struct {
	Recipe   recipe.Recipe
	Dialect  engine.Dialect
	Warnings []fault.Problem
}

// Foreseen returns the recipe with the preset that the pipeline will pick, if that does not depend on the model: vLLM shows no chat template.
func (r Resolved) Foreseen() recipe.Recipe {
	if r.Recipe.Endpoint == nil || r.Dialect != engine.VLLM || r.Recipe.Native() {
		return r.Recipe
	}
	preset, _ := prompt.PresetFor("")
	return r.Recipe.WithPreset(preset)
}

// Resolve checks a draft and fills in its defaults. dialect is the engine that the
// server starts, and dialectOf tells which engine an endpoint is.
func Resolve(draft *recipe.Draft, dialect engine.Dialect, dialectOf func(recipe.Endpoint) (engine.Dialect, error)) (Resolved, error) {
	r, warnings, err := draft.Resolve(recipe.Defaults{BestOf: 1})
	if err == nil && r.Endpoint != nil {
		dialect, err = dialectOf(*r.Endpoint)
	}
	if err == nil && dialect == engine.VLLM {
		r, warnings, err = draft.Resolve(recipe.Defaults{BestOf: gpuBestOf})
	}
	p := r.GenerationParams
	if dialect == engine.VLLM && r.Endpoint == nil && p.Temperature != nil && *p.Temperature > vllm.MaxTemperature {
		err = errTooHot
	}
	if problems := dialect.Unhonoured(r); err == nil && len(problems) > 0 {
		err = fault.New(fault.Invalid, "invalid_recipe", "the recipe asks for what its engine, of the dialect %s, cannot do", dialect).WithProblems(problems...)
	}
	if dialect == engine.OpenAI && !r.Native() && p.Complete() && (r.Formatter != nil || *p.MinP != 0 || *p.TopK != recipe.DefaultTopK) {
		warnings = append(warnings, fault.Problem{Field: "endpoint", Message: "takes chat messages and OpenAI's settings, so formatter, top_k and min_p have no effect"})
	}
	return Resolved{Recipe: r, Dialect: dialect, Warnings: warnings}, err
}

// Check is [Resolve] for this server's engines and endpoints. It asks no hub.
func (l *Lifecycle) Check(draft *recipe.Draft) (Resolved, error) {
	draft.PreferEndpoint(func(name string) bool {
		_, err := l.fleet.Locate(recipe.Endpoint{Name: name})
		return err == nil
	})
	usual, _ := l.fleet.Site("") // with none, only endpoints are accepted
	return Resolve(draft, usual.Engine, func(e recipe.Endpoint) (engine.Dialect, error) {
		target, err := l.fleet.Locate(e)
		return target.Dialect, at("endpoint", err)
	})
}

// Accept returns the submission that a draft asks for, unless this caller may not send it or this server cannot run it.
func (l *Lifecycle) Accept(ctx context.Context, c account.Caller, draft *recipe.Draft) (submission.Submission, []fault.Problem, error) {
	resolved, err := l.Check(draft)
	r := resolved.Recipe
	s := submission.Submission{Lease: lease.Lease{Purpose: lease.ForContestant}, Entry: submission.Entry{Arena: c.Arena, Kind: submission.Basic, ModelName: r.ModelName}}
	s.Recipe, s.Dialect = r, resolved.Dialect
	err = cmp.Or(err, at("endpoint", l.checkReach(c, r.Endpoint)),
		at("model_repo", l.checkReach(c, nil, r.ModelRepo)), at("base_repo", l.checkReach(c, nil, r.BaseRepo)))
	switch {
	case err != nil:
	case r.IsBlend():
		s.Kind, err = submission.Blend, at("submissions", l.checkMembers(ctx, c, r.Submissions))
	case r.Endpoint == nil:
		s.Recipe.Cluster, err = l.chooseSite(r)
	case r.Cluster != "":
		err = at("cluster", fault.New(fault.Invalid, "unknown_cluster", "an endpoint runs on no cluster of this server's").WithHint("leave cluster out"))
	}
	if err != nil {
		return s, resolved.Warnings, err
	}
	if s.Reward.Scorer, err = l.chooseReward(ctx, c, r); err == nil {
		err = l.leases.Pin(s.Lease) // the model's own endpoint has been found
	}
	return s, resolved.Warnings, at("reward_model", err)
}

// checkReach refuses an address or a path that this caller may not send the server to.
func (l *Lifecycle) checkReach(c account.Caller, e *recipe.Endpoint, models ...string) error {
	if e != nil && e.URL != "" && !c.Operator() {
		return fault.New(fault.Forbidden, "endpoint_url_forbidden", "only an admin of the arena default may give an endpoint's URL").
			WithHint("name an endpoint from the server's settings instead")
	}
	usual, _ := l.fleet.Site("")
	for _, model := range models {
		switch {
		case path.IsAbs(model) && !c.Operator():
			return fault.New(fault.Forbidden, "local_path_forbidden", "only an admin of the arena default may submit a path on the server").
				WithHint("put the model on the Hub and submit its repo")
		case path.IsAbs(model) && usual.Cluster != nil:
			return fault.New(fault.Invalid, "local_path_forbidden", "a cluster's uploader cannot read a path on the server").
				WithHint("put the model on the Hub, or in S3 under one of storage.sources")
		}
		if err := l.checkBucket(model); err != nil {
			return err
		}
	}
	return nil
}

// chooseSite returns the name of the site that will run the recipe, if that can.
func (l *Lifecycle) chooseSite(r recipe.Recipe) (string, error) {
	site, err := l.fleet.Site(r.Cluster)
	if err == nil && site.Name == fleet.ScorersCPU {
		err = fault.New(fault.Invalid, "unknown_cluster", "%s is for scorers", site.Name).WithHint("leave cluster out")
	}
	field := "cluster"
	if r.Cluster == "" { // then the server starts no engines
		field = "model_repo"
	}
	// A limit that is left open needs room too.
	return site.Name, cmp.Or(at(field, err), l.fleet.Fits(l.fleet.Fill(r.GenerationParams, 0, 0)))
}

// checkBucket refuses an s3:// address that the operator has not allowed.
func (l *Lifecycle) checkBucket(model string) error {
	within := func(source string) bool { return strings.HasPrefix(model+"/", strings.TrimSuffix(source, "/")+"/") }
	if !recipe.InBucket(model) || slices.ContainsFunc(l.config.Sources, within) {
		return nil
	}
	hint := "ask the operator to list it in storage.sources"
	if len(l.config.Sources) > 0 {
		hint = "put the model under " + strings.Join(l.config.Sources, " or ")
	}
	return fault.New(fault.Forbidden, "source_forbidden", "this server may not read %s", model).WithHint("%s", hint)
}
