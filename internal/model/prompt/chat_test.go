package prompt_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/model/prompt"
)

func TestTurnsAlternateFromUserToUserAndKeepEveryWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, said := prompt.Conversation{BotName: "Ada"}, map[prompt.Role]string{}
		for i, sender := range rapid.SliceOfN(rapid.SampledFrom([]string{"Ada", "You", "Bob"}), 0, 8).Draw(t, "senders") {
			word := string(rune('a' + i))
			c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: sender, Message: word})
			said[map[bool]prompt.Role{true: prompt.Assistant, false: prompt.User}[sender == "Ada"]] += word
		}
		got, heard := c.Turns(), map[prompt.Role]string{}
		for i, m := range got {
			if heard[m.Role] += strings.ReplaceAll(string(m.Content), "\n", ""); m.Role != []prompt.Role{prompt.User, prompt.Assistant}[i%2] {
				t.Fatalf("turn %d is out of order in %v", i, got)
			}
		}
		if len(got)%2 == 0 || heard[prompt.User] != said[prompt.User] || heard[prompt.Assistant] != said[prompt.Assistant] {
			t.Fatalf("got %v from %v", got, c.ChatHistory)
		}
	})
}

func TestChatKeepsThePersonasStartAndTheNewestWordsWithinItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit, c := rapid.IntRange(64, 300).Draw(t, "limit"), prompt.Conversation{BotName: "Ada", Memory: "first" + rapid.StringN(0, 900, -1).Draw(t, "persona")}
		for _, text := range rapid.SliceOfN(rapid.StringN(0, 400, -1), 0, 6).Draw(t, "history") {
			c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: rapid.SampledFrom([]string{"Ada", "You"}).Draw(t, "sender"), Message: text})
		}
		c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: "You", Message: "last"})
		got, dropped := prompt.FitChat(c, limit)
		tokens := prompt.EstimateChat(got)
		if whole := prompt.ChatText(got) == prompt.ChatText(c.Chat()); whole != (dropped == prompt.Dropped{}) {
			t.Fatalf("reports %+v of %q", dropped, got)
		}
		if tokens > limit || !strings.Contains(string(got[0].Content), "first") || !strings.HasSuffix(string(got[len(got)-1].Content), "last") {
			t.Fatalf("got %d tokens in %q", tokens, got)
		}
		for i, m := range got[1:] {
			if m.Content == "" || m.Role != []prompt.Role{prompt.User, prompt.Assistant}[i%2] {
				t.Fatalf("a strict server would refuse turn %d of %q", i, got)
			}
		}
	})
}

func TestAChatThatFitsKeepsItsWholePersonaAndItsGreeting(t *testing.T) {
	c := prompt.Conversation{
		BotName: "Ada", Memory: strings.Repeat("She flies. ", 250), Prompt: "{{char}} answers {{user}} in French.",
		ChatHistory: []prompt.Message{{Sender: "Ada", Message: "Hop in."}, {Sender: "You", Message: "Hi"}},
	}
	got, _ := prompt.FitChat(c, 1024)
	if want := "Ada answers You in French.\n[user]\n...\n[assistant]\nHop in.\n[user]\nHi\n"; !strings.HasSuffix(prompt.ChatText(got), want) {
		t.Errorf("got %q, want it to end in %q", prompt.ChatText(got), want)
	}
	if string(got[0].Content) != c.SystemPrompt() {
		t.Errorf("the model gets %q, and an export would have %q", got[0].Content, c.SystemPrompt())
	}
}
