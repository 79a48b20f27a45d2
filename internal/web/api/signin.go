package api

import (
	"context"
	"net/url"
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

// signInLinkInput is the address at which the caller reached this server.
type signInLinkInput struct{ scheme, host string }

// Resolve implements [huma.Resolver].
func (in *signInLinkInput) Resolve(ctx huma.Context) []error {
	request, _ := humago.Unwrap(ctx)
	if in.scheme, in.host = "http", request.Host; web.OverTLS(request) {
		in.scheme = "https"
	}
	return nil
}

func (a *API) createSignInLink(ctx context.Context, caller account.Caller, in *signInLinkInput) (SignInLink, error) {
	pass, err := a.Auth.Sessions.NewLink(ctx, caller.Key)
	link := url.URL{Scheme: in.scheme, Host: in.host, Path: web.LinkPath, RawQuery: "token=" + pass.Token}
	return SignInLink{URL: link.String(), ExpiresAt: pass.ExpiresAt}, err
}
