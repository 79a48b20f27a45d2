package recipe

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
)

// Draft is a recipe as it was written: unchecked, and without defaults.
type Draft struct {
	root     value
	warnings []fault.Problem // from reading
}

// NewDraft returns an empty draft, to be filled by [Draft.Set].
func NewDraft() *Draft {
	return &Draft{root: value{shape: object}}
}

// NamesFormatter reports whether the draft says anything of its formatter.
func (d *Draft) NamesFormatter() bool { return d.hasAny("formatter", "preset") }

// NamesModel reports whether the draft says what is to answer.
func (d *Draft) NamesModel() bool { return d.hasAny("model_repo", "endpoint", "submissions") }

func (d *Draft) hasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return d.root.get(key).shape != null })
}

// TakeToken removes the hub token that came beside the recipe, and returns it.
func (d *Draft) TakeToken() (token string) {
	d.root, token = d.root.withoutTokens()
	return token
}

// JSON returns the draft in a canonical form that [Read] takes, without any token.
// Faulty fields stay, so that whoever resolves it finds the same problems.
func (d *Draft) JSON() []byte {
	var w bytes.Buffer
	root, _ := d.root.withoutTokens()
	root.writeJSON(&w)
	return w.Bytes()
}

// Request returns [Draft.JSON] with a Hub token beside the fields, for a server, and that token: the given one, or else the draft's own.
func (d *Draft) Request(given string) (body []byte, token string) {
	root, own := d.root.withoutTokens()
	if token = cmp.Or(given, own); token != "" {
		root.add("hf_token", value{shape: quoted, text: token})
	}
	var w bytes.Buffer
	root.writeJSON(&w)
	return w.Bytes(), token
}

// Set applies each KEY=VALUE. KEY is a dotted path, or the bare name of a generation
// parameter or formatter field. Lists and objects are JSON or YAML. In templates and
// stop words \n is a newline. An empty VALUE empties a template and unsets the rest.
func (d *Draft) Set(assignments ...string) error {
	for _, assignment := range assignments {
		if err := d.set(assignment); err != nil {
			return err
		}
	}
	return nil
}

func (d *Draft) set(assignment string) error {
	path, text, ok := strings.Cut(assignment, "=")
	if !ok || !plaintext.Valid(assignment) {
		return fault.New(fault.Invalid, codeInvalid, "an assignment is not KEY=VALUE in UTF-8").
			WithHint("write it as in best_of=2")
	}
	f, err := fieldAt(path)
	if err != nil {
		return err
	}
	v, err := assignedValue(f.key, text)
	if err == nil {
		d.assign(f, v)
	}
	return err
}

// A field is a place in a recipe. At the top, section is empty.
type field struct{ section, key string }

// covers reports whether setting f replaces other.
func (f field) covers(other field) bool {
	return f == other || f.section == "" && f.key == other.section
}

func (d *Draft) assign(f field, v value) {
	if f == (field{key: "formatter"}) {
		d.root.put("preset", value{})
	}
	d.put(f.section, f.key, v)
}

// put sets one field, and keeps what a shorthand said about the rest of its section.
func (d *Draft) put(section, key string, v value) {
	if section != "" {
		parent := longhand(section, d.root.get(section))
		if parent.shape == null && v.shape == null {
			return
		}
		parent.shape = object
		parent.put(key, v)
		key, v = section, parent
	}
	d.root.put(key, v)
}

// longhand spells out `formatter: NAME`, `endpoint: NAME` and `endpoint: URL` as objects.
func longhand(section string, v value) value {
	if v.shape != quoted && v.shape != bare || section == "generation_params" {
		return v
	}
	key := "preset"
	if section == "endpoint" {
		key = "name"
		if strings.Contains(v.text, ":") {
			key = "url"
		}
	}
	return value{shape: object, members: []member{{key, v}}}
}

// fieldAt finds the field that an assignment's key names.
func fieldAt(path string) (f field, err error) {
	before, after, isDotted := strings.Cut(path, ".")
	f.key = properKey(before)
	switch _, isSection := sectionFields[f.key]; {
	case !isDotted:
		f.section, _ = homeOf(f.key)
	case isSection:
		f = field{f.key, properKey(after)}
	default:
		f.key = path
	}
	if !slices.Contains(sectionFields[f.section], f.key) {
		return field{}, cannotSet(clip(path), "it "+unknownField(f.section, f.key))
	}
	if f == (field{key: "preset"}) { // two ways to say one thing
		f.key = "formatter"
	}
	return f, nil
}

var escapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t")

// assignedValue reads text as its field's type calls for.
func assignedValue(key, text string) (value, error) {
	_, isSection := sectionFields[key]
	trimmed := strings.TrimSpace(text)
	switch {
	case isTemplate(key):
		return value{shape: quoted, text: escapes.Replace(text)}, nil
	case text == "":
		return value{}, nil
	case (key == "submissions" || key == "weights") && !strings.HasPrefix(trimmed, "["):
		return assignedValue(key, "["+text+"]")
	case (isSection || key == extraKey) && strings.HasPrefix(trimmed, "{"), slices.Contains(listFields, key) && strings.HasPrefix(trimmed, "["):
		v, err := parse(text)
		if err != nil {
			return v, cannotSet(key, fault.From(err).Hint)
		}
		return v, nil
	case slices.Contains(listFields, key) && strings.Contains(text, ","):
		return value{}, cannotSet(key, `write several words as a list, as in ["\n", "You:"]`)
	case slices.Contains(listFields, key):
		return value{shape: list, items: []value{{shape: quoted, text: escapes.Replace(text)}}}, nil
	case key == "truncate_by_message", slices.Contains(generationFields, key):
		return value{shape: bare, text: trimmed}, nil
	default:
		return value{shape: quoted, text: text}, nil
	}
}

func cannotSet(key, hint string) error {
	return fault.New(fault.Invalid, codeInvalid, "%q cannot be set", key).WithHint("%s", hint)
}
