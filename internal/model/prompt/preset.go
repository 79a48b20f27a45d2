package prompt

import (
	"slices"
	"strings"
)

// Preset is a named formatter, with the stop words that end a turn in its format.
type Preset struct {
	Name      string
	Formatter Formatter
	StopWords []string
}

// Presets returns every preset, the default first.
func Presets() []Preset {
	return []Preset{
		pygmalion(), vicuna(), chatML(), chatMLNoThink(), llama3(), mistral(), gemma(), gemma4(),
		xlReward(), moderator(),
		{Name: "Empty", StopWords: []string{"\n"}},
	}
}

var nameSeparators = strings.NewReplacer(" ", "", "-", "", "_", "")

// LookupPreset finds a preset by name. Letter case, separators and Chaiverse's
// "Formatter" suffix do not matter.
func LookupPreset(name string) (Preset, bool) {
	name = strings.TrimSuffix(strings.ToLower(nameSeparators.Replace(name)), "formatter")
	presets := Presets()
	i := slices.IndexFunc(presets, func(p Preset) bool { return strings.EqualFold(p.Name, name) })
	if i < 0 {
		return Preset{}, false
	}
	return presets[i], true
}

// PresetFor picks the preset that fits a model's Jinja chat template, which it
// searches for markers and never runs. The reason is a clause fit for a log line.
func PresetFor(chatTemplate string) (p Preset, why string) {
	has := func(marker string) bool { return strings.Contains(chatTemplate, marker) }
	const uses = "the model's chat template uses "
	switch {
	case strings.TrimSpace(chatTemplate) == "":
		return pygmalion(), "the model has no chat template"
	case has("<|im_start|>") && thinks(chatTemplate):
		return chatMLNoThink(), uses + "<|im_start|> and thinking, which this preset turns off"
	case has("<|im_start|>"):
		return chatML(), uses + "<|im_start|>"
	case has("<|start_header_id|>"):
		return llama3(), uses + "<|start_header_id|>"
	case has("<start_of_turn>"):
		return gemma(), uses + "<start_of_turn>"
	case has("<|turn>"):
		return gemma4(), uses + "<|turn>"
	case has("[INST]"):
		return mistral(), uses + "[INST]"
	case has("### Instruction"):
		return vicuna(), uses + "### Instruction"
	default:
		return pygmalion(), "the model's chat template matches no preset"
	}
}

// thinks reports whether a reply may open with a thinking block. Some models that
// never think still mention <think>, but only to strip it from earlier turns.
func thinks(chatTemplate string) bool {
	generationPrompt := chatTemplate[max(0, strings.LastIndex(chatTemplate, "add_generation_prompt")):]
	return strings.Contains(chatTemplate, "enable_thinking") || strings.Contains(generationPrompt, "<think>")
}

// transcript is the base of the presets that write one "Name: message" line a turn.
func transcript(name, memory, prompt, response string) Preset {
	return Preset{Name: name, StopWords: []string{"\n"}, Formatter: Formatter{
		MemoryTemplate:   memory,
		PromptTemplate:   prompt,
		BotTemplate:      "{bot_name}: {message}\n",
		UserTemplate:     "{user_name}: {message}\n",
		ResponseTemplate: response,
	}}
}

func pygmalion() Preset {
	return transcript("Pygmalion", "{bot_name}'s Persona: {memory}\n####\n", "{prompt}\n<START>\n", "{bot_name}:")
}

func vicuna() Preset {
	return transcript("Vicuna", "### Instruction:\n{memory}\n", "### Input:\n{prompt}\n", "### Response:\n{bot_name}:")
}

func moderator() Preset { return transcript("Moderator", "{memory}\n", "{prompt}\n", "") }

func xlReward() Preset {
	p := transcript("XLReward", "", "", "")
	p.Formatter.TruncateByMessage = true
	return p
}

func chatML() Preset {
	return Preset{Name: "ChatML", StopWords: []string{"<|im_end|>", "<|im_start|>"}, Formatter: Formatter{
		MemoryTemplate:   "<|im_start|>system\n{memory}<|im_end|>\n",
		PromptTemplate:   "<|im_start|>user\n{prompt}<|im_end|>\n",
		BotTemplate:      "<|im_start|>assistant\n{bot_name}: {message}<|im_end|>\n",
		UserTemplate:     "<|im_start|>user\n{user_name}: {message}<|im_end|>\n",
		ResponseTemplate: "<|im_start|>assistant\n{bot_name}:",
	}}
}

// chatMLNoThink opens the reply with a thinking block that is already closed.
func chatMLNoThink() Preset {
	p := chatML()
	p.Name = "ChatMLNoThink"
	p.StopWords = append(p.StopWords, "<think>", "</think>")
	p.Formatter.ResponseTemplate = "<|im_start|>assistant\n<think>\n\n</think>\n\n{bot_name}:"
	p.Formatter.TruncateByMessage = true
	return p
}

func llama3() Preset {
	header := func(role string) string { return "<|start_header_id|>" + role + "<|end_header_id|>\n\n" }
	return Preset{Name: "Llama3", StopWords: []string{"<|eot_id|>", "<|start_header_id|>"}, Formatter: Formatter{
		MemoryTemplate:    "<|begin_of_text|>" + header("system") + "{bot_name}'s persona: {memory}\n\n",
		PromptTemplate:    "{prompt}<|eot_id|>",
		BotTemplate:       header("assistant") + "{bot_name}: {message}<|eot_id|>",
		UserTemplate:      header("user") + "{user_name}: {message}<|eot_id|>",
		ResponseTemplate:  header("assistant") + "{bot_name}:",
		TruncateByMessage: true,
	}}
}

func mistral() Preset {
	return Preset{Name: "Mistral", StopWords: []string{"</s>", "[INST]"}, Formatter: Formatter{
		MemoryTemplate:    "<s>[INST] {bot_name}'s persona: {memory}\n\n",
		PromptTemplate:    "{prompt}[/INST]",
		BotTemplate:       " {bot_name}: {message}</s>",
		UserTemplate:      "[INST] {user_name}: {message}[/INST]",
		ResponseTemplate:  " {bot_name}:",
		TruncateByMessage: true,
	}}
}

func gemma() Preset {
	return Preset{Name: "Gemma", StopWords: []string{"<end_of_turn>", "<start_of_turn>"}, Formatter: Formatter{
		MemoryTemplate:    "<bos><start_of_turn>user\n{bot_name}'s persona: {memory}\n\n",
		PromptTemplate:    "{prompt}<end_of_turn>\n",
		BotTemplate:       "<start_of_turn>model\n{bot_name}: {message}<end_of_turn>\n",
		UserTemplate:      "<start_of_turn>user\n{user_name}: {message}<end_of_turn>\n",
		ResponseTemplate:  "<start_of_turn>model\n{bot_name}:",
		TruncateByMessage: true,
	}}
}

// gemma4 opens the reply with a thought channel that is already closed.
func gemma4() Preset {
	return Preset{Name: "Gemma4", StopWords: []string{"<turn|>", "<|turn>", "<|channel>"}, Formatter: Formatter{
		MemoryTemplate:    "<bos><|turn>system\n{bot_name}'s persona: {memory}\n\n",
		PromptTemplate:    "{prompt}<turn|>\n",
		BotTemplate:       "<|turn>model\n{bot_name}: {message}<turn|>\n",
		UserTemplate:      "<|turn>user\n{user_name}: {message}<turn|>\n",
		ResponseTemplate:  "<|turn>model\n<|channel>thought\n<channel|>{bot_name}:",
		TruncateByMessage: true,
	}}
}
