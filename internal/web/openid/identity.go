package openid

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
)

// identity is what the provider says of a person.
type identity struct {
	email    string
	verified bool
	answered bool // whether it said if the address is verified
	groups   []string
}

func (i identity) verifiedEmail() string {
	if !i.verified {
		return ""
	}
	return foldEmail(i.email)
}

// foldEmail lowers only ASCII. Unicode would make the Kelvin sign a k, and so one person another.
func foldEmail(email string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, email)
}

// identify reads the ID token, and asks the UserInfo endpoint for what the provider left out of it.
func (p *Provider) identify(ctx context.Context, provider *oidc.Provider, id *oidc.IDToken, tokens *oauth2.Token) (identity, error) {
	var who identity
	if err := who.fill(id.Claims, p.config.GroupsClaim); err != nil {
		return who, err
	}
	named := who.email != "" && (who.groups != nil || !p.config.RoleRules.hasGroups())
	if named && who.answered || provider.UserInfoEndpoint() == "" {
		return who, nil
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if named && err != nil {
		return who, nil //nolint:nilerr // Some providers verify no address and refuse UserInfo too. Their groups still count.
	}
	if err != nil {
		return who, err
	}
	if info.Subject != id.Subject {
		return who, errors.New("the UserInfo endpoint describes someone other than the ID token does")
	}
	err = who.fill(info.Claims, p.config.GroupsClaim)
	return who, err
}

// fill sets what i lacks. Providers differ: true may come as a string, and one group with no list around it.
func (i *identity) fill(decode func(any) error, groupsClaim string) error {
	var raw json.RawMessage
	if err := decode(&raw); err != nil {
		return err
	}
	claims := gjson.ParseBytes(raw).Map()
	email, verified := claims["email"].Str, claims["email_verified"]
	i.email = cmp.Or(i.email, email)
	// Okta names the address in the ID token, and says only in UserInfo that it is verified.
	if !i.answered && email != "" && foldEmail(email) == foldEmail(i.email) {
		i.answered, i.verified = verified.Exists(), verified.String() == "true"
	}
	if i.groups == nil {
		for _, group := range claims[groupsClaim].Array() {
			i.groups = append(i.groups, group.String())
		}
	}
	return nil
}
