package engine

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"
)

var (
	fixedDate = regexp.MustCompile(`set date_string = "([^"]*)"`)
	// optInThinking matches a template that thinks only when it is told to.
	optInThinking = regexp.MustCompile(`enable_thinking is defined and enable_thinking(?: is true)?\s*(?:\)|-?%\})|enable_thinking\s*\|\s*default\([fF]alse\)`)
)

// withTemplateDefaults returns the request's sampling with the arguments that transformers would give the template, where
// llama-server gives others: today's date, thinking turned on, and tools left undefined. The recipe's come first.
func (r Request) withTemplateDefaults(template string) Sampling {
	s := r.Sampling
	const key = "chat_template_kwargs"
	arguments := map[string]any{}
	if date := fixedDate.FindStringSubmatch(template); date != nil && !strings.Contains(template, "strftime_now") {
		arguments["date_string"] = date[1]
	}
	if strings.Contains(template, "enable_thinking") && optInThinking.MatchString(template) {
		arguments["enable_thinking"] = false
	}
	if r.Tools == nil && (strings.Contains(template, "tools is none") || strings.Contains(template, "tools is not none")) {
		arguments["tools"] = nil
	}
	if given := s.Extra[key]; len(arguments) == 0 || given != nil && json.Unmarshal(given, &arguments) != nil {
		return s
	}
	extra := map[string]json.RawMessage{}
	maps.Copy(extra, s.Extra)
	extra[key], _ = json.Marshal(arguments) // they came from JSON
	s.Extra = extra
	return s
}
