package client

import (
	"context"
	"net/http"
	"net/url"

	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/web/api"
)

func ofCharacter(id character.ID, action string) string {
	return "/characters/" + url.PathEscape(string(id)) + action
}

// ImportCharacter sends a card's file.
func (c Client) ImportCharacter(ctx context.Context, card []byte) (character.Character, error) {
	return call[character.Character](ctx, c, request{method: http.MethodPost, path: "/characters", body: card})
}

// Characters lists the characters, the built-in ones first.
func (c Client) Characters(ctx context.Context) ([]character.Character, error) {
	return all[character.Character](ctx, c, "/characters", nil)
}

// Opening returns the conversation that a chat with a character starts from. The user's name may be empty.
func (c Client) Opening(ctx context.Context, id character.ID, userName string) (prompt.Conversation, error) {
	return call[prompt.Conversation](ctx, c, request{method: http.MethodGet, path: ofCharacter(id, "/opening"), query: url.Values{"user_name": {userName}}})
}

// DeleteCharacter deletes a character.
func (c Client) DeleteCharacter(ctx context.Context, id character.ID) (api.Deleted, error) {
	return call[api.Deleted](ctx, c, request{method: http.MethodDelete, path: ofCharacter(id, "")})
}
