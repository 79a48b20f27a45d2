package export

import "gauntlet/internal/model/prompt"

type message = prompt.ChatMessage

func said(role prompt.Role, text string) []message {
	return []message{{Role: role, Content: prompt.Content(text)}}
}
