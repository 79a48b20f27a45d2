package lora

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxExpressionBytes = 64 << 10
	// maxMatchSteps bounds the bytes of all expressions times the bytes of all module names.
	maxMatchSteps = 1 << 28
)

var plainName = regexp.MustCompile(`^[\w.]+$`)

// patterns is a rank_pattern or an alpha_pattern: the first key that matches the end of a
// module's name gives its value. Some tools write a key for every module, so plain ones are indexed.
type patterns struct {
	values          []float64
	names           map[string]int // to an index of values
	expressions     []expression
	expressionBytes int64
}

type expression struct {
	*regexp.Regexp
	index int
}

// readPatterns returns an error that completes the phrase "its rank_pattern".
func readPatterns(object gjson.Result) (patterns, error) {
	p := patterns{names: map[string]int{}}
	if !isSet(object) {
		return p, nil
	}
	for key, value := range object.ForEach {
		if key.Type != gjson.String || value.Type != gjson.Number {
			return p, fmt.Errorf("has no number for %.100q", key.Str)
		}
		if plainName.MatchString(key.Str) {
			p.names[key.Str] = len(p.values)
		} else if err := p.addExpression(key.Str); err != nil {
			return p, err
		}
		p.values = append(p.values, value.Num)
	}
	return p, nil
}

func (p *patterns) addExpression(key string) error {
	source := `^(.*\.)?(` + key + `)$`
	if p.expressionBytes += int64(len(source)); p.expressionBytes > maxExpressionBytes {
		return fmt.Errorf("has more than %d bytes of regular expressions", maxExpressionBytes)
	}
	compiled, err := regexp.Compile(source)
	if err != nil || strings.Contains(key, "{") { // A counted repeat costs far more than its length.
		return fmt.Errorf("has %.100q, a regular expression that Gauntlet cannot use", key)
	}
	p.expressions = append(p.expressions, expression{compiled, len(p.values)})
	return nil
}

func (p *patterns) find(module string, otherwise float64) float64 {
	first := len(p.values)
	for end, more := module, true; more; _, end, more = strings.Cut(end, ".") {
		if i, ok := p.names[end]; ok {
			first = min(first, i)
		}
	}
	for _, e := range p.expressions {
		if e.index < first && e.MatchString(module) {
			first = e.index
		}
	}
	if first == len(p.values) {
		return otherwise
	}
	return p.values[first]
}
