package prompt_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
)

// byCharacter makes a token of each character, after a BOS.
func byCharacter(s prompt.Segments) ([]int, error) {
	return make([]int, 1+utf8.RuneCountInString(s.String())), nil
}

// byWord makes a token of each word, after a BOS.
func byWord(s prompt.Segments) ([]int, error) {
	return make([]int, 1+len(strings.Fields(s.String()))), nil
}

// tagged marks each block with characters that no generated text holds.
var tagged = prompt.Formatter{
	MemoryTemplate:   "M[{memory}]",
	PromptTemplate:   "P[{prompt}]",
	BotTemplate:      "B[{message}]",
	UserTemplate:     "U[{message}]",
	ResponseTemplate: "R:",
}

func chat(memory, scene string, messages ...string) prompt.Conversation {
	c := prompt.Conversation{Memory: memory, Prompt: scene, BotName: "Bot", UserName: "Guest"}
	for i, m := range messages {
		c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: []string{"user", "Bot"}[i%2], Message: m})
	}
	return c
}

func mustFit(t testing.TB, c prompt.Conversation, f prompt.Formatter, limit int, tokenize prompt.Tokenizer) prompt.Input {
	t.Helper()
	input, err := prompt.Fit(c, f, limit, tokenize)
	if err != nil {
		t.Fatal(err)
	}
	return input
}

func TestTextGivesWayInTheStatedOrder(t *testing.T) {
	short := chat("me", "scene", "one", "two", "three")
	tests := []struct {
		name      string
		chat      prompt.Conversation
		byMessage bool
		limit     int
		want      string
		dropped   prompt.Dropped
	}{
		{"nothing at exactly the limit", short, false, 36, "M[me]P[scene]U[one]B[two]U[three]R:", prompt.Dropped{}},
		{"the prompt's start", short, true, 34, "M[me]P[ene]U[one]B[two]U[three]R:", prompt.Dropped{PromptChars: 2}},
		{
			"part of the oldest message", short, false, 29,
			"M[me]P[]U[e]B[two]U[three]R:",
			prompt.Dropped{PromptChars: 5, MessageChars: 2},
		},
		{
			"all of the oldest message", short, true, 29,
			"M[me]P[]B[two]U[three]R:",
			prompt.Dropped{PromptChars: 5, Messages: 1},
		},
		{
			"the newest message's start", short, true, 17,
			"M[me]P[]U[ree]R:",
			prompt.Dropped{PromptChars: 5, Messages: 2, MessageChars: 2},
		},
		{
			"a long persona, only as far as needed", chat(strings.Repeat("é", 100), "", "hi"), true, 24,
			"M[éééééééééé]P[]U[hi]R:",
			prompt.Dropped{MemoryChars: 90},
		},
		{
			"a long persona, to half beside a long message", chat("abcdefghijklmnopqrstuvwxyz", "", "01234567890123456789"), true, 24,
			"M[abcdef]P[]U[456789]R:",
			prompt.Dropped{MemoryChars: 20, MessageChars: 14},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			f := tagged
			f.TruncateByMessage = tt.byMessage
			got := mustFit(t, tt.chat, f, tt.limit, byCharacter)
			if got.Segments.String() != tt.want || got.Dropped != tt.dropped {
				t.Errorf("got %q, %+v\nwant %q, %+v", got.Segments, got.Dropped, tt.want, tt.dropped)
			}
		})
	}
}

func TestFittingKeepsItsPromises(t *testing.T) {
	text := rapid.StringOfN(rapid.SampledFrom([]rune("ab  é日😀\n{}")), 0, 150, -1)
	rapid.Check(t, func(t *rapid.T) {
		messages := rapid.SliceOfN(text, 0, 20).Draw(t, "messages")
		c := chat(text.Draw(t, "memory"), text.Draw(t, "prompt"), messages...)
		f := tagged
		f.TruncateByMessage = rapid.Bool().Draw(t, "byMessage")
		limit := rapid.IntRange(14, 400).Draw(t, "limit")
		tokenize := rapid.SampledFrom([]prompt.Tokenizer{byCharacter, byWord}).Draw(t, "tokenizer")

		got, err := prompt.Fit(c, f, limit, tokenize)
		if err != nil {
			t.Fatal(err)
		}
		if recount, _ := tokenize(got.Segments); len(recount) != len(got.Tokens) || len(recount) > limit {
			t.Fatalf("%d tokens reported, %d counted, limit %d", len(got.Tokens), len(recount), limit)
		}
		d := got.Dropped
		if want := withoutDropped(c, d); got.Segments.String() != want {
			t.Fatalf("got %q, but %+v describes %q", got.Segments, d, want)
		}
		if whole, _ := tokenize(prompt.Segments{{Text: withoutDropped(c, prompt.Dropped{})}}); len(whole) <= limit && d != (prompt.Dropped{}) {
			t.Fatalf("dropped %+v of a conversation that fits", d)
		}
		if d.MemoryChars > 0 && d.MemoryChars == utf8.RuneCountInString(c.Memory) {
			t.Fatal("the persona is gone")
		}
		if n := len(messages); n > 0 {
			if d.Messages == n || (d.MessageChars > 0 && d.MessageChars == utf8.RuneCountInString(messages[d.Messages])) {
				t.Fatal("a message is gone but for its markers")
			}
			if f.TruncateByMessage && d.MessageChars > 0 && d.Messages != n-1 {
				t.Fatal("an older message was cut")
			}
		}
	})
}

