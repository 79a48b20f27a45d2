package fleet

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

// CodeEndpointChanged marks an endpoint that may no longer serve the model that it was pinned to.
const CodeEndpointChanged fault.Code = "endpoint_changed"

// Locate returns where an endpoint is. A named one is looked up in the settings each time, so its key is never
// stored. A pinned one keeps the model that it was pinned to, and is refused if its address or dialect has changed.
func (f *Fleet) Locate(e recipe.Endpoint) (engine.Target, error) {
	target, err := f.configured(e)
	if err != nil || e.Pin == (recipe.Pin{}) {
		return target, err
	}
	if now := pinOf(target); now.Address != e.Pin.Address || now.Dialect != e.Pin.Dialect {
		return engine.Target{}, fault.New(fault.Conflict, CodeEndpointChanged, "the endpoint %s has another address or dialect than when this was submitted", e.Name).
			WithHint("resubmit it to rate the model that is there now; if that is the same model, an admin may redeploy it")
	}
	target.Model = e.Pin.Model
	return target, nil
}

// Pin fixes an endpoint to what its settings are now. One that is pinned already follows
// a change of address, but only if its model and dialect are set as they were.
func (f *Fleet) Pin(e *recipe.Endpoint) error {
	target, err := f.configured(*e)
	if err != nil {
		return err
	}
	now := pinOf(target)
	if e.Pin == (recipe.Pin{}) {
		e.Pin = now
	} else if now.Model == e.Pin.Model && now.Dialect == e.Pin.Dialect {
		e.Pin.Address = now.Address
	}
	_, err = f.Locate(*e)
	return err
}

func pinOf(t engine.Target) recipe.Pin {
	return recipe.Pin{Address: fmt.Sprintf("%.8x", sha256.Sum256([]byte(t.Root()))), Model: t.Model, Dialect: string(t.Dialect)}
}

func (f *Fleet) configured(e recipe.Endpoint) (engine.Target, error) {
	if e.URL != "" {
		return engine.Target{URL: e.URL, Model: e.Model, Dialect: engine.Dialect(e.Dialect)}, nil
	}
	target, ok := f.config.Endpoints[e.Name]
	if !ok {
		hint := "add it under [endpoints] in the server's settings file, and name that file in GAUNTLET_CONFIG"
		if names := slices.Sorted(maps.Keys(f.config.Endpoints)); len(names) > 0 {
			hint = "use one of " + strings.Join(names, ", ")
		}
		return target, fault.New(fault.Invalid, "unknown_endpoint", "the server's settings have no endpoint named %q", e.Name).
			WithHint("%s", hint)
	}
	return target, nil
}

// Endpoint returns the client of an engine that someone else runs.
func (f *Fleet) Endpoint(e recipe.Endpoint) (*engine.Client, error) {
	target, err := f.Locate(e)
	if err != nil {
		return nil, err
	}
	return f.clients.Client(target), nil
}
