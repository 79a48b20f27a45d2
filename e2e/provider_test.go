package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/web/openid"
)

const (
	clientID     = "gauntlet"
	clientSecret = "the-clients-secret"
)

// A login is what the provider does for the next browser that comes.
type login struct {
	claims   jsonObject        // over those of a sound ID token
	userInfo jsonObject        // over its subject
	answer   url.Values        // over the query of the callback
	signer   *ecdsa.PrivateKey // in place of the published key
	down     bool

	noUserInfo bool // refuses its own access token
}

// provider is an OpenID Connect provider that knows one client, and insists on its secret, its address and PKCE.
type provider struct {
	*httptest.Server
	key       *ecdsa.PrivateKey
	publicURL string

	mu     sync.Mutex
	login  login
	grants map[string]url.Values // the requests for authorization, by their unused codes
}

func newSigner() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

// startWithProvider runs a server behind a proxy, since its public URL must be known before it listens.
func startWithProvider(t *testing.T, options ...option) (*server, *provider) {
	p := &provider{key: newSigner(), grants: map[string]url.Values{}, login: login{down: true}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", p.describe)
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.issue)
	mux.HandleFunc("GET /userinfo", p.userInfo)
	mux.Handle("GET /keys", &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: "1", Algorithm: oidc.ES256}}})
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.login.down {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(p.Close)

	var s *server
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(s.URL)))
		r.Out.Host = r.In.Host
	}})
	t.Cleanup(front.Close)
	p.publicURL = front.URL
	s = start(t, append(options, func(s *settings.Settings) {
		s.OIDC = settings.OIDC{
			Issuer: p.URL, ClientID: clientID, ClientSecretEnv: "PROVIDER_SECRET", PublicURL: front.URL + "/", GroupsClaim: "groups",
			Admins: []string{"Kim@example.com"}, Developers: []string{"group:ml"}, Voters: []string{"@example.com"}, VoteOnly: []string{"group:panel"},
		}
	})...)
	return s, p
}

func (p *provider) expect(l login) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.login = l
}

// signIn takes a new browser through the provider, and returns the page that it ends on.
func (p *provider) signIn(t *testing.T, l login) (*browser, answer) {
	p.expect(l)
	b := newBrowser(t, p.publicURL)
	return b, send(t, b.http, http.MethodGet, p.publicURL+openid.StartPath+"?next=/leaderboard", "")
}

func writeJSON(w http.ResponseWriter, status int, body jsonObject) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(must(json.Marshal(body)))
}

func (p *provider) describe(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, jsonObject{
		"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
		"userinfo_endpoint": p.URL + "/userinfo", "jwks_uri": p.URL + "/keys",
		"id_token_signing_alg_values_supported": []string{oidc.ES256}, "scopes_supported": []string{"openid", "email", "groups"},
	})
}

func (p *provider) authorize(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query()
	if asked.Get("client_id") != clientID || asked.Get("redirect_uri") != p.publicURL+openid.CallbackPath ||
		asked.Get("response_type") != "code" || asked.Get("code_challenge_method") != "S256" {
		http.Error(w, "the provider refuses "+r.URL.RawQuery, http.StatusBadRequest)
		return
	}
	code := rand.Text()
	p.grants[code] = asked
	back := url.Values{"code": {code}, "state": {asked.Get("state")}}
	maps.Copy(back, p.login.answer)
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (p *provider) issue(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != clientID || secret != clientSecret {
		writeJSON(w, http.StatusUnauthorized, jsonObject{"error": "invalid_client"})
		return
	}
	asked := p.grants[r.PostFormValue("code")]
	delete(p.grants, r.PostFormValue("code"))
	if asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) || asked.Get("redirect_uri") != r.PostFormValue("redirect_uri") {
		writeJSON(w, http.StatusBadRequest, jsonObject{"error": "invalid_grant"})
		return
	}
	claims := jsonObject{"iss": p.URL, "aud": clientID, "sub": "1", "nonce": asked.Get("nonce"), "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, p.login.claims)
	for _, claim := range []string{"email", "groups"} {
		if !slices.Contains(strings.Fields(asked.Get("scope")), claim) {
			delete(claims, claim)
		}
	}
	signer := p.key
	if p.login.signer != nil {
		signer = p.login.signer
	}
	writeJSON(w, http.StatusOK, jsonObject{
		"access_token": "access", "token_type": "Bearer", "id_token": oidctest.SignIDToken(signer, "1", oidc.ES256, string(must(json.Marshal(claims)))),
	})
}

func (p *provider) userInfo(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer access" || p.login.noUserInfo {
		writeJSON(w, http.StatusUnauthorized, jsonObject{"error": "invalid_token"})
		return
	}
	info := jsonObject{"sub": "1"}
	maps.Copy(info, p.login.userInfo)
	writeJSON(w, http.StatusOK, info)
}
