package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

// SignInLink signs one browser in to the console.
type SignInLink struct {
	URL       string    `json:"url" doc:"Works once. Whoever opens it acts as the key that asked for it."`
	ExpiresAt time.Time `json:"expires_at"`
}

// Origin is the address at which the caller reached this server.
type Origin struct{ origin string }

// Resolve implements [huma.Resolver].
func (in *Origin) Resolve(ctx huma.Context) []error {
	request, _ := humago.Unwrap(ctx)
	in.origin = web.Origin(request)
	return nil
}

func (a *API) createSignInLink(ctx context.Context, caller account.Caller, in *Origin) (SignInLink, error) {
	pass, err := a.Auth.Sessions.NewLink(ctx, caller.Key)
	return SignInLink{URL: in.origin + web.LinkPath + "?token=" + pass.Token, ExpiresAt: pass.ExpiresAt}, err
}
