package recipe

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// A pythonParser reads the literals that Python prints: dicts, lists, strings,
// numbers, True, False and None. It also takes JSON's words and trailing commas.
type pythonParser struct {
	text   string
	rest   string // the end of text that is yet to be read
	budget budget
}

func parsePython(text string) (value, error) {
	p := pythonParser{text: text, rest: text}
	v, err := p.value(0)
	if p.skipSpace(); err == nil && p.rest != "" {
		err = p.fail("there is more after the closing bracket")
	}
	return v, err
}

var pythonWord = regexp.MustCompile(`^(?:True|False|None|true|false|null|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)`)

func (p *pythonParser) value(depth int) (value, error) {
	if err := p.budget.spend(depth); err != nil {
		return value{}, err
	}
	switch {
	case p.take("{"):
		return p.children("}", depth+1)
	case p.take("["):
		return p.children("]", depth+1)
	case p.take(`'`):
		return p.quotedText('\'')
	case p.take(`"`):
		return p.quotedText('"')
	}
	word := pythonWord.FindString(p.rest)
	p.rest = p.rest[len(word):]
	switch word {
	case "":
		return value{}, p.fail("a value is missing, or text lacks its quotes")
	case "None", "null":
		return value{}, nil
	default:
		return value{shape: bare, text: strings.ToLower(word)}, nil
	}
}

func (p *pythonParser) children(closer string, depth int) (value, error) {
	keyed := closer == "}"
	var children []value
	for !p.take(closer) {
		child, err := p.value(depth)
		if err == nil && keyed {
			if !p.take(":") {
				return value{}, p.fail("a colon is missing after a key")
			}
			children = append(children, child)
			child, err = p.value(depth)
		}
		if err != nil {
			return value{}, err
		}
		children = append(children, child)
		afterValue := p.rest
		if !p.take(",") && !strings.HasPrefix(p.rest, closer) {
			p.rest = afterValue
			return value{}, p.fail("a comma or a closing " + closer + " is missing")
		}
	}
	return collection(keyed, children), nil
}

func (p *pythonParser) quotedText(quote byte) (value, error) {
	var text strings.Builder
	for p.rest != "" && p.rest[0] != '\n' {
		switch {
		case p.rest[0] == quote:
			p.rest = p.rest[1:]
			return value{shape: quoted, text: text.String()}, nil
		case strings.HasPrefix(p.rest, `\'`), strings.HasPrefix(p.rest, `\"`):
			text.WriteByte(p.rest[1])
			p.rest = p.rest[2:]
		default:
			r, _, rest, err := strconv.UnquoteChar(p.rest, quote)
			if err != nil {
				return value{}, p.fail(`a backslash starts no known escape; write \\ for a backslash`)
			}
			text.WriteRune(r) // in Python, \xe9 is a character and not a byte
			p.rest = rest
		}
	}
	return value{}, p.fail("a closing quote is missing")
}

// take skips space, and then token if that comes next.
func (p *pythonParser) take(token string) (ok bool) {
	p.skipSpace()
	p.rest, ok = strings.CutPrefix(p.rest, token)
	return ok
}

func (p *pythonParser) skipSpace() {
	for p.rest = trimLeftSpace(p.rest); strings.HasPrefix(p.rest, "#"); p.rest = trimLeftSpace(p.rest) {
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

func (p *pythonParser) fail(cause string) error {
	return syntaxError(lineAt(p.text, len(p.text)-len(p.rest)), cause)
}

func trimLeftSpace(s string) string {
	return strings.TrimLeftFunc(s, unicode.IsSpace)
}
