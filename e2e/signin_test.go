package e2e

import (
	"html"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/web/openid"
)

// Parallel tests cannot use t.Setenv.
var _ = os.Setenv("PROVIDER_SECRET", clientSecret)

// bare keeps no cookies and follows no redirects.
var bare = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func signInWith(t *testing.T, base, key string, headers ...string) answer {
	return send(t, bare, http.MethodPost, base+"/login", url.Values{"key": {key}}.Encode(), headers...)
}

// holder is whoever sends a session's cookie, though the server may have asked to drop it.
type holder struct {
	t      *testing.T
	cookie *http.Cookie
}

func holderOf(t *testing.T, signedIn answer) holder {
	t.Helper()
	if len(signedIn.Cookies()) != 1 {
		t.Fatalf("got %s and the cookies %v:\n%s", signedIn.Status, signedIn.Cookies(), signedIn.body)
	}
	return holder{t, signedIn.Cookies()[0]}
}

// send names the cookie for the port that it goes to, as one address in front of all replicas would make it.
func (h holder) send(method, address, body string) answer {
	return send(h.t, bare, method, address, body, "Cookie", "gauntlet_session_"+must(url.Parse(address)).Port()+"="+h.cookie.Value)
}

// isIn reports whether a server that is closed to visitors shows a page.
func (h holder) isIn(base string) bool {
	return h.send(http.MethodGet, base+"/leaderboard", "").StatusCode == http.StatusOK
}

func TestASessionHoldsNoKeyAndEndsOnTheServer(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		key := must(s.CreateKey(t.Context(), account.NewKey{Owner: "dev", Role: account.Developer}))
		laptop, phone := holderOf(t, signInWith(t, s.URL, key.Secret)), holderOf(t, signInWith(t, s.URL, key.Secret))
		if c := laptop.cookie; strings.Contains(c.Value, key.Secret) || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || stored(s.data, c.Value) {
			t.Errorf("the cookie %s holds the key, is open to scripts or other sites, or is stored as it is", c)
		}
		wantProblem(t, errOf(client.Client{URL: s.URL, Key: laptop.cookie.Value}.List(t.Context(), "")), http.StatusUnauthorized, "bad_key")

		s.restart()
		if laptop.send(http.MethodPost, s.URL+"/logout", ""); laptop.isIn(s.URL) || !phone.isIn(s.URL) {
			t.Error("want a session to outlast a restart, and signing out to end that one alone")
		}
		if phone.send(http.MethodPost, s.URL+"/login", "key="+s.Key); phone.isIn(s.URL) {
			t.Error("a session outlasted the next sign-in in its browser")
		}

		tablet, link := holderOf(t, signInWith(t, s.URL, key.Secret)), must(client.Client{URL: s.URL, Key: key.Secret}.SignInLink(t.Context()))
		must(s.RevokeKey(t.Context(), key.ID))
		if tablet.isIn(s.URL) || send(t, bare, http.MethodGet, link.URL, "").StatusCode != http.StatusUnauthorized {
			t.Error("a session or a link outlasted its key")
		}
	})
}

func TestReplicasShareSessionsAndLinks(t *testing.T) {
	t.Parallel()
	r := twoReplicas(t, storetest.NewPostgres(t))
	link := strings.Replace(must(r[0].SignInLink(t.Context())).URL, r[0].URL, r[1].URL, 1)
	h := holderOf(t, send(t, bare, http.MethodGet, link, ""))
	if !h.isIn(r[0].URL) {
		t.Error("one replica does not know the other's session")
	}
	if h.send(http.MethodPost, r[1].URL+"/logout", ""); h.isIn(r[0].URL) {
		t.Error("one replica does not know of a sign-out at the other")
	}
}

