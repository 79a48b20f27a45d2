package prompt_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/testenv"
)

func TestPresetsRenderAsRecorded(t *testing.T) {
	c := chat("{{char}} keeps a lighthouse.", "A storm is coming.", "Is the lamp lit?", "Since dusk.", "May I stay?")
	for _, p := range prompt.Presets() {
		got := fmt.Sprintf("stop words: %q\ntruncate by message: %v\n---\n%s",
			p.StopWords, p.Formatter.TruncateByMessage, mustFit(t, c, p.Formatter, 1000, byWord).Segments)
		testenv.Golden(t, filepath.Join("testdata", strings.ToLower(p.Name)+".golden"), got)
	}
}

func TestPresetsAreFoundHoweverTheyAreSpelt(t *testing.T) {
	for name, want := range map[string]string{
		"chatml": "ChatML", "ChatMLFormatter": "ChatML", "PYGMALION": "Pygmalion", "Llama 3": "Llama3",
		"xl_reward_formatter": "XLReward", "": "", "Formatter": "", "alpaca": "",
	} {
		if p, ok := prompt.LookupPreset(name); p.Name != want || ok != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", name, p.Name, ok, want)
		}
	}
}

func TestAChatTemplatePicksAPresetThatKeepsThePersona(t *testing.T) {
	const opening = "{% if add_generation_prompt %}<|im_start|>assistant\n"
	for template, want := range map[string]string{
		"":                                    "Pygmalion",
		"{{ m.role }}: {{ m.content }}":       "Pygmalion",
		opening:                               "ChatML",
		"{{ m.split('<think>') }}" + opening:  "ChatML",
		opening + "<think>\n":                 "ChatMLNoThink",
		opening + "{% if enable_thinking %}":  "ChatMLNoThink",
		"<|start_header_id|>{{ m.role }}":     "Llama3",
		"{{ '[INST] ' + m.content }}":         "Mistral",
		"{{ '<start_of_turn>' + m.role }}":    "Gemma",
		"{{ '<|turn>' + m.role }}":            "Gemma4",
		"### Instruction:\n{{ m.content }}\n": "Vicuna",
	} {
		p, why := prompt.PresetFor(template)
		if p.Name != want || why == "" {
			t.Errorf("%q gives %s because %q; want %s", template, p.Name, why, want)
		}
		if problems, warnings := p.Formatter.Check(); len(problems)+len(warnings) > 0 {
			t.Errorf("%s: %v %v", p.Name, problems, warnings)
		}
	}
}
