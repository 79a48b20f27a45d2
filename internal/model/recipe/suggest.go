package recipe

import (
	"slices"
	"strings"

	"gauntlet/internal/model/prompt"
)

// Suggest returns what [Draft.Set] takes that begins with start: each KEY=, or once a key is whole, its KEY=VALUE choices.
func Suggest(start string) (assignments []string) {
	if name, _, hasKey := strings.Cut(start, "="); hasKey {
		for _, choice := range Choices(name) {
			assignments = append(assignments, name+"="+choice)
		}
	} else {
		for _, name := range fieldNames() {
			assignments = append(assignments, name+"=")
		}
	}
	return slices.DeleteFunc(assignments, func(a string) bool { return !strings.HasPrefix(a, start) })
}

// fieldNames has the shortest name of each field that is worth typing.
func fieldNames() []string {
	names := slices.DeleteFunc(slices.Concat(topFields, generationFields, formatterFields), func(key string) bool {
		return isIgnored(key) || slices.Contains(tokenKeys, key)
	})
	for _, section := range []string{"endpoint", "reward_formatter"} {
		for _, key := range sectionFields[section] {
			names = append(names, dotted(section, key))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Choices returns the values that a field is known to take.
func Choices(name string) (choices []string) {
	f, _ := fieldAt(name) // an unknown field has none
	switch f.key {
	case "formatter", "reward_formatter", "preset":
		if f.key != "reward_formatter" && f.section != "reward_formatter" {
			choices = append(choices, Native)
		}
		for _, p := range prompt.Presets() {
			choices = append(choices, p.Name)
		}
	case "quantization":
		choices = quantizations
	case defaultsKey:
		choices = []string{Native, Chaiverse}
	case goalKey:
		choices = []string{Better, NoWorse}
	case "dialect":
		choices = dialects
	case "reward_model":
		choices = []string{"default", Likelihood}
	case "truncate_by_message":
		choices = []string{"true", "false"}
	}
	return choices
}