func TestCookiesSuitTheAddressOfTheServer(t *testing.T) {
	t.Parallel()
	b, servers := newBrowser(t, ""), []*server{start(t), start(t)}
	for _, s := range servers {
		b.open(must(s.SignInLink(t.Context())).URL)
	}
	for _, s := range servers {
		wantInOrder(t, b.open(s.URL+"/leaderboard"), "Sign out")
	}

	s := servers[0]
	if c := holderOf(t, signInWith(t, s.URL, s.Key, "X-Forwarded-Proto", "https")).cookie; !c.Secure || !strings.HasPrefix(c.Name, "__Host-") {
		t.Errorf("behind TLS, the cookie is %s", c)
	}
	wantInOrder(t, call(t, s.Client, http.MethodPost, "/api/v1/sign-in-links", "", "X-Forwarded-Proto", "https").body,
		strings.Replace(s.URL, "http", "https", 1)+"/login/link?token=")
}

func TestSigningInReturnsOnlyToAPageOfThisSite(t *testing.T) {
	t.Parallel()
	s := start(t)
	b := newBrowser(t, s.URL)
	b.open("/login?next=" + url.QueryEscape("/leaderboard?a=1&b=2"))
	wantInOrder(t, b.submit("key", "gk_wrong"), "unknown or revoked", `value="/leaderboard?a=1&amp;b=2"`)
	for next, want := range map[string]string{
		"/leaderboard?a=1&b=2": "/leaderboard?a=1&b=2", "": "/", "leaderboard": "/", "https://example.com/": "/", "//example.com": "/",
		`/\example.com`: "/", `/a/../\example.com`: "/", "/\t/example.com": "/",
	} {
		form := url.Values{"key": {s.Key}, "next": {next}}
		if got := send(t, bare, http.MethodPost, s.URL+"/login", form.Encode()).Header.Get("Location"); got != want {
			t.Errorf("next=%q led to %q, want %q", next, got, want)
		}
	}
}

func TestALinkSignsInOnceAndItsTokenGoesNowhereElse(t *testing.T) {
	t.Parallel()
	p := launch(t, []string{"GAUNTLET_SERVER_LOG_LEVEL=DEBUG"}, "serve")
	said := must(runWith(p.as("grace", account.Developer), "login"))
	link := regexp.MustCompile(`http://\S+`).FindString(said)
	token := must(url.Parse(link)).Query().Get("token")

	send(t, bare, http.MethodHead, link, "")
	send(t, bare, http.MethodGet, link, "", "Sec-Purpose", "prefetch")
	wantInOrder(t, holderOf(t, send(t, bare, http.MethodGet, link, "")).send(http.MethodGet, p.URL+"/leaderboard", "").body, "grace")

	again := send(t, bare, http.MethodGet, link, "")
	wantInOrder(t, again.body, "has been used", "gauntlet login")
	if policy := again.Header.Get("Referrer-Policy"); len(again.Cookies()) > 0 || policy != "strict-origin" {
		t.Errorf("a second use got the cookies %v and the referrer policy %q", again.Cookies(), policy)
	}
	metrics := call(t, p.Client, http.MethodGet, "/metrics", "").body
	p.signal(syscall.SIGINT)
	for _, text := range []string{metrics, p.output()} {
		wantInOrder(t, text, "GET /login/link")
		wantNone(t, text+again.body, token)
	}
	if stored(p.data, token) {
		t.Error("the database holds the token itself")
	}
}

func TestVisitorsAreLimitedByAddressAndReadPagesForFree(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting, func(s *settings.Settings) {
		s.Limits.VisitorRequestsPerMinute, s.Limits.RequestsPerMinute = 2, 1
	})
	ask := func(headers ...string) answer {
		return call(t, client.Client{URL: s.URL}, http.MethodGet, "/api/v1/leaderboard", "", headers...)
	}
	vote := func(h holder) answer { return h.send(http.MethodPost, s.URL+"/chats/none/vote", "winner=a") }
	visitor, app := holder{t, &http.Cookie{Value: "ended"}}, holderOf(t, signInWith(t, s.URL, s.as("app", account.App).Key))
	read := func() {
		t.Helper()
		for range 3 {
			if !visitor.isIn(s.URL) || !app.isIn(s.URL) {
				t.Error("a page was refused")
			}
		}
	}

	read()
	if a, b, c := ask().StatusCode, vote(visitor).StatusCode, vote(app).StatusCode; a != http.StatusOK || b != http.StatusNotFound || c != http.StatusNotFound {
		t.Errorf("requests within the limits got %d, %d and %d", a, b, c)
	}
	wantWait(t, ask("X-Forwarded-For", "192.0.2.1"), "rate_limited", time.Second, 30*time.Second)
	wantWait(t, vote(visitor), "for visitors", time.Second, 30*time.Second)
	wantWait(t, vote(app), "This key", time.Second, time.Minute)
	read()

	s.restart(func(s *settings.Settings) { s.Server.TrustedProxies = []string{"127.0.0.1"} })
	for i, from := range []string{"192.0.2.1", "192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.1"} {
		if got := ask("X-Forwarded-For", from); (got.StatusCode == http.StatusOK) != (i < 3) {
			t.Errorf("request %d, for %s, got %s", i+1, from, got.Status)
		}
	}
}

