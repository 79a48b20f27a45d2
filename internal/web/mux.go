package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Mux is an [http.ServeMux] that can list its routes, so that none can escape the tests that walk them.
type Mux struct {
	mux      http.ServeMux
	patterns []string
}

// HandleFunc adds a route.
func (m *Mux) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	m.mux.HandleFunc(pattern, handler)
	m.patterns = append(m.patterns, pattern)
}

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) { m.mux.ServeHTTP(w, r) }

// Routes reports whether a route that names the method takes the path, which is escaped.
func (m *Mux) Routes(method, path string) bool {
	address, err := url.ParseRequestURI(path)
	if err != nil {
		return false
	}
	_, pattern := m.mux.Handler(&http.Request{Method: method, URL: address})
	return strings.HasPrefix(pattern, method+" ")
}

// Patterns lists the routes in the order that they were added.
func (m *Mux) Patterns() []string { return slices.Clone(m.patterns) }
