package api

import (
	"context"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) keyRoutes() {
	handle(a, route{"create-key", "POST /keys", web.Admins, "Make a key, which is shown this once"}, a.createKey)
	handle(a, route{"list-keys", "GET /keys", web.Admins, "List the keys that are not revoked"}, a.listKeys)
	handle(a, route{"revoke-key", "DELETE /keys/{id}", web.Admins, "Revoke a key"}, a.revokeKey)
	handle(a, route{"create-sign-in-link", "POST /sign-in-links", web.KeyHolders, "Make a one-time link that signs a browser in with this key"}, a.createSignInLink)
}

type createKeyInput struct {
	Idempotent
	Body account.NewKey
}

type keyInput struct {
	ID account.KeyID `path:"id"`
}

// Revoked answers the revoking of a key.
type Revoked struct {
	ID      account.KeyID `json:"id"`
	Revoked bool          `json:"revoked"`
}

func (a *API) createKey(ctx context.Context, c account.Caller, in *createKeyInput) (account.Key, error) {
	return a.Auth.Keys.Create(ctx, c, in.Body, in.IdempotencyKey)
}

func (a *API) listKeys(ctx context.Context, c account.Caller, in *Paging) (Page[account.Key], error) {
	keys, err := a.Auth.Keys.List(ctx, c, account.KeyID(in.Cursor), in.Limit+1)
	return pageOf(keys, in.Limit, func(last int) string { return string(keys[last].ID) }), err
}

func (a *API) revokeKey(ctx context.Context, c account.Caller, in *keyInput) (Revoked, error) {
	return Revoked{ID: in.ID, Revoked: true}, a.Auth.Keys.Revoke(ctx, c, in.ID)
}
