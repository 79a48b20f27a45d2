package settings

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

// variable is the environment's name for a setting.
func variable(name string) string {
	return "GAUNTLET_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(name))
}

func (s *Settings) applyEnvironment(environ []string) []fault.Problem {
	values := map[string]string{}
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); value != "" {
			values[name] = value
		}
	}
	return slices.Concat(
		apply(s.keys(), values), applyNamed(&s.Endpoints, "endpoints", "url", values),
		applyNamed(&s.Clusters, "clusters", "gpus", values), applyNamed(&s.Webhooks, "webhooks", "url", values),
	)
}

// applyNamed applies the variables to sections such as [endpoints.NAME]. One for the
// required key, as in GAUNTLET_ENDPOINTS_NAME_URL, makes the section unless the file has it.
func applyNamed[T any](sections *map[string]T, kind, required string, values map[string]string) (problems []fault.Problem) {
	names := map[string]string{}
	for name := range values {
		if stem, ok := strings.CutSuffix(name, "_"+strings.ToUpper(required)); ok && strings.HasPrefix(stem, variable(kind+".")) {
			names[stem] = strings.ToLower(strings.TrimPrefix(stem, variable(kind+".")))
		}
	}
	for name := range *sections {
		names[variable(kind+"."+name)] = name
	}
	if len(names) == 0 {
		return nil
	}
	applied := map[string]T{}
	for _, name := range names {
		section := (*sections)[name]
		problems = append(problems, apply(keysOf(kind+"."+name, reflect.ValueOf(&section).Elem()), values)...)
		applied[name] = section
	}
	*sections = applied
	return problems
}

func apply(keys []key, values map[string]string) []fault.Problem {
	var problems []fault.Problem
	for _, k := range keys {
		if text, ok := values[variable(k.name)]; ok {
			if err := parse(text, k.value.Addr().Interface()); err != nil {
				problems = append(problems, fault.Problem{Field: variable(k.name), Message: err.Error()})
			}
		}
	}
	return problems
}

func parse(text string, into any) error {
	switch into := into.(type) {
	case encoding.TextUnmarshaler:
		return into.UnmarshalText([]byte(text))
	case *string:
		*into = text
	case *engine.Dialect:
		*into = engine.Dialect(text)
	case *[]string:
		*into = strings.Fields(text)
	case *bool:
		return parseAs(into, text, strconv.ParseBool, "true or false")
	case *float64:
		return parseAs(into, text, func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }, "a number")
	case *int:
		return parseAs(into, text, strconv.Atoi, "a whole number")
	}
	return nil
}

func parseAs[T any](into *T, text string, parse func(string) (T, error), what string) error {
	value, err := parse(text)
	if err != nil {
		return fmt.Errorf("%q is not %s", text, what)
	}
	*into = value
	return nil
}
