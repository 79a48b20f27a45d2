package settings

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
)

// A needFunc notes a problem with the named setting, unless ok.
type needFunc func(ok bool, name, format string, args ...any)

func (s *Settings) check() []fault.Problem {
	var problems []fault.Problem
	need := func(ok bool, name, format string, args ...any) {
		if !ok {
			problems = append(problems, fault.Problem{Field: name, Message: fmt.Sprintf(format, args...)})
		}
	}
	keys := s.keys()
	for _, name := range s.ClusterNames() {
		keys = append(keys, keysOf("clusters."+name, reflect.ValueOf(s.Clusters[name]))...)
	}
	for _, k := range keys {
		least, _ := strconv.Atoi(k.tag.Get("min"))
		switch value := k.value.Interface().(type) {
		case int:
			need(value >= least, k.name, "must be at least %d", least)
		case Bytes:
			need(value == 0 || value >= 1e3, k.name, `must be a size with a unit, as in "100GB"`)
		case Duration:
			value.check(need, k.name, least)
		case Lifetime:
			Duration(value).check(need, k.name, least)
		}
	}
	need(slices.Contains([]string{ProcessRuntime, KServeRuntime, NoRuntime}, s.Runtime.Kind), "runtime.kind", "must be %s, %s or %s", ProcessRuntime, KServeRuntime, NoRuntime)
	s.checkClusters(need)
	need(s.Arena.BattleShare >= 0 && s.Arena.BattleShare <= 1, "arena.battle_share", "must be from 0 to 1")
	if _, err := recipe.ParseScorer(s.Scorers.Reward); err != nil {
		need(false, "scorers.reward", "%s", err)
	}
	embedder, _ := recipe.ParseScorer(s.Scorers.Embedder)
	need(embedder.Repo != "", "scorers.embedder", "must name a model, as in ORG/NAME")
	s.checkSafety(need)
	s.checkPrices(need)
	s.OIDC.check(need)
	_, bad := s.Server.Proxies()
	need(bad == nil, "server.trusted_proxies", "must be addresses, or networks as in 10.0.0.0/8, unlike %q", bad)
	need(s.Server.LogFormat == TextLog || s.Server.LogFormat == JSONLog, "server.log_format", "must be %s or %s", TextLog, JSONLog)
	need(s.Runtime.Engine == engine.LlamaCpp || s.Runtime.Engine == engine.VLLM, "runtime.engine", "must be %s or %s", engine.LlamaCpp, engine.VLLM)
	need(!strings.ContainsAny(s.Models.CopiesIn, "/ "), "models.copies_in", "must be the name of an organisation, with no slash")
	need(s.Database.URL == "" || store.IsPostgresURL(s.Database.URL), "database.url", "must start with postgres://, or be empty for SQLite")
	need(s.Trial.Promotion == ManualPromotion || s.Trial.Promotion == AutoPromotion, "trial.promotion", "must be %s or %s", ManualPromotion, AutoPromotion)
	if _, err := s.Trial.Rule(); err != nil {
		refusal := fault.From(err)
		need(len(refusal.Problems) > 0, "trial", "%s", refusal.Summary())
		for _, p := range refusal.Problems {
			need(false, "trial."+p.Field, "%s", p.Message)
		}
	}

	for _, name := range slices.Sorted(maps.Keys(s.Endpoints)) {
		target, field := s.Endpoints[name].Target(), "endpoints."+name
		address, err := url.Parse(target.URL)
		need(err == nil && address.Host != "" && address.User == nil && (address.Scheme == "http" || address.Scheme == "https"),
			field+".url", "must be an http:// or https:// address with no password in it")
		need(slices.Contains(engine.Dialects, target.Dialect), field+".dialect", "must be one of %s", engine.Dialects)
		need(target.Dialect != engine.OpenAI || target.Model != "", field+".model", "is needed with the dialect openai")
	}
	return problems
}

func (d Duration) check(need needFunc, name string, least int) {
	need(d.Duration != ambiguous, name, `is ambiguous, since m may mean minutes or months: write it as in "6min" or "6mo"`)
	need(d.Duration >= 0 || d.Duration == ambiguous, name, `must be a length of time with a unit, as in "90s", "1h30m", "30d", "6mo" or "1y"`)
	need(d.Duration != 0 || least == 0, name, "must not be zero")
}

// Target returns where the endpoint is, with its key from the environment.
func (e Endpoint) Target() engine.Target {
	return engine.Target{
		URL: e.URL, Model: e.Model, Dialect: cmp.Or(engine.Dialect(e.Dialect), engine.VLLM),
		APIKey: os.Getenv(e.APIKeyEnv), RequestsPerMinute: e.RequestsPerMinute,
	}
}
