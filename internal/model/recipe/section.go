package recipe

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
)

const maxNameLength = 200

// ignoredFields are accepted because Chaiverse's clients send them.
var ignoredFields = map[string]string{
	"function":        "submitted code is never run",
	"platform":        "the operator chooses the engine",
	"cluster_name":    "clusters here are chosen with cluster",
	"validate_params": "every recipe is checked",
	"reward_repo":     "replies are picked by reward_model",
}

func isIgnored(key string) bool { return ignoredFields[key] != "" }

// findings collects what resolving a draft has to say.
type findings struct {
	problems, warnings []fault.Problem
}

// A section reads the fields of one object in a draft. A faulty field is noted and
// read as its default, so that one pass finds every problem.
type section struct {
	*findings
	path   string
	fields value
}

// open returns the section at path, having noted the keys that do not belong in it.
func (f *findings) open(path string, v value) section {
	s := section{f, path, v}
	seen := map[string]int{}
	for _, m := range v.members {
		seen[m.key]++
		switch {
		case seen[m.key] == 2:
			s.refuse(clip(m.key), "is given more than once; keep one")
		case seen[m.key] > 2:
		case !slices.Contains(sectionFields[path], m.key):
			s.refuse(clip(m.key), "%s", unknownField(path, m.key))
		case isIgnored(m.key) && m.shape != null:
			s.warn(m.key, "has no effect: %s", ignoredFields[m.key])
		}
	}
	return s
}

// child opens the object under key.
func (s section) child(key string) section {
	v := longhand(key, s.fields.get(key))
	if v.shape != object && v.shape != null {
		s.refuse(key, "must be an object with fields, not %s", describe(v))
	}
	return s.open(key, v)
}

func (s section) has(key string) bool { return s.fields.get(key).shape != null }

func (s section) refuse(key, format string, args ...any) {
	s.problems = append(s.problems, fault.Problem{Field: dotted(s.path, key), Message: fmt.Sprintf(format, args...)})
}

func (s section) warn(key, format string, args ...any) {
	s.warnings = append(s.warnings, fault.Problem{Field: dotted(s.path, key), Message: fmt.Sprintf(format, args...)})
}

// text returns v exactly as written. ok is false when it is absent or refused.
func (s section) text(key string, v value, most int) (text string, ok bool) {
	switch {
	case v.shape == null:
	case v.shape == list, v.shape == object, v.shape == bare && (v.text == "true" || v.text == "false"):
		s.refuse(key, "must be text, not %s; put it in double quotes", describe(v))
	case !plaintext.Valid(v.text):
		s.refuse(key, "must be UTF-8 text with no NUL character")
	case utf8.RuneCountInString(v.text) > most:
		s.refuse(key, "must be at most %d characters long", most)
	default:
		return v.text, true
	}
	return "", false
}

// line returns one line of text without the space around it, or "".
func (s section) line(key string, most int) string {
	text, _ := s.text(key, s.fields.get(key), most)
	text = strings.TrimSpace(text)
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }) {
		s.refuse(key, "must be one line of visible characters")
		return ""
	}
	return text
}

// choice returns the choice that the field spells, or "".
func (s section) choice(key string, choices ...string) string {
	word := s.line(key, maxNameLength)
	if word == "" {
		return ""
	}
	for _, choice := range choices {
		if fold(choice) == fold(word) {
			return choice
		}
	}
	s.refuse(key, "%s", notOneOf(word, choices))
	return ""
}

func notOneOf(word string, choices []string) string {
	message := fmt.Sprintf("must be one of %s, not %q", strings.Join(choices, ", "), clip(word))
	if near, ok := nearest(word, choices); ok {
		message += fmt.Sprintf("; did you mean %s?", near)
	}
	return message
}

// number returns a number that valid accepts; rule says which those are.
func (s section) number(key string, fallback float64, rule string, valid func(float64) bool) float64 {
	v := s.fields.get(key)
	if v.shape == null {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(v.text), 64)
	if err != nil || !valid(n) {
		s.refuse(key, "must be %s, not %s", rule, describe(v))
		return fallback
	}
	return n
}

func (s section) between(key string, fallback, least, most float64) float64 {
	return s.number(key, fallback, fmt.Sprintf("a number from %g to %g", least, most),
		func(n float64) bool { return least <= n && n <= most })
}

func (s section) whole(key string, fallback, least, most int) int {
	return int(s.number(key, float64(fallback), fmt.Sprintf("a whole number from %d to %d", least, most),
		func(n float64) bool { return float64(least) <= n && n <= float64(most) && n == math.Trunc(n) }))
}

func (s section) truth(key string, fallback bool) bool {
	v := s.fields.get(key)
	switch strings.ToLower(strings.TrimSpace(v.text)) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	if v.shape != null {
		s.refuse(key, "must be true or false, not %s", describe(v))
	}
	return fallback
}

// warnOfEscape catches the commonest slip in YAML, where only double quotes make \n a newline.
func (s section) warnOfEscape(key, text string) {
	if strings.Contains(text, `\n`) {
		s.warn(key, `holds a backslash and an n, not a newline; in YAML, write "\n" in double quotes`)
	}
}

func describe(v value) string {
	switch v.shape {
	case list:
		return "a list"
	case object:
		return "an object"
	case quoted:
		return strconv.Quote(clip(v.text))
	default:
		return clip(v.text)
	}
}
