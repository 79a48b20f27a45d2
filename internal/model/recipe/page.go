package recipe

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/platform/fault"
)

// A Chaiverse model page is lines of `key: value`, of which a few are the recipe and
// the rest are derived, then a "Resubmit model" button, then the log.
var (
	pageMarker = regexp.MustCompile(`(?im)^[ \t]*(?:(?:submission_id|developer_uid)[ \t]*:|resubmit model[ \t]*$)`)
	pythonDict = regexp.MustCompile(`(?im)^(?:generation_params|formatter)[ \t]*:[ \t]*\{[ \t]*'.*\\`)
	nestedLine = regexp.MustCompile(`(?im)^[ \t]*(?:generation_params|(?:reward_)?formatter|endpoint)[ \t]*:[ \t]*(?:#.*)?$`)
	sweepLine  = regexp.MustCompile(`(?im)^[ \t]*sweep[ \t]*:`)
	pageField  = regexp.MustCompile(`^(\w[\w -]*?)[ \t]*:`)
	idVersion  = regexp.MustCompile(`_v(\d+)$`)
)

// pageCopies are the generation parameters that a page repeats among its derived fields.
var pageCopies = []string{"best_of", "max_input_tokens", "max_output_tokens"}

// isPage also holds for a few lines out of a page, when YAML would misread their escapes.
func isPage(text string) bool {
	return !nestedLine.MatchString(text) && !sweepLine.MatchString(text) && (pageMarker.MatchString(text) || pythonDict.MatchString(text))
}

func readPage(text string) (*Draft, error) {
	d := NewDraft()
	var copies value
	p := &pythonParser{text: text, rest: text}
	for p.skipSpace(); p.rest != ""; p.skipSpace() {
		line, rest, _ := strings.Cut(p.rest, "\n")
		if strings.EqualFold(strings.TrimSpace(line), "Resubmit model") {
			break
		}
		field := pageField.FindStringSubmatch(line)
		if field == nil || !mayBeRecipeField(field[1]) {
			p.rest = rest
			continue
		}
		p.rest = p.rest[len(field[0]):]
		v, err := p.pageValue()
		if err != nil {
			return nil, err
		}
		if key := properKey(field[1]); slices.Contains(pageCopies, key) {
			copies.add(key, v)
		} else {
			d.root.add(key, v)
		}
	}
	d.reconcile(copies)
	d.dropGeneratedName()
	d.KeepChaiverseDefaults()
	return d, nil
}

// mayBeRecipeField lets misplaced and misspelt fields through, so that they are reported.
func mayBeRecipeField(key string) bool {
	_, known := homeOf(properKey(key))
	near, ok := nearest(key, topFields)
	return known || ok && near != "model_name" && near != "submissions" // which model_size and submission_id resemble
}

// pageValue reads a Python literal, which may span lines, or else the rest of the line.
func (p *pythonParser) pageValue() (value, error) {
	line, rest, _ := strings.Cut(p.rest, "\n")
	line = strings.TrimSpace(line)
	if strings.IndexAny(line, `{['"`) == 0 {
		return p.value(1)
	}
	p.rest = rest
	if line == "" || line == "None" {
		return value{}, p.budget.spend(1)
	}
	return value{shape: quoted, text: line}, p.budget.spend(1)
}

// reconcile lets a derived copy stand in for a missing parameter, and warns when
// the two differ, as they do when someone has edited the wrong one.
func (d *Draft) reconcile(copies value) {
	for _, c := range copies.members {
		params := d.root.get("generation_params")
		switch given := params.get(c.key); {
		case params.shape == null, params.shape == object && given.shape == null:
			d.put("generation_params", c.key, c.value)
		case given.shape != null && given.text != c.text:
			d.warnings = append(d.warnings, fault.Problem{Field: c.key, Message: fmt.Sprintf(
				"is %s at the head of the page, but generation_params says %s, and that is what counts", clip(c.text), clip(given.text))})
		}
	}
}

// dropGeneratedName forgets a model_name that is only the id of a submission to
// another arena: here it would pass for the id of a different submission.
func (d *Draft) dropGeneratedName() {
	name := d.root.get("model_name").text
	if match := idVersion.FindStringSubmatch(name); match != nil {
		if version, err := strconv.Atoi(match[1]); err == nil && name == SubmissionID(d.root.get("model_repo").text, version) {
			d.root.put("model_name", value{})
		}
	}
}