func TestOnlyFailedSignInsAreLimited(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) {
		s.Limits.FailedSignInsPerMinute, s.Server.TrustedProxies = 2, []string{"127.0.0.0/8"}
	})
	for range 3 {
		holderOf(t, signInWith(t, s.URL, s.Key))
	}
	wantInOrder(t, signInWith(t, s.URL, "gk_wrong").body, "unknown or revoked")
	wantInOrder(t, send(t, bare, http.MethodGet, s.URL+"/login/link?token=wrong", "").body, "has been used")
	wantWait(t, signInWith(t, s.URL, s.Key), "Too many sign-ins", time.Second, 30*time.Second)
	holderOf(t, signInWith(t, s.URL, s.Key, "X-Forwarded-For", "192.0.2.1"))
}

func verified(email string) jsonObject { return jsonObject{"email": email, "email_verified": true} }

func noLimits(s *settings.Settings) {
	s.Limits.VisitorRequestsPerMinute, s.Limits.FailedSignInsPerMinute = 0, 0
}

// callerIn reads who a browser is from the server's own table.
func (s *server) callerIn(t *testing.T, b *browser) account.Caller {
	db := storetest.Open(t, s.data+"/gauntlet.db")
	sessions := account.NewSessions(account.NewKeys(db, account.Limits{}), s.settings.OIDC.Config().Digest())
	token := ""
	for _, c := range b.http.Jar.Cookies(must(url.Parse(b.base))) {
		if strings.HasPrefix(c.Name, "gauntlet_session") {
			token = c.Value
		}
	}
	return must(sessions.Caller(t.Context(), token))
}

func TestTheProvidersPeopleGetTheRolesThatTheListsGive(t *testing.T) {
	t.Parallel()
	s, p := startWithProvider(t, noLimits)
	for _, tc := range []struct {
		login
		role  account.Role
		owner string
	}{
		{login{claims: verified("kim@EXAMPLE.com")}, account.Admin, "kim@example.com"},
		{login{claims: jsonObject{"email": "bo@example.com", "email_verified": "true", "groups": []string{"sales", "ml"}}}, account.Developer, "bo@example.com"},
		{login{claims: jsonObject{"email": "kim@example.com", "groups": "ml"}}, account.Developer, "person-"},
		{login{claims: verified("bo@example.org"), userInfo: jsonObject{"groups": []string{"ml"}}}, account.Developer, "bo@example.org"},
		{login{claims: jsonObject{"email": "Kim@example.com", "groups": "ml"}, userInfo: verified("kim@example.com")}, account.Admin, "kim@example.com"},
		{login{claims: jsonObject{"email": "kim@example.com", "groups": "ml"}, noUserInfo: true}, account.Developer, "person-"},
		{login{claims: jsonObject{"groups": "panel"}}, account.Voter, "person-"},
		{login{userInfo: verified("bo@example.com")}, account.App, "bo@example.com"},
		{login{claims: verified("\u212Aim@example.com")}, account.App, "\u212Aim@example.com"},
	} {
		b, got := p.signIn(t, tc.login)
		if caller := s.callerIn(t, b); got.Request.URL.Path != "/leaderboard" || caller.Role != tc.role || !strings.HasPrefix(caller.Owner, tc.owner) {
			t.Errorf("%v ended at %s as %+v, want the %s %s:\n%s", tc.login, got.Request.URL, caller, tc.role, tc.owner, got.body)
		}
	}
}

