package recipe

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/platform/fault"
)

// An axis is one swept field, with the values listed for it.
type axis struct {
	field
	picks []pick
}

// A pick is one value of an axis.
type pick struct {
	field
	value
	place int // in its list, from 1
}

// readAxes returns the axes of root's sweep, having noted what is wrong with them.
func readAxes(found *findings, root value) (axes []axis) {
	top, s := section{findings: found}, section{findings: found, path: sweepKey}
	sweeps := slices.DeleteFunc(slices.Clone(root.members), func(m member) bool { return m.key != sweepKey })
	if len(sweeps) > 1 {
		top.refuse(sweepKey, "is given more than once; keep one")
	}
	members := flatten(root.get(sweepKey))
	if len(members) == 0 {
		top.refuse(sweepKey, "must have fields, each with a list of values, as in `temperature: [0.7, 1]`")
	}
	for _, m := range members {
		switch f, err := fieldAt(m.key); {
		case err != nil:
			s.refuse(clip(m.key), "%s", strings.TrimPrefix(fault.From(err).Hint, "it "))
		case f.key == "model_name" || slices.Contains(tokenKeys, f.key):
			s.refuse(m.key, "cannot be swept; give one at the top of the recipe")
		case slices.ContainsFunc(axes, func(a axis) bool { return a.field == f }):
			s.refuse(m.key, "is given more than once; keep one")
		case m.shape != list || len(m.items) == 0:
			s.refuse(m.key, "must be a list of one or more values, in [ ] with commas between them")
		default:
			axes = append(axes, readAxis(s, m, f))
		}
	}
	return axes
}

// flatten turns `generation_params: {top_k: [...]}` into `generation_params.top_k: [...]`.
func flatten(sweep value) (members []member) {
	for _, m := range sweep.members {
		if _, isSection := sectionFields[m.key]; !isSection || len(m.members) == 0 {
			members = append(members, m)
			continue
		}
		for _, inner := range m.members {
			members = append(members, member{dotted(m.key, inner.key), inner.value})
		}
	}
	return members
}

func readAxis(s section, m member, f field) axis {
	a, places := axis{field: f}, map[string]int{}
	for i, item := range m.items {
		if slices.Contains(listFields, f.key) && item.shape != list && item.shape != null {
			s.refuse(m.key, "must be a list of lists, one for each recipe, as in [[a], [a, b]]")
			break
		}
		identity := identityOf(f, item)
		if first, seen := places[identity]; seen {
			s.refuse(m.key, "has the same value in places %d and %d; keep one", first, i+1)
		}
		places[identity] = i + 1
		a.picks = append(a.picks, pick{f, item, i + 1})
	}
	return a
}

// identityOf is equal for two spellings of a value, such as 1 and 1.0.
func identityOf(f field, v value) string {
	if n, err := strconv.ParseFloat(strings.TrimSpace(v.text), 64); err == nil && f.section == "generation_params" {
		return fmt.Sprint(n)
	}
	var w bytes.Buffer
	v.writeJSON(&w)
	return w.String()
}

// nameable matches the values that a name spells out. Names are public, so addresses and paths are not among them.
var nameable = regexp.MustCompile(`^-?\w[\w./+-]{0,59}$`)

// label tells a combination from the others, as in temperature=0.7,formatter=#2.
func label(picks []pick) string {
	parts := make([]string, len(picks))
	for i, p := range picks {
		name, text := p.key, p.text
		if home, _ := homeOf(p.key); home != p.section {
			name = dotted(p.section, p.key)
		}
		if p.shape == null {
			text = "null"
		} else if !nameable.MatchString(text) {
			text = fmt.Sprint("#", p.place)
		}
		parts[i] = name + "=" + text
	}
	return strings.Join(parts, ",")
}
