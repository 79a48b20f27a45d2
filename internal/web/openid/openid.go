// Package openid signs people in through an OpenID Connect provider, by the code flow
// with PKCE, and gives each the role that the operator's lists call for. It keeps
// nothing between the two halves of a sign-in, so they may reach different replicas.
package openid

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// Where a sign-in starts, and where the provider sends the browser back to.
const (
	StartPath    = "/login/oidc"
	CallbackPath = "/login/oidc/callback"
)

// Config is the provider, and whom it may let in.
type Config struct {
	Issuer       string
	ClientID     string
	ClientSecret string
	PublicURL    string   // where browsers reach Gauntlet
	Scopes       []string // besides those that Gauntlet knows it needs
	GroupsClaim  string
	RoleRules    RoleRules
}

// Digest changes whenever someone's role might.
func (c Config) Digest() string {
	rules := fmt.Sprintf("%q", [][]string{{c.Issuer, c.ClientID, c.GroupsClaim}, c.RoleRules.Admins, c.RoleRules.Developers, c.RoleRules.Voters, c.RoleRules.VoteOnly})
	return fmt.Sprintf("%x", sha256.Sum256([]byte(rules)))
}

// Provider is an identity provider. It is first contacted when someone signs in.
type Provider struct {
	config     Config
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// New returns the provider, or nil if the config names none.
func New(config Config) *Provider {
	if config.Issuer == "" {
		return nil
	}
	config.PublicURL = strings.TrimRight(config.PublicURL, "/")
	return &Provider{config: config, client: &http.Client{Timeout: 10 * time.Second}}
}

// Name is what a button may call the provider.
func (p *Provider) Name() string {
	_, address, _ := strings.Cut(p.config.Issuer, "://")
	host, _, _ := strings.Cut(address, "/")
	return host
}

// StartURL is under the public URL, so that a cookie that is set there comes back with the callback.
func (p *Provider) StartURL() string { return p.config.PublicURL + StartPath }

// An Attempt is the secrets of one sign-in. The browser keeps it from [Provider.Start] to [Provider.Finish].
type Attempt struct{ State, Nonce, Verifier string }

// Start returns a new attempt, and the provider's page to send the browser to.
func (p *Provider) Start(ctx context.Context) (Attempt, string, error) {
	provider, err := p.discover(oidc.ClientContext(ctx, p.client))
	if err != nil {
		return Attempt{}, "", err
	}
	a := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return a, p.oauth(provider).AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), nil
}

// Finish returns who signed in, given the query that the provider sent the browser back with.
func (p *Provider) Finish(ctx context.Context, a Attempt, answer url.Values) (account.Person, error) {
	switch {
	case a.State == "" || answer.Get("state") != a.State:
		return account.Person{}, refusal("this sign-in took too long, or was not started in this browser").WithHint("start again")
	case answer.Has("error"):
		return account.Person{}, refusal("%s did not sign you in (%.60s)", p.Name(), answer.Get("error"))
	}
	ctx = oidc.ClientContext(ctx, p.client)
	provider, err := p.discover(ctx)
	if err != nil {
		return account.Person{}, err
	}
	tokens, err := p.exchange(ctx, provider, a, answer.Get("code"))
	if err != nil {
		return account.Person{}, err
	}
	id, err := p.verify(ctx, provider, a, tokens)
	if err != nil {
		return account.Person{}, refusal("the answer from %s cannot be trusted", p.Name()).WithCause(err)
	}
	who, err := p.identify(ctx, provider, id, tokens)
	if err != nil {
		return account.Person{}, p.unreachable(err)
	}
	role, err := p.config.RoleRules.roleOf(who)
	return account.Person{Issuer: p.config.Issuer, Subject: id.Subject, Email: who.verifiedEmail(), Role: role}, err
}

// discover reads the provider's description, until it has succeeded once.
func (p *Provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if provider := p.discovered.Load(); provider != nil {
		return provider, nil
	}
	provider, err := oidc.NewProvider(ctx, p.config.Issuer)
	if err != nil {
		return nil, p.unreachable(err)
	}
	p.discovered.Store(provider)
	return provider, nil
}

func (p *Provider) oauth(provider *oidc.Provider) *oauth2.Config {
	scopes := append([]string{oidc.ScopeOpenID, "email"}, p.config.Scopes...)
	// Some providers name groups only for this scope, and others refuse it.
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if p.config.RoleRules.hasGroups() && provider.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") && !slices.Contains(scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	endpoint := provider.Endpoint()
	if p.config.ClientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams // a first try with an empty password could use the code up
	}
	return &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: endpoint,
		RedirectURL: p.config.PublicURL + CallbackPath, Scopes: scopes,
	}
}

func (p *Provider) exchange(ctx context.Context, provider *oidc.Provider, a Attempt, code string) (*oauth2.Token, error) {
	tokens, err := p.oauth(provider).Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	refused, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		return tokens, nil
	case !answered:
		return nil, p.unreachable(err)
	}
	// The rest of the answer is dropped, since it may repeat the request, and so the client's secret.
	cause := fmt.Errorf("the token endpoint answered %d %.60s", refused.Response.StatusCode, refused.ErrorCode)
	if refused.Response.StatusCode >= http.StatusInternalServerError {
		return nil, p.unreachable(cause)
	}
	return nil, refusal("%s did not confirm this sign-in", p.Name()).WithCause(cause)
}

// verify checks that the ID token is the provider's, is for us, and answers this attempt.
func (p *Provider) verify(ctx context.Context, provider *oidc.Provider, a Attempt, tokens *oauth2.Token) (*oidc.IDToken, error) {
	raw, _ := tokens.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	var party struct {
		ClientID string `json:"azp"`
	}
	switch err := id.Claims(&party); {
	case err != nil:
		return nil, err
	case party.ClientID != "" && party.ClientID != p.config.ClientID:
		return nil, errors.New("the ID token was issued to another client")
	case id.Nonce != a.Nonce:
		return nil, errors.New("the ID token has another sign-in's nonce")
	case id.Subject == "":
		return nil, errors.New("the ID token has no subject")
	}
	return id, nil
}

func refusal(format string, args ...any) *fault.Error {
	return fault.New(fault.Unauthenticated, "sign_in_failed", format, args...).
		WithHint("try again, and tell the operator if it goes on")
}

func (p *Provider) unreachable(cause error) error {
	return fault.New(fault.Unavailable, "provider_unreachable", "%s does not answer as an identity provider should", p.Name()).
		WithHint("try again later, or sign in with a key; the server's log has the cause").WithCause(cause)
}