func TestAnyDoubtAboutTheProvidersAnswerRefusesTheSignIn(t *testing.T) {
	t.Parallel()
	_, p := startWithProvider(t, noLimits)
	kim := verified("kim@example.com")
	but := func(claim string, value any) login {
		claims := verified("kim@example.com")
		claims[claim] = value
		return login{claims: claims}
	}
	for name, tc := range map[string]struct {
		login
		want string
	}{
		"another state":       {login{claims: kim, answer: url.Values{"state": {"other"}}}, "not started in this browser"},
		"another code":        {login{claims: kim, answer: url.Values{"code": {"other"}}}, "did not confirm"},
		"a denial":            {login{claims: kim, answer: url.Values{"error": {"<access_denied>"}}}, "&lt;access_denied&gt;"},
		"another key":         {login{claims: kim, signer: newSigner()}, "cannot be trusted"},
		"another nonce":       {but("nonce", "other"), "cannot be trusted"},
		"another audience":    {but("aud", "other"), "cannot be trusted"},
		"another party":       {but("azp", "other"), "cannot be trusted"},
		"another issuer":      {but("iss", p.URL+"/other"), "cannot be trusted"},
		"an expired token":    {but("exp", 1), "cannot be trusted"},
		"no subject":          {but("sub", ""), "cannot be trusted"},
		"another's user info": {login{userInfo: jsonObject{"sub": "2", "groups": "ml"}}, "does not answer as"},
		"an unverified email": {but("email_verified", false), "has not verified the address kim@example.com"},
		"a borrowed yes":      {login{claims: jsonObject{"email": "kim@example.com"}, userInfo: verified("bo@example.org")}, "has not verified"},
		"a yes after a no":    {login{claims: but("email_verified", false).claims, userInfo: kim}, "has not verified"},
		"no user info":        {login{noUserInfo: true}, "does not answer as"},
		"a longer domain":     {but("email", "kim@notexample.com"), "kim@notexample.com has no access"},
		"a subdomain":         {but("email", "kim@mail.example.com"), "has no access"},
		"another group":       {login{claims: jsonObject{"groups": []string{"ML", "ml-friends"}}}, "Your account has no access"},
	} {
		t.Run(name, func(t *testing.T) {
			b, got := p.signIn(t, tc.login)
			wantInOrder(t, got.body, tc.want, "Continue with")
			wantInOrder(t, b.open("/leaderboard"), "Your key")
		})
	}

	// One person's callback, sent to another, signs in nobody.
	p.expect(login{claims: kim})
	callback := p.publicURL + openid.StartPath
	for range 2 {
		callback = send(t, bare, http.MethodGet, callback, "").Header.Get("Location")
	}
	for _, address := range []string{callback, regexp.MustCompile(`state=\w+`).ReplaceAllString(callback, "state=")} {
		wantInOrder(t, newBrowser(t, "").open(address), "not started in this browser")
	}
}

func TestAProviderThatWasDownSignsInOneVoterFromAnyBrowserUntilTheListsChange(t *testing.T) {
	t.Parallel()
	s, p := startWithProvider(t)
	s.deploy("One.", "Two.")
	b := newBrowser(t, p.publicURL)
	button := regexp.MustCompile(`href="` + p.publicURL + `([^"]*)"[^>]*>Continue with 127.0.0.1`).FindStringSubmatch(b.open("/login"))
	if button == nil {
		t.Fatalf("nothing leads to the provider on:\n%s", b.body)
	}
	wantInOrder(t, b.open(html.UnescapeString(button[1])), "does not answer", "Your key")

	for range 2 {
		b, _ = p.signIn(t, login{claims: verified("bo@example.com")})
		b.open("/")
		b.submit("message", "Hello!")
		b.submit("winner", "a")
	}
	if voters := must(s.Voters(t.Context(), "bo@example.com")); len(voters) != 1 || voters[0].Votes != 2 {
		t.Errorf("got the voters %v, want one with two votes", voters)
	}

	s.restart()
	wantInOrder(t, b.open("/leaderboard"), "bo@example.com")
	s.restart(func(s *settings.Settings) { s.OIDC.Voters = nil })
	wantInOrder(t, b.open("/leaderboard"), "Your key")
}
