package battle

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"gauntlet/internal/model/prompt"
)

// A turn is a user's message that awaits its reply. Clients send no id for it, so it is known by digests of its text.
type turn struct {
	id      int64 // stays the same while a client drops old messages and changes its system prompts
	request int64 // is the same only if the user regenerates
	opening bool  // this chat has no id and no model has written to it, so another chat may have the same messages

	previous int64  // the id of the turn before
	kept     string // the reply to that turn that the chat goes on from, or "" if there is none
	guided   bool   // the user has asked for that reply to be written again, and so has not kept it
}

// taskPrefix starts Open WebUI's requests for titles, tags and follow-ups.
const taskPrefix = "### Task:"

// guides are what Open WebUI's Regenerate menu sends, in English, as a user's message after the reply that it replaces.
var guides = []prompt.Content{"More Concise", "Add Details"}

// turnOf reports false for what is no user's turn: a request to continue or sum up a reply, a tool's result, or a client's own task.
func turnOf(c prompt.Conversation, chatID string) (turn, bool) {
	chat := slices.DeleteFunc(slices.Clone(c.Messages), prompt.ChatMessage.IsSystem)
	if len(chat) == 0 || chat[len(chat)-1].Role != prompt.User || len(chat) == 1 && strings.HasPrefix(string(chat[0].Content), taskPrefix) {
		return turn{}, false
	}
	scope := chatID + "\n" + string(c.ResponseFormat) // a request for JSON does not go on from a chat in prose
	t, last := turn{id: turnID(chat, scope), opening: chatID == ""}, lastReply(chat)
	if last > 0 {
		t.previous, t.kept = turnID(chat[:last], scope), string(chat[last].Content)
		t.guided = slices.Contains(guides, chat[len(chat)-1].Content)
		t.opening = t.opening && !slices.ContainsFunc(chat[:last], func(m prompt.ChatMessage) bool { return m.Role == prompt.User })
		if hasSpeaker(string(chat[len(chat)-1].Content)) { // the client names who speaks in each message
			t.kept = speakers.ReplaceAllString(t.kept, "")
		}
	}
	if t.opening { // only its system prompt tells one character's chat from another's
		chat = c.Messages
	}
	parts := append(make([]string, 0, 2+2*len(chat)), string(c.Tools), string(c.ToolChoice))
	for _, m := range chat {
		parts = append(parts, string(m.Role), string(m.Content))
	}
	t.request = digest(parts...)
	return t, true
}

// turnID covers the last reply and the first line after it, since a client may add instructions below the newest message.
func turnID(chat []prompt.ChatMessage, scope string) int64 {
	var reply, line string
	last := lastReply(chat)
	if last >= 0 {
		reply = string(chat[last].Content)
	}
	if last+1 < len(chat) {
		line, _, _ = strings.Cut(strings.TrimSpace(string(chat[last+1].Content)), "\n")
	}
	return digest(scope, strings.TrimSpace(reply), strings.TrimSpace(line))
}

// lastReply returns the index of the assistant's last message, or -1.
func lastReply(chat []prompt.ChatMessage) int {
	i := len(chat) - 1
	for i >= 0 && chat[i].Role != prompt.Assistant {
		i--
	}
	return i
}

// digest is short, as it need only tell one voter's turns apart.
func digest(parts ...string) int64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return int64(binary.BigEndian.Uint64(sum[:]))
}
