package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/tidwall/gjson"
)

// The files that hold nothing but a chat template.
const (
	TemplateFile = "chat_template.jinja"
	// NamedTemplates is a folder, with a .jinja file for each name.
	NamedTemplates = "additional_chat_templates"
	// ProcessorTemplateFile is where older models with a vision tower keep theirs.
	ProcessorTemplateFile = "chat_template.json"
)

// Templates are a model's own chat templates, in Jinja. Either may be empty.
type Templates struct {
	Default string
	// ToolUse takes the place of Default in a request with tools.
	ToolUse string
}

// ReadTemplates looks where transformers does: in the .jinja files, then in the tokenizer's settings, then in the processor's.
func ReadTemplates(files SettingsReader) (Templates, error) {
	var own Templates
	for _, file := range []struct {
		name string
		into *string
	}{{TemplateFile, &own.Default}, {NamedTemplates + "/default.jinja", &own.Default}, {NamedTemplates + "/tool_use.jinja", &own.ToolUse}} {
		content, err := files.ReadFile(file.name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return own, err
		}
		*file.into = cmp.Or(string(content), *file.into)
	}
	for _, name := range []string{"tokenizer_config.json", ProcessorTemplateFile, "processor_config.json"} {
		if own.Default != "" {
			break
		}
		var settings struct {
			Templates Templates `json:"chat_template"`
		}
		if err := readEach(files, settingsFile{name, &settings}); err != nil {
			return own, err
		}
		own.Default, own.ToolUse = settings.Templates.Default, cmp.Or(own.ToolUse, settings.Templates.ToolUse)
	}
	return own, nil
}

// UnmarshalJSON reads one template, a list of named ones, or an object of them by name.
func (t *Templates) UnmarshalJSON(data []byte) error {
	byName := map[string]string{}
	switch data[0] {
	case '{':
		if err := json.Unmarshal(data, &byName); err != nil {
			return err
		}
	case '[':
		var list []struct{ Name, Template string }
		if err := json.Unmarshal(data, &list); err != nil {
			return err
		}
		for _, named := range list {
			byName[named.Name] = named.Template
		}
	default:
		return json.Unmarshal(data, &t.Default)
	}
	t.Default, t.ToolUse = byName["default"], byName["tool_use"]
	return nil
}

// MarkerBeyond returns a token that begins or ends a text, or that a template writes, whose id is rows or more; or "".
// It reads only the start of tokenizer.json, where the added tokens are, and leaves a damaged one for others to refuse.
func (s TokenizerSettings) MarkerBeyond(rows int64, tokenizerJSON *io.SectionReader) (string, error) {
	start := make([]byte, min(tokenizerJSON.Size(), maxJSONValue))
	if err := readAt(tokenizerJSON, start, 0); err != nil {
		return "", err
	}
	for _, added := range gjson.GetBytes(start, "added_tokens").Array() {
		token := added.Get("content").Str
		written := strings.Contains(s.Templates.Default, token) || strings.Contains(s.Templates.ToolUse, token)
		if added.Get("id").Int() >= rows && token != "" && (written || token == s.bos || token == s.eos) {
			return token, nil
		}
	}
	return "", nil
}
