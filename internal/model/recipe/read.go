package recipe

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
)

// MaxSize is the most bytes that [Read] takes: room for a model page with its log.
const MaxSize = 1 << 20

// Limits on a recipe's structure, far above what a valid one needs.
const (
	maxDepth  = 8
	maxValues = 1000
)

const codeInvalid fault.Code = "invalid_recipe"

// Read parses a recipe in JSON, in YAML, as a Python dict, as a pasted Chaiverse model page
// or as a SillyTavern sampler preset. It reports syntax only; [Draft.Resolve] reports the rest.
func Read(data []byte) (*Draft, error) {
	if len(data) > MaxSize {
		return nil, fault.New(fault.TooLarge, "recipe_too_large", "the recipe is larger than %d MiB", MaxSize>>20).
			WithHint("check that this is the recipe file, and not a model or a log")
	}
	text, err := plaintext.Decode(data)
	if err == nil && isPage(text) {
		return readPage(text)
	}
	if e, ok := errors.AsType[*plaintext.Error](cmp.Or(err, plaintext.CheckPunctuation(text))); ok {
		return nil, syntaxError(e.Line, e.Cause)
	}
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	if root.shape != object {
		return nil, fault.New(fault.Invalid, codeInvalid, "the recipe has no fields").
			WithHint("write at least `model_repo: ORG/NAME`")
	}
	for _, preset := range []value{root, root.get("preset")} { // a master export has one among its other settings
		if isTavernPreset(preset) {
			return readTavernPreset(preset)
		}
	}
	return &Draft{root: root}, nil
}

// jsonStart matches text that opens as Python or JSON would, even JSON with a comment.
var jsonStart = regexp.MustCompile(`^\s*(?://|[\[{]\s*["'/])`)

// parse tries Python before YAML, which would read '\n' as a backslash and an n.
func parse(text string) (value, error) {
	start := jsonStart.FindString(text)
	if start == "" {
		return parseYAML(text)
	}
	v, jsonErr := parseJSON(text)
	if jsonErr == nil {
		return v, nil
	}
	v, err := parsePython(text)
	if err != nil && !strings.HasSuffix(start, "'") {
		return v, jsonErr
	}
	return v, err
}

// syntaxError never quotes the line, which may hold a token.
func syntaxError(line int, cause string) error {
	return fault.New(fault.Invalid, codeInvalid, "the recipe cannot be read at line %d", line).WithHint("%s", cause)
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

// A budget counts the values that a parser has made, so that no input, YAML
// aliases included, can make many.
type budget int

func (b *budget) spend(depth int) error {
	if *b++; *b > maxValues || depth > maxDepth {
		return fault.New(fault.Invalid, codeInvalid, "the recipe has over %d values or %d levels", maxValues, maxDepth).
			WithHint("check that this is the recipe file")
	}
	return nil
}
