package prompt_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
)

func TestFormatterCheckNamesTheTemplateAndTheMistake(t *testing.T) {
	tests := []struct {
		change           func(*prompt.Formatter)
		problem, warning string
	}{
		{change: func(f *prompt.Formatter) { f.PromptTemplate = "{{{user_name} {bot_name} {prompt}}}" }},
		{change: func(f *prompt.Formatter) { f.BotTemplate = "{mesage}" }, problem: "bot_template: has the unknown placeholder {mesage}; it may use {message},"},
		{change: func(f *prompt.Formatter) { f.ResponseTemplate = "{message}" }, problem: "response_template: has the unknown placeholder"},
		{change: func(f *prompt.Formatter) { f.ResponseTemplate = "{}" }, problem: "response_template: has the unknown placeholder {}"},
		{change: func(f *prompt.Formatter) { f.UserTemplate = "{message" }, problem: "user_template: has a { that no } closes"},
		{change: func(f *prompt.Formatter) { f.UserTemplate = "{user_name: {message}" }, problem: "user_template: has a { that"},
		{change: func(f *prompt.Formatter) { f.MemoryTemplate = "memory}" }, problem: "memory_template: has a } that no { opens"},
		{change: func(f *prompt.Formatter) { f.BotTemplate = strings.Repeat("{message}", 33) }, problem: "more than 32"},
		{change: func(f *prompt.Formatter) { f.BotTemplate = strings.Repeat("x", 1<<20) }, problem: "the limit is"},
		{change: func(f *prompt.Formatter) { f.MemoryTemplate = "Be brief." }, warning: "memory_template: has no {memory}"},
		{change: func(f *prompt.Formatter) { f.ResponseTemplate = "{bot_name}: " }, warning: "response_template: ends in a space"},
	}
	says := func(got []fault.Problem, want string) bool {
		return len(got) == min(1, len(want)) && strings.Contains(fmt.Sprint(got), want)
	}
	for _, tt := range tests {
		f := tagged
		tt.change(&f)
		if problems, warnings := f.Check(); !says(problems, tt.problem) || !says(warnings, tt.warning) {
			t.Errorf("got %v and warnings %v; want %q and %q", problems, warnings, tt.problem, tt.warning)
		}
	}
}

func TestFitAcceptsExactlyTheFormattersThatPassTheirCheck(t *testing.T) {
	parts := rapid.SliceOf(rapid.SampledFrom([]string{"{", "}", "{message}", "bot_name", "é", "\xff", " "}))
	rapid.Check(t, func(t *rapid.T) {
		f := prompt.Formatter{UserTemplate: strings.Join(parts.Draw(t, "template"), "")}
		problems, _ := f.Check()
		_, err := prompt.Fit(chat("", "", "hi"), f, 1000, byWord)
		if (len(problems) > 0) != (err != nil) {
			t.Fatalf("Check gave %v, and Fit %v", problems, err)
		}
	})
}

func TestConversationCheckStatesItsLimits(t *testing.T) {
	huge := strings.Repeat("x", 300<<10)
	tests := []struct {
		chat prompt.Conversation
		kind fault.Kind
		says string
	}{
		{prompt.Conversation{BotName: " "}, fault.Invalid, "bot_name: is required"},
		{prompt.Conversation{BotName: huge}, fault.TooLarge, "bot_name: has 307200 bytes; the limit is 256"},
		{chat(huge, ""), fault.TooLarge, "memory: has"},
		{chat("", "", "hi", huge), fault.TooLarge, "chat_history[1].message: has"},
		{chat("", "", make([]string, 10_001)...), fault.TooLarge, "has 10001 messages"},
		{chat("", "", slices.Repeat([]string{huge[:200<<10]}, 6)...), fault.TooLarge, "bytes of text"},
	}
	for _, tt := range tests {
		if err := tt.chat.Check(); err == nil || fault.From(err).Kind != tt.kind || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("got %v, want %q", err, tt.says)
		}
	}
	if err := (prompt.Conversation{BotName: "Bot"}).Check(); err != nil {
		t.Errorf("a bot's name alone is refused: %v", err)
	}
}
