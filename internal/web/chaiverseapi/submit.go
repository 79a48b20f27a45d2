package chaiverseapi

import (
	"encoding/json"
	"net/http"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

func (a *API) submit(r *http.Request, c account.Caller) (receipt, error) {
	body, err := web.ReadBody(r)
	if err != nil {
		return receipt{}, err
	}
	return a.submitRecipe(r, c, body)
}

// submitBlend takes a blend's recipe, and beside it an override, which must be empty.
func (a *API) submitBlend(r *http.Request, c account.Caller) (receipt, error) {
	var fields map[string]json.RawMessage
	if err := readJSON(r, &fields); err != nil {
		return receipt{}, err
	}
	var overridden map[string]json.RawMessage
	if override, ok := fields["override"]; ok && (json.Unmarshal(override, &overridden) != nil || len(overridden) > 0) {
		return receipt{}, fault.New(fault.Invalid, "override_unsupported", "a blend cannot override its members' recipes").
			WithHint("submit each variant, which shares the original's engine, and blend those")
	}
	blend := map[string]any{"submission_type": recipe.BlendType}
	for name, value := range fields {
		if name != "override" {
			blend[name] = value
		}
	}
	body, err := json.Marshal(blend)
	if err != nil {
		return receipt{}, err
	}
	return a.submitRecipe(r, c, body)
}

func (a *API) submitRecipe(r *http.Request, c account.Caller, body []byte) (receipt, error) {
	draft, err := recipe.Read(body)
	if err != nil {
		return receipt{}, err
	}
	draft.KeepChaiverseDefaults()
	s, err := a.Lifecycle.Submit(r.Context(), c, draft, "")
	return receiptFor(s), err
}

func refuseFunction(*http.Request, account.Caller) (receipt, error) {
	return receipt{}, fault.New(fault.Invalid, "function_unsupported", "Gauntlet never runs submitted code").
		WithHint("serve the function yourself, and submit it as an endpoint")
}
