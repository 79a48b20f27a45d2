package recipe

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"gauntlet/internal/platform/fault"
)

const (
	sweepKey        = "sweep"
	maxCombinations = 64
)

// A Combination is one recipe of a sweep.
type Combination struct {
	Draft *Draft
	// Recipe is Draft resolved, without the defaults that depend on where it will run.
	Recipe Recipe
}

// IsSweep reports whether the draft stands for several recipes, which [Draft.Expand] gives.
func (d *Draft) IsSweep() bool {
	return slices.ContainsFunc(d.root.members, func(m member) bool { return m.key == sweepKey })
}

// Expand returns a checked recipe for each combination of a sweep's values, under a
// model_name of its own, or else every problem at once. The assignments are applied
// to each as by [Draft.Set], and a field that they set is not swept.
func (d *Draft) Expand(assignments []string) ([]Combination, error) {
	found := new(findings)
	axes := readAxes(found, d.root)
	for _, assignment := range assignments {
		name, _, _ := strings.Cut(assignment, "=")
		if set, err := fieldAt(name); err == nil { // Set reports the others
			axes = slices.DeleteFunc(axes, func(a axis) bool { return set.covers(a.field) })
		}
	}
	picks := combine(axes)
	if len(picks) > maxCombinations {
		section{findings: found}.refuse(sweepKey, "makes more than %d combinations; list fewer values, or split it into several files", maxCombinations)
	}
	if len(found.problems) > 0 {
		return nil, faultySweep(found.problems)
	}

	drafts := make([]*Draft, len(picks))
	for i, picked := range picks {
		drafts[i] = d.with(picked)
		if err := drafts[i].Set(assignments...); err != nil {
			return nil, err
		}
	}
	return resolveEach(drafts, picks)
}

// combine lists the combinations, the last axis changing fastest. It stops once there are too many.
func combine(axes []axis) [][]pick {
	all := [][]pick{nil}
	for _, a := range axes {
		if len(all) > maxCombinations {
			break
		}
		var longer [][]pick
		for _, start := range all {
			for _, p := range a.picks {
				longer = append(longer, append(slices.Clip(start), p))
			}
		}
		all = longer
	}
	return all
}

// with returns a copy of the draft that has the picks in place of the sweep.
func (d *Draft) with(picks []pick) *Draft {
	c := &Draft{root: d.root, warnings: d.warnings}
	c.root.put(sweepKey, value{})
	// A whole formatter goes first, or it would replace a swept template.
	bySection := func(a, b pick) int { return strings.Compare(a.section, b.section) }
	for _, p := range slices.SortedStableFunc(slices.Values(picks), bySection) {
		c.assign(p.field, p.value)
	}
	return c
}

// resolveEach names the combinations, or lists each problem once, with the first combination that has it unless all do.
func resolveEach(drafts []*Draft, picks [][]pick) ([]Combination, error) {
	all := make([]Combination, len(drafts))
	var problems []fault.Problem
	where := map[fault.Problem][]int{}
	for i, draft := range drafts {
		r, _, err := draft.Resolve(Defaults{})
		all[i] = Combination{draft, r}
		if err == nil {
			continue
		}
		for _, p := range fault.From(err).Problems {
			if where[p] = append(where[p], i); len(where[p]) == 1 {
				problems = append(problems, p)
			}
		}
	}
	if len(problems) == 0 {
		nameEach(all, picks)
		return all, nil
	}
	for i, p := range problems {
		if len(where[p]) < len(drafts) {
			problems[i].Message += " (as with " + label(picks[where[p][0]]) + ")"
		}
	}
	return nil, faultySweep(problems)
}

// nameEach gives names such as smol:temperature=0.7,best_of=2, or smol:3 where that would be too long.
func nameEach(all []Combination, picks [][]pick) {
	for i, c := range all {
		stem := []rune(c.Recipe.ModelName)
		if len(stem) == 0 && c.Recipe.Endpoint != nil && c.Recipe.ModelRepo == "" {
			stem = []rune(sweepKey) // its subject may be its host, which is not for everyone to see
		} else if len(stem) == 0 {
			stem = []rune(path.Base(c.Recipe.Subject()))
		}
		name := strings.TrimSuffix(string(stem)+":"+label(picks[i]), ":")
		if len([]rune(name)) > maxModelName {
			number := fmt.Sprint(":", i+1)
			name = string(stem[:min(len(stem), maxModelName-len(number))]) + number
		}
		c.Draft.root.put("model_name", value{shape: quoted, text: name})
		all[i].Recipe.ModelName = name
	}
}

func faultySweep(problems []fault.Problem) error {
	return fault.New(fault.Invalid, codeInvalid, "the sweep has %s", english.Plural(len(problems), "problem", "")).WithProblems(problems...)
}