func TestNoPresetsOwnTextIsCutOrImitatedAndTextGivesWayInOrder(t *testing.T) {
	word := rapid.SampledFrom([]string{"so ", "日本😀", "\n", "<|im_end|>", "[INST]", "{message}", "{{char}}", "\xff"})
	text := rapid.Map(rapid.SliceOfN(word, 1, 30), func(words []string) string { return "x" + strings.Join(words, "") })
	ownText := func(input prompt.Input) string {
		return slices.DeleteFunc(input.Segments, func(s prompt.Segment) bool { return s.User }).String()
	}
	rapid.Check(t, func(rt *rapid.T) {
		f := rapid.SampledFrom(prompt.Presets()).Draw(rt, "preset").Formatter
		c := chat(text.Draw(rt, "memory"), text.Draw(rt, "prompt"), rapid.SliceOfN(text, 1, 12).Draw(rt, "messages")...)
		got, err := prompt.Fit(c, f, rapid.IntRange(100, 1500).Draw(rt, "limit"), byCharacter)
		if fault.Is(err, "prompt_too_long") {
			rt.Skip(err)
		}
		if err != nil || !utf8.ValidString(got.Segments.String()) {
			rt.Fatalf("got %q (%v)", got.Segments, err)
		}
		if d := got.Dropped; d.Messages+d.MessageChars > 0 && strings.Contains(f.PromptTemplate, "{prompt}") && d.PromptChars == 0 {
			rt.Fatalf("messages gave way before the prompt: %+v", d)
		}

		plain := chat("x", "x")
		for _, m := range c.ChatHistory[got.Dropped.Messages:] {
			plain.ChatHistory = append(plain.ChatHistory, prompt.Message{Sender: m.Sender, Message: "x"})
		}
		if got, want := ownText(got), ownText(mustFit(t, plain, f, 1e6, byCharacter)); got != want {
			rt.Fatalf("the templates' own text is %q, want %q", got, want)
		}
	})
}

// withoutDropped renders c with the tagged formatter, less what d reports.
func withoutDropped(c prompt.Conversation, d prompt.Dropped) string {
	memory := []rune(c.Memory)
	var b strings.Builder
	fmt.Fprintf(&b, "M[%s]P[%s]", string(memory[:len(memory)-d.MemoryChars]), string([]rune(c.Prompt)[d.PromptChars:]))
	for i, m := range c.ChatHistory[d.Messages:] {
		if i == 0 {
			m.Message = string([]rune(m.Message)[d.MessageChars:])
		}
		fmt.Fprintf(&b, "%s[%s]", strings.ToUpper(m.Sender[:1]), m.Message)
	}
	return b.String() + "R:"
}

func TestALongChatFillsTheWindowInAFewCounts(t *testing.T) {
	var messages []string
	for i := range 3000 {
		messages = append(messages, strings.Repeat("so it went on ", 1+i*7%13))
	}
	persona := strings.Repeat("A kind old sailor. ", 20)
	for _, byMessage := range []bool{false, true} {
		f := tagged
		f.TruncateByMessage = byMessage
		counts, largest := 0, 0
		got := mustFit(t, chat(persona, "", messages...), f, 2048, func(s prompt.Segments) ([]int, error) {
			counts, largest = counts+1, max(largest, len(s.String()))
			return byWord(s)
		})
		if counts > 4 || largest > 20_000 || len(got.Tokens) < 1990 || got.Dropped.MemoryChars > 0 {
			t.Errorf("by message %v: %d counts of up to %d bytes gave %d tokens, less %+v",
				byMessage, counts, largest, len(got.Tokens), got.Dropped)
		}
	}
}

func TestTemplatesTooLongForTheWindowAreRefused(t *testing.T) {
	for _, limit := range []int{-1, 0, 13} {
		_, err := prompt.Fit(chat("me", "", "hi"), tagged, limit, byCharacter)
		if !fault.Is(err, "prompt_too_long") || !strings.Contains(err.Error(), "raise max_input_tokens") {
			t.Errorf("limit %d: got %v", limit, err)
		}
	}
}

func TestATokenizersFailureEndsTheFit(t *testing.T) {
	down := errors.New("down")
	for failAt := range 4 {
		calls := 0
		long := strings.Repeat("a b ", 100)
		_, err := prompt.Fit(chat(long, "", long), tagged, 120, func(s prompt.Segments) ([]int, error) {
			if calls++; calls > failAt {
				return nil, down
			}
			return byCharacter(s)
		})
		if !errors.Is(err, down) {
			t.Errorf("failing call %d: got %v", failAt, err)
		}
	}
}

func TestWhatPeopleWriteIsMarkedAndNeverExpanded(t *testing.T) {
	c := chat("{{char}} likes {{USER}}", "{memory}", "{bot_name} {x} {{user}}\xff")
	c.BotName, c.UserName = "{{user}}", ""
	f := prompt.Formatter{
		MemoryTemplate: "{{{memory}}}", PromptTemplate: "{prompt}",
		UserTemplate: "{user_name}: {message}", ResponseTemplate: "{bot_name}",
	}
	want := prompt.Segments{
		{Text: "{"},
		{Text: "{{user}} likes You", User: true},
		{Text: "}"},
		{Text: "{memory}", User: true},
		{Text: "You", User: true},
		{Text: ": "},
		{Text: "{bot_name} {x} {{user}}\uFFFD", User: true},
		{Text: "{{user}}", User: true},
	}
	if diff := cmp.Diff(want, mustFit(t, c, f, 100, byWord).Segments); diff != "" {
		t.Error(diff)
	}
}

func TestTextThatNoTemplateShowsTakesNoRoom(t *testing.T) {
	f := tagged
	f.MemoryTemplate = "S."
	got := mustFit(t, chat(strings.Repeat("x", 500), "", "hi"), f, 20, byCharacter)
	if got.Segments.String() != "S.P[]U[hi]R:" || got.Dropped != (prompt.Dropped{}) {
		t.Errorf("got %q, %+v", got.Segments, got.Dropped)
	}
}
