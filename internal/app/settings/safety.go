package settings

import (
	"slices"

	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/model/recipe"
)

// NoJudge turns the family-friendly evaluation off.
const NoJudge = "none"

// JudgeConfig returns nil if there is no judge.
func (s Safety) JudgeConfig() (*safety.JudgeConfig, error) {
	if s.Judge == NoJudge {
		return nil, nil
	}
	named, err := recipe.ParseScorer(s.Judge)
	return &safety.JudgeConfig{
		Scorer: named, Kind: safety.Kind(s.JudgeKind),
		UnsafeLabels: slices.Sorted(slices.Values(s.UnsafeLabels)), Threshold: s.Threshold, MultiLabel: s.MultiLabel,
		Categories: slices.Sorted(slices.Values(s.Categories)),
	}, err
}

func (s *Settings) checkSafety(need needFunc) {
	need(s.Safety.Minimum >= 0 && s.Safety.Minimum <= 1, "safety.minimum", "must be from 0 to 1")
	judge, err := s.Safety.JudgeConfig()
	if judge == nil {
		need(s.Safety.Minimum == 0, "safety.minimum", "needs a safety.judge, or no submission could ever battle")
		return
	}
	repo, endpoint := judge.Scorer.Repo, judge.Scorer.Endpoint
	need(err == nil && (repo != "" || endpoint != nil), "safety.judge", "must be ORG/NAME, an absolute path, endpoint:NAME, a URL with no password in it, or %s", NoJudge)
	if endpoint != nil && endpoint.Name != "" {
		_, known := s.Endpoints[endpoint.Name]
		need(known, "safety.judge", "names an endpoint that is not under [endpoints]")
	}
	need(s.Safety.Minimum == 0 || repo == "" || s.Runtime.Kind != NoRuntime, "safety.minimum", "needs an endpoint as safety.judge, since runtime.kind is %s", NoRuntime)
	need(slices.Contains(safety.Kinds, judge.Kind), "safety.judge_kind", "must be one of %s", safety.Kinds)
	need(judge.Kind != safety.Moderation || repo == "", "safety.judge", "must be endpoint:NAME or a URL, since judge_kind is %s", safety.Moderation)
	need(judge.Kind == safety.Classifier || len(judge.UnsafeLabels) == 0, "safety.unsafe_labels", "is only for a %s", safety.Classifier)
	for _, category := range judge.Categories {
		set, err := safety.LoadSet(s.Safety.Conversations, 0) // a file that cannot be read stops the start, with its own message
		need(err != nil || set.Has(category), "safety.categories", "has %.64q, which is no conversation's category; write them in lower case", category)
	}
	need(judge.Threshold > 0 && judge.Threshold < 1, "safety.threshold", "must be above 0 and below 1")
}
