package recipe

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"gauntlet/internal/platform/fault"
)

const maxModelName = 100

var (
	quantizations = []string{"auto", "none", "fp8", "w4a16", "q8_0", "q6_k", "q5_k_m", "q4_k_m", "q4_0", "f16"}
	reservedNames = []string{"champion", "arena", "arena:swipe"}
)

// Resolve checks the draft and fills in its defaults. The error is one Invalid
// fault that lists every problem. Warnings are about what is allowed but is
// unlikely to do what was meant; they come with an error too.
func (d *Draft) Resolve(defaults Defaults) (r Recipe, warnings []fault.Problem, err error) {
	found := &findings{warnings: slices.Clone(d.warnings)}
	root, _ := d.root.withoutTokens()
	top := found.open("", root)

	if isBlend(top) {
		r = resolveBlend(top)
	} else {
		r = resolveBasic(top, defaults)
	}
	if top.choice(goalKey, Better, NoWorse) == NoWorse {
		r.Goal = NoWorse
	}
	if n := len(found.problems); n > 0 {
		return Recipe{}, found.warnings, fault.New(fault.Invalid, codeInvalid, "the recipe has %s", english.Plural(n, "problem", "")).
			WithProblems(found.problems...)
	}
	return r, found.warnings, nil
}

func resolveBasic(top section, defaults Defaults) Recipe {
	r := resolveSource(top)
	r.ModelName = resolveName(top)
	r.RewardModel = resolveReward(top)
	r.Cluster = top.line("cluster", maxNameLength)
	preset, named := resolveFormatter(top)
	chaiverse := top.choice(defaultsKey, Native, Chaiverse) == Chaiverse || named && preset.Name != Native
	bestOf := 1
	if chaiverse || r.RewardModel != DefaultReward { // with one sample, the reward model that it names would have nothing to pick
		bestOf = max(defaults.BestOf, 1)
	}
	if r.GenerationParams = resolveGeneration(top.child("generation_params"), bestOf); chaiverse {
		r.GenerationParams = r.GenerationParams.WithChaiverseDefaults()
	}
	switch {
	case preset.Name == Native, !chaiverse && r.Endpoint != nil:
		r = r.AsNative()
	case named:
		r = r.WithPreset(preset)
	case chaiverse:
		r.Defaults = Chaiverse
	default:
		r.Preset = Auto
	}
	r.RewardFormatter = resolveRewardFormatter(top, r.RewardModel)
	return r
}

func resolveName(top section) string {
	name := top.line("model_name", maxModelName)
	if slices.Contains(reservedNames, strings.ToLower(name)) {
		top.refuse("model_name", "%q is reserved; choose another name", name)
	}
	return name
}
