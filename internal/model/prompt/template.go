package prompt

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxTemplateBytes = 16 << 10
	maxPlaceholders  = 32
)

// placeholder is a name that a template holds in braces.
type placeholder string

const (
	botName  placeholder = "bot_name"
	userName placeholder = "user_name"
)

// part is either literal text or a placeholder.
type part struct {
	literal string
	name    placeholder
}

// isText reports whether p stands for the memory, prompt or message.
func (p part) isText() bool {
	return p.name != "" && p.name != botName && p.name != userName
}

type template []part

func (t template) showsText() bool { return slices.ContainsFunc(t, part.isText) }

// parseTemplate reads source as Python's str.format would, where a doubled brace
// is a literal one. Both names may appear in any template, and text in this one.
func parseTemplate(source string, text placeholder) (t template, mistakes []string) {
	if len(source) > maxTemplateBytes {
		return nil, []string{fmt.Sprintf("has %d bytes; the limit is %d", len(source), maxTemplateBytes)}
	}
	t = make(template, 0, 2*min(strings.Count(source, "{"), maxPlaceholders)+1)
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			t = append(t, part{literal: validText(literal.String())})
			literal.Reset()
		}
	}
	for rest, count := source, 0; rest != ""; {
		switch {
		case strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "}}"):
			literal.WriteByte(rest[0])
			rest = rest[2:]
		case rest[0] == '}':
			return nil, append(mistakes, "has a } that no { opens; write }} for a literal brace")
		case rest[0] == '{':
			inside, after, closed := strings.Cut(rest[1:], "}")
			if !closed || strings.Contains(inside, "{") {
				return nil, append(mistakes, "has a { that no } closes; write {{ for a literal brace")
			}
			if count++; count > maxPlaceholders {
				return nil, append(mistakes, fmt.Sprintf("has more than %d placeholders", maxPlaceholders))
			}
			name := placeholder(inside)
			if name == "" || (name != botName && name != userName && name != text) {
				mistakes = append(mistakes, unknownPlaceholder(name, text))
			}
			flush()
			t, rest = append(t, part{name: name}), after
		default:
			plain := len(rest)
			if i := strings.IndexAny(rest, "{}"); i >= 0 {
				plain = i
			}
			literal.WriteString(rest[:plain])
			rest = rest[plain:]
		}
	}
	flush()
	return t, mistakes
}

func unknownPlaceholder(name, text placeholder) string {
	known := "{bot_name} and {user_name}"
	if text != "" {
		known = "{" + string(text) + "}, " + known
	}
	return fmt.Sprintf("has the unknown placeholder {%.40s}; it may use %s", name, known)
}
