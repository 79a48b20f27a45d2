package web

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"gauntlet/internal/platform/fault"
)

// CheckParameters refuses a query with a name that the route does not know, or with a name twice.
// Ignoring either would pass off an unfiltered list as a filtered one.
func CheckParameters(r *http.Request, known ...string) error {
	if r.URL.RawQuery == "" {
		return nil
	}
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		unknown := fault.New(fault.Invalid, "unknown_parameter", "this route has no parameter %.40q", name)
		switch {
		case len(known) == 0:
			return unknown.WithHint("it takes none")
		case !slices.Contains(known, name):
			return unknown.WithHint("it takes %s", strings.Join(known, ", "))
		case len(query[name]) > 1:
			return fault.New(fault.Invalid, "repeated_parameter", "the parameter %s is given more than once", name).
				WithHint("give it once, with commas between the values of a list")
		}
	}
	return nil
}
