package recipe

import (
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/platform/fault"
)

// A tavernSampler is one key of a SillyTavern preset.
type tavernSampler struct {
	name  string  // in generation_params, or after "extra." in llama.cpp's request; empty if no engine here has it
	off   float64 // the value at which it does nothing
	needs string  // the key without which it does nothing
}

// tavernSamplers has the keys of text completion, KoboldAI and chat completion presets.
var tavernSamplers = map[string]tavernSampler{
	"temp": {name: "temperature", off: 1}, "temperature": {name: "temperature", off: 1},
	"top_p": {name: "top_p", off: 1}, "top_k": {name: "top_k"}, "min_p": {name: "min_p"},
	"rep_pen": {name: "repetition_penalty", off: 1}, "repetition_penalty": {name: "repetition_penalty", off: 1},
	"freq_pen": {name: "frequency_penalty"}, "frequency_penalty": {name: "frequency_penalty"},
	"presence_pen": {name: "presence_penalty"}, "presence_penalty": {name: "presence_penalty"},
	"genamt": {name: "max_output_tokens"}, "openai_max_tokens": {name: "max_output_tokens"}, "seed": {name: "seed", off: -1},

	"dry_multiplier": {name: "dry_multiplier"}, "dry_base": {name: "dry_base", needs: "dry_multiplier"},
	"dry_allowed_length":    {name: "dry_allowed_length", off: -1, needs: "dry_multiplier"},
	"dry_penalty_last_n":    {name: "dry_penalty_last_n", needs: "dry_multiplier"},
	"dry_sequence_breakers": {name: "dry_sequence_breakers", needs: "dry_multiplier"},
	"xtc_probability":       {name: "xtc_probability"}, "xtc_threshold": {name: "xtc_threshold", off: -1, needs: "xtc_probability"},

	"rep_pen_range": {name: "extra.repeat_last_n", needs: "rep_pen"}, "nsigma": {name: "extra.top_n_sigma"},
	"typical_p": {name: "extra.typical_p", off: 1}, "typical": {name: "extra.typical_p", off: 1},
	"mirostat_mode": {name: "extra.mirostat"}, "mirostat": {name: "extra.mirostat"},
	"mirostat_tau": {name: "extra.mirostat_tau", needs: "mirostat_mode"}, "mirostat_eta": {name: "extra.mirostat_eta", needs: "mirostat_mode"},
	"min_keep": {name: "extra.min_keep"},

	"tfs": {off: 1}, "encoder_rep_pen": {off: 1}, "guidance_scale": {off: 1}, "num_beams": {off: 1}, "n": {off: 1}, "adaptive_target": {off: -0.01},
	"length_penalty": {off: 1, needs: "num_beams"}, "smoothing_curve": {off: 1, needs: "smoothing_factor"}, "adaptive_decay": {needs: "adaptive_target"},
	"min_temp": {needs: "dynatemp"}, "max_temp": {needs: "dynatemp"}, "dynatemp_exponent": {needs: "dynatemp"}, "negative_prompt": {needs: "guidance_scale"},
	"dynatemp": {}, "ban_eos_token": {}, "ignore_eos_token": {}, "banned_tokens": {}, "grammar_string": {}, "grammar": {}, "json_schema": {}, "logit_bias": {},
}

// tavernOwn are the numbers that set SillyTavern's own context and display, or tune what only its other back ends have.
var tavernOwn = []string{"max_length", "openai_max_context", "rep_pen_size", "rep_pen_slope", "max_tokens_second", "names_behavior", "tool_call_recurse_limit"}

// isNumericExtra reports whether a key of extra is one of the samplers that a preset can set, all of which are numbers.
func isNumericExtra(key string) bool {
	for _, s := range tavernSamplers {
		if s.name == extraKey+"."+key {
			return true
		}
	}
	return false
}

// isTavernPreset reports whether v has keys that only SillyTavern writes.
func isTavernPreset(v value) bool {
	has := func(key string) bool {
		return slices.ContainsFunc(v.members, func(m member) bool { return m.key == key })
	}
	return has("openai_max_tokens") || has("temp") && slices.ContainsFunc([]string{"rep_pen", "sampler_order", "sampler_priority", "temperature_last", "genamt"}, has)
}

// readTavernPreset returns a draft with the preset's samplers, and any model that was written beside them.
// It refuses a sampler that is on and that no engine here has, and every unknown number but 0.
func readTavernPreset(preset value) (*Draft, error) {
	on := func(key string) bool { return tavernSamplers[key].isOn(preset.get(key)) }
	d, extra := NewDraft(), value{shape: object}
	var problems []fault.Problem
	for _, m := range preset.members {
		s, known := tavernSamplers[m.key]
		_, notNumber := strconv.ParseFloat(m.text, 64)
		name, isExtra := strings.CutPrefix(s.name, "extra.")
		switch {
		case slices.Contains(topFields, m.key) && m.key != "preset":
			d.root.add(m.key, m.value)
		case slices.Contains(tavernOwn, m.key), !known && notNumber != nil, s.needs != "" && !on(s.needs):
		case !on(m.key) && !slices.Contains([]string{"temperature", "top_p", "top_k", "min_p", "repetition_penalty"}, name): // these replace the model's own
		case name == "":
			problems = append(problems, fault.Problem{Field: clip(m.key), Message: "is on, and Gauntlet cannot apply it; turn it off in the preset, or remove it"})
		case isExtra:
			extra.put(name, value{shape: bare, text: strings.TrimSpace(m.text)})
		default:
			d.put("generation_params", name, tavernValue(m))
		}
	}
	if len(problems) > 0 {
		return nil, fault.New(fault.Invalid, codeInvalid, "the SillyTavern preset cannot be imported").WithProblems(problems...)
	}
	if preset.get("do_sample").text == "false" {
		d.put("generation_params", "temperature", value{shape: bare, text: "0"})
	}
	// Gauntlet applies the temperature first, which differs only if there is a filter to come after.
	if on("temperature_last") && on("temp") && slices.ContainsFunc([]string{"top_p", "min_p", "typical_p", "xtc_probability"}, on) {
		order, _ := parseYAML("[penalties, dry, top_n_sigma, top_k, typ_p, top_p, min_p, xtc, temperature]") // it is valid
		extra.put("samplers", order)
	}
	if len(extra.members) > 0 {
		d.put("generation_params", extraKey, extra)
	}
	return d, nil
}

func (s tavernSampler) isOn(v value) bool {
	if n, err := strconv.ParseFloat(strings.TrimSpace(v.text), 64); err == nil {
		return n != s.off && (n >= 0 || s.off >= 0)
	}
	return len(v.items)+len(v.members) > 0 || !slices.Contains([]string{"", "false", "[]", "{}"}, strings.TrimSpace(v.text))
}

// tavernValue reads DRY's sequence breakers, which a preset keeps as JSON inside a string.
func tavernValue(m member) value {
	if m.key == "dry_sequence_breakers" && m.shape == quoted {
		if words, err := parseJSON("[" + strings.Trim(strings.TrimSpace(m.text), "[]") + "]"); err == nil {
			return words
		}
	}
	return m.value
}
