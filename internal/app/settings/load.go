package settings

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
	"gauntlet/internal/serving/engine"
)

const maxFile = 1 << 20

// Load returns base, overridden by the file (if path is not empty) and then by
// the environment, given as KEY=VALUE. It reports every problem at once.
func Load(base Settings, path string, environ []string) (Settings, error) {
	return load(base, path, environ, (*Settings).check)
}

// LoadToServe is [Load] for a server, which alone needs the secrets that the settings name.
func LoadToServe(base Settings, path string, environ []string) (Settings, error) {
	return load(base, path, environ, func(s *Settings) []fault.Problem {
		_, problems := s.Hooks()
		return slices.Concat(s.check(), problems, s.OIDC.checkSecret())
	})
}

func load(base Settings, path string, environ []string, check func(*Settings) []fault.Problem) (Settings, error) {
	s := base
	var problems []fault.Problem
	if path != "" {
		text, err := plaintext.ReadFile(path, maxFile)
		if err != nil {
			return s, fault.New(fault.Invalid, "invalid_settings", "cannot read the settings in %s (%v)", path, err).WithHint("check --config")
		}
		problems = s.decode(path, text)
	}
	problems = append(problems, s.applyEnvironment(environ)...)
	if s.Runtime.Kind == KServeRuntime {
		s.Runtime.Engine = engine.VLLM
	}
	if problems = append(problems, check(&s)...); len(problems) > 0 {
		return s, fault.New(fault.Invalid, "invalid_settings", "the settings are not valid").
			WithHint("docs/settings.toml lists them all").WithProblems(problems...)
	}
	return s, nil
}

func (s *Settings) decode(path, text string) []fault.Problem {
	at := func(e *toml.DecodeError, message string) fault.Problem {
		line, _ := e.Position()
		return fault.Problem{Field: strings.Join(e.Key(), "."), Message: fmt.Sprintf("%s (%s, line %d)", message, path, line)}
	}
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(s)
	var problems []fault.Problem
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, e := range strict.Errors {
			problems = append(problems, at(&e, "is not a setting"+s.suggestion(e.Key())))
		}
	} else if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		problems = append(problems, at(e, inPlainWords(strings.TrimPrefix(e.Error(), "toml: "))))
	} else if err != nil {
		problems = append(problems, fault.Problem{Message: fmt.Sprintf("%v (%s)", err, path)})
	}
	return problems
}

var (
	wrongType = regexp.MustCompile(`^cannot decode TOML (.+) into .* of type (\S+)$`)
	typeNames = map[string]string{
		"int": "a whole number", "float64": "a number", "bool": "true or false", "string": "text in quotes", "[]string": "a list of texts in [ ]",
	}
)

// inPlainWords says what a setting takes, where the parser names a type of Go's.
func inPlainWords(message string) string {
	if match := wrongType.FindStringSubmatch(message); match != nil && typeNames[match[2]] != "" {
		return fmt.Sprintf("must be %s, not a TOML %s", typeNames[match[2]], match[1])
	}
	return message
}

// suggestion names the setting that is spelt nearly like key, or that has its name in another section.
func (s *Settings) suggestion(key []string) string {
	typed, best, bestDistance := strings.Join(key, "."), "", 4
	for _, k := range s.keys() {
		distance := min(levenshtein.ComputeDistance(typed, k.name), levenshtein.ComputeDistance(typed, k.section))
		if strings.HasSuffix(k.name, "."+key[len(key)-1]) {
			distance = min(distance, 3)
		}
		if distance < bestDistance {
			best, bestDistance = k.name, distance
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

// A key is one setting.
type key struct {
	section, name string // name includes the section
	value         reflect.Value
	tag           reflect.StructTag
}

// keys lists the settings of the fixed sections.
func (s *Settings) keys() []key {
	var keys []key
	for section, value := range reflect.ValueOf(s).Elem().Fields() {
		if value.Kind() == reflect.Struct {
			keys = append(keys, keysOf(section.Tag.Get("toml"), value)...)
		}
	}
	return keys
}

func keysOf(section string, fields reflect.Value) []key {
	var keys []key
	for field, value := range fields.Fields() {
		name := strings.TrimSuffix(section+"."+field.Tag.Get("toml"), ".")
		if field.Type == reflect.TypeFor[Store]() {
			keys = append(keys, keysOf(name, value)...)
		} else {
			keys = append(keys, key{section: section, name: name, value: value, tag: field.Tag})
		}
	}
	return keys
}
