package recipe

import (
	"slices"
	"strings"

	"gauntlet/internal/model/prompt"
)

const maxTemplateLength = 8192

// resolveFormatter returns the preset that the recipe names, or a nameless one with
// Chaiverse's defaults, overlaid with the fields given. ok is false when the
// formatter is left to be picked from the model.
func resolveFormatter(top section) (preset prompt.Preset, ok bool) {
	s := top.child("formatter")
	preset, named := namedPreset(s, "formatter")
	if top.has("preset") {
		if s.has("preset") {
			top.refuse("preset", "is also named by formatter; keep one")
		}
		preset, named = namedPreset(top, "preset")
	}
	if leftToTheModel(s, named) {
		return preset, false
	}
	if preset.Name == Native {
		if !leftToTheModel(s, false) {
			top.refuse("formatter", "is native, which takes no templates; remove them, or name a preset")
		}
		return preset, true
	}
	warnOfDefaults(s, named)
	preset.Formatter = overlay(s, preset.Formatter)
	return preset, true
}

// resolveRewardFormatter returns nil when the formatter is left to be picked from the reward model.
func resolveRewardFormatter(top section, rewardModel string) *prompt.Formatter {
	const key = "reward_formatter"
	s := top.child(key)
	preset, named := namedPreset(s, key)
	if leftToTheModel(s, named) {
		return nil
	}
	if preset.Name == Native {
		top.refuse(key, "cannot be native; leave it out, or name a preset")
		return nil
	}
	if rewardModel == Likelihood || strings.HasPrefix(rewardModel, "learned:") {
		top.warn(key, "has no effect: %s reads no prompt of its own", rewardModel)
	} else {
		warnOfDefaults(s, named)
	}
	return new(overlay(s, preset.Formatter))
}

// leftToTheModel reports whether a formatter is absent or only says auto.
func leftToTheModel(s section, named bool) bool {
	return !named && !slices.ContainsFunc(formatterFields, func(key string) bool { return key != "preset" && s.has(key) })
}

// warnOfDefaults warns when a formatter falls back on Chaiverse's templates, which suit few models.
func warnOfDefaults(s section, named bool) {
	if !named && slices.ContainsFunc(formatterFields, func(key string) bool { return isTemplate(key) && !s.has(key) }) {
		section{findings: s.findings}.warn(s.path,
			"names no preset, so the templates that it leaves out are Pygmalion's and not the model's own; set %s.preset, or give all five", s.path)
	}
}

// namedPreset returns the preset that s names, and reports a wrong name against
// field. Without one it returns Chaiverse's defaults, which have no name.
func namedPreset(s section, field string) (preset prompt.Preset, named bool) {
	presets := prompt.Presets()
	preset = presets[0]
	preset.Name = ""
	name := s.line("preset", maxNameLength)
	if name == "" || strings.EqualFold(name, Auto) {
		return preset, false
	}
	if strings.EqualFold(name, Native) {
		return prompt.Preset{Name: Native}, true
	}
	if found, ok := prompt.LookupPreset(name); ok {
		return found, true
	}
	names := []string{Native}
	for _, p := range presets {
		names = append(names, p.Name)
	}
	section{findings: s.findings}.refuse(field, "%s", notOneOf(name, names))
	return preset, true
}

// overlay returns base with the fields that s gives, and checks the result.
func overlay(s section, base prompt.Formatter) prompt.Formatter {
	f := base
	var changed []string
	template := func(key string, into *string) {
		if text, ok := s.text(key, s.fields.get(key), maxTemplateLength); ok && text != *into {
			s.warnOfEscape(key, text)
			*into, changed = text, append(changed, key)
		}
	}
	template("memory_template", &f.MemoryTemplate)
	template("prompt_template", &f.PromptTemplate)
	template("bot_template", &f.BotTemplate)
	template("user_template", &f.UserTemplate)
	template("response_template", &f.ResponseTemplate)
	f.TruncateByMessage = s.truth("truncate_by_message", base.TruncateByMessage)

	problems, warnings := f.Check()
	for _, p := range problems {
		s.refuse(p.Field, "%s", p.Message)
	}
	for _, w := range warnings {
		if slices.Contains(changed, w.Field) { // what a preset leaves out, it means to
			s.warn(w.Field, "%s", w.Message)
		}
	}
	return f
}

func isTemplate(key string) bool { return strings.HasSuffix(key, "_template") }
