package console

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

// Replies, names and cards are untrusted, so nothing runs or loads but our own files.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// A visit is who is looking, and at which address. Templates find it in their context.
type visit struct {
	account.Caller
	url     *url.URL
	address string // see [addressOf]
	posted  bool
	refused bool
}

type visitKey struct{}

func visitOf(ctx context.Context) visit {
	v, _ := ctx.Value(visitKey{}).(visit)
	return v
}

func (v visit) is(roles ...account.Role) bool { return v.Role != "" && v.Require(roles...) == nil }

func (v visit) under(path string) bool {
	return v.url.Path == path || strings.HasPrefix(v.url.Path, path+"/")
}

// link returns path with this visit's query, changed by names and values in turn. An empty value removes its name.
func (v visit) link(path string, changes ...string) string {
	query := v.url.Query()
	for i := 0; i+1 < len(changes); i += 2 {
		query.Set(changes[i], changes[i+1])
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// here is [visit.link] to the same page.
func (v visit) here(changes ...string) string { return v.link(v.url.Path, changes...) }

func render(w http.ResponseWriter, r *http.Request, caller account.Caller, status int, page templ.Component) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Gauntlet-Page", "true") // which a proxy's error page lacks
	w.WriteHeader(status)
	v := visit{Caller: caller, url: r.URL, address: addressOf(r), posted: r.Method == http.MethodPost, refused: status >= http.StatusBadRequest}
	_ = page.Render(context.WithValue(r.Context(), visitKey{}, v), w) // it fails only when the browser has gone
}

func fromHTMX(r *http.Request) bool { return r.Header.Get("HX-Request") == "true" }

// leave sends the browser to another of our pages, as a whole.
func leave(w http.ResponseWriter, r *http.Request, path string) (templ.Component, error) {
	if fromHTMX(r) {
		w.Header().Set("HX-Redirect", path)
	} else {
		http.Redirect(w, r, path, http.StatusSeeOther) //nolint:gosec // every caller gives a path of ours
	}
	return nil, nil
}

// refuse answers err with a page that shows it where the person can fix it.
func (c *Console) refuse(w http.ResponseWriter, r *http.Request, caller account.Caller, err error, page templ.Component) (templ.Component, error) {
	problem := web.Report(c.Log, r.Pattern, err)
	maps.Copy(w.Header(), problem.GetHeaders())
	render(w, r, caller, problem.Status, page)
	return nil, nil
}

// titles head the page of an error in plain words, which the names of HTTP's statuses are not.
var titles = map[fault.Kind]string{
	fault.Internal:        "Something went wrong",
	fault.Invalid:         "That did not work",
	fault.TooLarge:        "That is too large",
	fault.NotFound:        "Nothing is here",
	fault.Conflict:        "That cannot be done now",
	fault.Unauthenticated: "Sign in first",
	fault.Forbidden:       "You do not have access",
	fault.Busy:            "Try again later",
	fault.Unavailable:     "Not available right now",
	fault.Blocked:         "The server needs its operator",
}

// fail answers an error that no page has a place for. A page that htmx is updating stays as it is, under a notice.
func (c *Console) fail(w http.ResponseWriter, r *http.Request, caller account.Caller, err error) {
	switch f := fault.From(err); {
	case f.Kind == fault.Unauthenticated:
		_, _ = leave(w, r, signInURL(addressOf(r)))
	case fromHTMX(r):
		w.Header().Set("HX-Retarget", "#toast")
		w.Header().Set("HX-Reswap", "innerHTML")
		w.Header().Set("HX-Reselect", ".notice")
		_, _ = c.refuse(w, r, caller, err, refusal(f))
	default:
		_, _ = c.refuse(w, r, caller, err, problemPage(titles[f.Kind], f))
	}
}

// problemWith returns what f, which may be nil, says of one field.
func problemWith(f *fault.Error, field string) string {
	if f == nil {
		return ""
	}
	var messages []string
	for _, p := range f.Problems {
		if p.Field == field {
			messages = append(messages, p.Message)
		}
	}
	return forWeb(strings.Join(messages, "; "))
}
