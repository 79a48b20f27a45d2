package recipe

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// BlendType is the submission_type of a recipe that mixes other submissions.
const BlendType = "blend"

const maxMembers = 16

// blendFields are all that a blend's recipe may have: its members bring the rest.
var blendFields = []string{"submission_type", "submissions", "weights", "model_name", goalKey, defaultsKey, "hf_token", "hf_auth_token"}

// IsBlend reports whether each reply is to come from one of Submissions.
func (r Recipe) IsBlend() bool { return r.SubmissionType == BlendType }

// isBlend reads submission_type, which a list of submissions implies.
func isBlend(top section) bool {
	const key = "submission_type"
	if fold(top.fields.get(key).text) == "function" || top.has("function") {
		top.refuse(key, "function would run submitted code, which Gauntlet never does; serve the function yourself, and submit it as an endpoint")
		return false
	}
	kind := top.choice(key, "basic", BlendType)
	if kind == "basic" && top.has("submissions") || kind != BlendType && !top.has("submissions") && top.has("weights") {
		top.refuse(key, "must be blend for a recipe with submissions or weights")
	}
	return kind == BlendType || kind == "" && top.has("submissions")
}

func resolveBlend(top section) Recipe {
	for _, m := range top.fields.members {
		if slices.Contains(topFields, m.key) && !slices.Contains(blendFields, m.key) && !isIgnored(m.key) && m.shape != null {
			top.refuse(m.key, "is not for a blend, whose members each have their own")
		}
	}
	r := Recipe{SubmissionType: BlendType, ModelName: resolveName(top)}
	for _, item := range top.fields.get("submissions").items {
		if id, ok := top.text("submissions", item, maxNameLength); ok {
			r.Submissions = append(r.Submissions, strings.TrimSpace(id))
		}
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(r.Submissions)))); distinct < max(2, len(r.Submissions)) || distinct > maxMembers {
		top.refuse("submissions", "must be a list of 2 to %d different submission ids", maxMembers)
	}

	r.Weights = slices.Repeat([]float64{1}, len(r.Submissions))
	if top.has("weights") {
		r.Weights = nil
		for _, item := range top.fields.get("weights").items {
			weight, _ := strconv.ParseFloat(strings.TrimSpace(item.text), 64)
			r.Weights = append(r.Weights, weight)
		}
	}
	if len(r.Weights) != len(r.Submissions) || slices.ContainsFunc(r.Weights, func(w float64) bool { return math.IsNaN(w) || w <= 0 || w > 1e9 }) {
		top.refuse("weights", "must be a list of numbers above 0, one for each of the submissions")
	}
	return r
}
