package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestEveryAddressOfTheConsoleOpensAgainAndSigningInReturnsToIt(t *testing.T) {
	t.Parallel()
	const formsPage = "/somewhere?a=1&b=2"
	tr := newTour(t, start(t))
	admin, forms := browserOf(t, tr.URL, tr.Key), 0
	for _, route := range tr.routes {
		r := tr.specimen(route)
		if !r.toConsole() || !strings.Contains(route, " ") || strings.HasPrefix(r.path, "/log") || r.path == "/invitation" {
			continue
		}
		want := strings.TrimSuffix(r.path+"?"+r.query, "?")
		if r.method == http.MethodPost {
			forms, want = forms+1, formsPage
			if admin.open(r.path); admin.StatusCode == http.StatusMethodNotAllowed || strings.Contains(admin.body, "no page at this address") {
				t.Errorf("%s: its address answers %s", route, admin.Status)
			}
		}
		r = r.with("Referer", tr.URL+formsPage)
		if got := tr.visit("no key", r); got.StatusCode != http.StatusOK && got.Header.Get("Location") != "/login?next="+url.QueryEscape(want) {
			t.Errorf("%s: signing in is %s at %q, want it to return to %s", route, got.Status, got.Header.Get("Location"), want)
		}
		got := tr.visit("admin", r)
		if r.method == http.MethodPost && strings.Contains(got.body, "<body") {
			wantInOrder(t, got.body, `data-address="/somewhere?a=1&amp;b=2"`)
		}
		if strings.HasPrefix(got.Header.Get("Content-Type"), "text/html") {
			wantNone(t, got.body, "`gauntlet", "--hf-token")
		}
	}
	if admin.open("/operator/nothing"); admin.StatusCode != http.StatusNotFound || forms < 10 {
		t.Errorf("an address of no form answers %s, after %d forms", admin.Status, forms)
	}
}
