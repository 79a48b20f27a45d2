package console

import (
	"net/http"
	"net/url"
	"path"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

var errNoPage = fault.New(fault.NotFound, "no_such_page", "there is no page at this address")

// fallback answers what no route does. A form's address can be left in the bar, so it leads to the nearest page above it.
func (c *Console) fallback(mux *web.Mux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page := r.URL.EscapedPath()
		if r.Method != http.MethodGet || !mux.Routes(http.MethodPost, page) {
			c.fail(w, r, account.Caller{}, errNoPage)
			return
		}
		for page != "/" && !mux.Routes(http.MethodGet, page) {
			page = path.Dir(page)
		}
		_, _ = leave(w, r, page)
	}
}

// addressOf returns the address at which the person is. For a form or an update, that is the page that sent it.
func addressOf(r *http.Request) string {
	if r.Method == http.MethodPost || fromHTMX(r) {
		// A page that holds a token sends only its origin, which says nothing.
		if from, err := url.Parse(r.Referer()); err == nil && from.Host == r.Host && from.RequestURI() != "/" {
			return localPath(from.RequestURI())
		}
	}
	return r.URL.RequestURI()
}

func signInURL(next string) string { return "/login?next=" + url.QueryEscape(next) }
