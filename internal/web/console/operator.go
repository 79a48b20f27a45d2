package console

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/overview"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/fleet"
)

// operatorView is the operator's page.
type operatorView struct {
	overview.Overview
	Queued []submission.Record // one for each of Queue
	Keys   keysView
}

func (c *Console) operatorView(r *http.Request, caller account.Caller) (v operatorView, err error) {
	if v.Overview, err = c.Overview.Read(r.Context()); err != nil {
		return v, err
	}
	pending := make([]submission.Submission, len(v.Queue))
	for i, p := range v.Queue {
		pending[i] = p.Record
	}
	v.Queued = submission.Records(pending, c.Eligibility, caller)
	if r.Header.Get("HX-Trigger") != "live" { // which has no keys in it
		v.Keys, err = c.keysView(r, caller)
	}
	return v, err
}

func (c *Console) operator(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	view, err := c.operatorView(r, caller)
	return operatorPage(view), err
}

// enginesNote goes under the number of engines that are ready.
func enginesNote(o overview.Overview) string {
	parts := []string{"running"}
	for _, state := range []fleet.State{fleet.Starting, fleet.Failed} {
		if n := o.CountEngines(state); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, state))
		}
	}
	return strings.Join(parts, "; ")
}

// pageOf returns the address of what is named, or "" if it has none.
func pageOf(n overview.Named) string {
	switch {
	case n.Submission:
		return modelURL(submission.ID(n.ID))
	case n.Comparison != "":
		return "/comparisons/" + n.Comparison + "?" + arenaParameter + "=" + n.Arena
	}
	return ""
}
