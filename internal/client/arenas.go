package client

import (
	"context"
	"net/http"
	"net/url"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web/api"
)

func ofArena(name account.Arena) string { return "/arenas/" + url.PathEscape(string(name)) }

// CreateArena makes an arena.
func (c Client) CreateArena(ctx context.Context, asked api.NewArena) (arena.Arena, error) {
	return call[arena.Arena](ctx, c, request{method: http.MethodPost, path: "/arenas", body: asked})
}

// Arenas lists the key's arena, or all for an operator.
func (c Client) Arenas(ctx context.Context) ([]arena.Arena, error) {
	return all[arena.Arena](ctx, c, "/arenas", nil)
}

// GetArena reads one arena.
func (c Client) GetArena(ctx context.Context, name account.Arena) (arena.Arena, error) {
	return call[arena.Arena](ctx, c, request{method: http.MethodGet, path: ofArena(name)})
}

// ChangeArena applies a JSON merge patch to an arena's settings.
func (c Client) ChangeArena(ctx context.Context, name account.Arena, patch []byte) (arena.Arena, error) {
	return call[arena.Arena](ctx, c, request{method: http.MethodPatch, path: ofArena(name), body: patch})
}
