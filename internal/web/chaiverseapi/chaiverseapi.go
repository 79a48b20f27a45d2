// Package chaiverseapi is Chaiverse's protocol, under /chaiverse, as Chai's Python
// client speaks it: success is exactly 200, and every answer is JSON. The protocol
// changes state on GET, so a caller is known by a key in a header and never by a
// cookie, which a browser would send with any link.
package chaiverseapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/web"
)

const prefix = "/chaiverse"

// API is what the routes call.
type API struct {
	Auth        web.Auth
	DB          *store.DB
	Arenas      *arena.Arenas
	Lifecycle   *lifecycle.Lifecycle
	Battles     *battle.Battles
	Board       *leaderboard.Board
	Evaluator   *safety.Evaluator
	Eligibility submission.Eligibility
	Log         *slog.Logger
}

var (
	errNoRoute = web.ErrNoRoute.WithHint("docs/chaiverse.md lists the routes")
	errNoKey   = account.ErrNoKey.WithHint("pass developer_key to the call, or send the header Authorization: Bearer KEY")
)

// Mount adds the routes to mux.
func (a *API) Mount(mux *web.Mux) {
	handle(mux, a, "POST /models/submit", web.Developers, a.submit)
	handle(mux, a, "POST /models/submit_blend", web.Developers, a.submitBlend)
	handle(mux, a, "POST /models/submit_function", web.Developers, refuseFunction)
	handle(mux, a, "GET /models/{$}", web.Developers, a.statuses)
	handle(mux, a, "GET /models/{id}", web.KeyHolders, a.info)
	handle(mux, a, "GET /models/{id}/deactivate", web.Developers, changing(a.Lifecycle.Deactivate))
	handle(mux, a, "GET /models/{id}/redeploy", web.Developers, changing(a.redeploy))
	handle(mux, a, "GET /models/{id}/teardown", web.Developers, changing(a.Lifecycle.Teardown))
	handle(mux, a, "GET /models/{id}/evaluate", web.Developers, changing(a.Evaluator.Evaluate))
	handle(mux, a, "POST /models/{id}/chat", web.Developers, a.chat)
	handle(mux, a, "GET /feedback/{id}", web.KeyHolders, a.feedback)
	handle(mux, a, "GET /leaderboard", web.Everyone, a.leaderboard)

	// The client cannot send a key for this one. Without a key it gets the default arena, which is a constant.
	open := *a
	open.Auth.OpenVoting = true
	handle(mux, &open, "GET /competitions", web.Everyone, a.competitions)

	mux.HandleFunc(prefix+"/", func(w http.ResponseWriter, _ *http.Request) { web.WriteProblem(w, errNoRoute) })
}

type handler[Out any] func(*http.Request, account.Caller) (Out, error)

// handle registers a route, whose pattern is a method, a space, and the path after the prefix.
func handle[Out any](mux *web.Mux, a *API, pattern string, roles []account.Role, answer handler[Out]) {
	method, path, _ := strings.Cut(pattern, " ")
	mux.HandleFunc(method+" "+prefix+path, func(w http.ResponseWriter, r *http.Request) {
		var out Out
		caller, err := a.admit(r, roles)
		if err == nil {
			out, err = answer(r, caller)
		}
		if err != nil {
			web.WriteProblem(w, web.Report(a.Log, r.Pattern, err))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(out) // the client may have gone
	})
}

func (a *API) admit(r *http.Request, roles []account.Role) (account.Caller, error) {
	caller, err := a.Auth.Admit(r, cmp.Or(web.BearerKey(r), r.Header.Get("developer_key")), roles...)
	if errors.Is(err, account.ErrNoKey) {
		return caller, errNoKey
	}
	return caller, err
}

func addressed(r *http.Request) submission.ID { return submission.ID(r.PathValue("id")) }

func readJSON(r *http.Request, into any) error {
	body, err := web.ReadBody(r)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fault.New(fault.Invalid, "invalid_request", "the request is not valid (%v)", err).WithHint("docs/chaiverse.md describes each route")
	}
	return nil
}

// timestamp is the one form that Python's fromisoformat reads in every version.
func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000-07:00") }
