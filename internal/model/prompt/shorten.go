package prompt

// Cuts returns the places at which a chat may be made to start, from the one that keeps all to the one that keeps least.
// A turn starts with a user's message. Within the newest turn, a tool call goes together with its results.
func Cuts(messages []ChatMessage) []int {
	cuts, asked, spoken := []int{0}, newestQuestion(messages), false
	for i, m := range messages {
		if spoken && (m.Role == User || i > asked && m.Role == Assistant && len(m.ToolCalls) > 0 && messages[i-1].isResult()) {
			cuts = append(cuts, i)
		}
		spoken = spoken || !m.IsSystem()
	}
	return cuts
}

// From returns the messages from one of their [Cuts] on, after the system's and the user's newest, which always stay.
func From(messages []ChatMessage, cut int) []ChatMessage {
	if cut == 0 {
		return messages
	}
	kept, asked := make([]ChatMessage, 0, len(messages)-cut+2), newestQuestion(messages)
	for i, m := range messages {
		if i >= cut || i == asked || m.IsSystem() {
			kept = append(kept, m)
		}
	}
	return kept
}

func newestQuestion(messages []ChatMessage) int {
	i := len(messages) - 1
	for i >= 0 && messages[i].Role != User {
		i--
	}
	return i
}

// Size returns the bytes of the message's texts.
func (m ChatMessage) Size() int {
	size := len(m.Content) + len(m.Name) + len(m.ToolCallID)
	for _, call := range m.ToolCalls {
		size += len(call.ID) + len(call.Function.Name) + len(call.Function.Arguments) + len(call.Custom)
	}
	return size
}

// EstimateChat is [Estimate] for messages.
func EstimateChat(messages []ChatMessage) (tokens int) {
	for _, m := range messages {
		tokens += (m.Size()+bytesPerToken-1)/bytesPerToken + tokensPerMessage
	}
	return tokens
}

// Unfinished returns the text of a last message of the assistant's, which the model is to continue, or "".
func Unfinished(messages []ChatMessage) string {
	if n := len(messages); n > 0 && messages[n-1].Role == Assistant && len(messages[n-1].ToolCalls) == 0 {
		return string(messages[n-1].Content)
	}
	return ""
}
