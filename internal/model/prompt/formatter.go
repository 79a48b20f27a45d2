package prompt

import (
	"fmt"
	"strings"

	"gauntlet/internal/platform/fault"
)

// Formatter says how a conversation is laid out: the memory, the prompt, each
// message and then the response template, with nothing between them.
type Formatter struct {
	MemoryTemplate   string `json:"memory_template"`
	PromptTemplate   string `json:"prompt_template"`
	BotTemplate      string `json:"bot_template"`
	UserTemplate     string `json:"user_template"`
	ResponseTemplate string `json:"response_template"`
	// TruncateByMessage drops old messages whole. Otherwise the oldest one kept may lose its start.
	TruncateByMessage bool `json:"truncate_by_message"`
}

// Check lists what makes f unusable, and what is allowed but seldom meant.
func (f Formatter) Check() (problems, warnings []fault.Problem) {
	_, problems, warnings = f.parse()
	return problems, warnings
}

// templates is a parsed Formatter.
type templates struct {
	memory, prompt, bot, user, response template
}

func (f Formatter) parse() (t templates, problems, warnings []fault.Problem) {
	read := func(field, source string, text placeholder, what string) template {
		parsed, mistakes := parseTemplate(source, text)
		for _, mistake := range mistakes {
			problems = append(problems, fault.Problem{Field: field, Message: mistake})
		}
		if len(mistakes) == 0 && text != "" && !parsed.showsText() {
			warnings = append(warnings, fault.Problem{
				Field: field, Message: fmt.Sprintf("has no {%s}, so the model never sees %s", text, what),
			})
		}
		return parsed
	}
	t = templates{
		memory:   read("memory_template", f.MemoryTemplate, "memory", "the persona"),
		prompt:   read("prompt_template", f.PromptTemplate, "prompt", "the character's prompt"),
		bot:      read("bot_template", f.BotTemplate, "message", "its own messages"),
		user:     read("user_template", f.UserTemplate, "message", "the user's messages"),
		response: read("response_template", f.ResponseTemplate, "", ""),
	}
	if strings.HasSuffix(f.ResponseTemplate, " ") {
		warnings = append(warnings, fault.Problem{
			Field:   "response_template",
			Message: "ends in a space, which most tokenizers join to the next word; replies are better without it",
		})
	}
	return t, problems, warnings
}
