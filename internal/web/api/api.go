// Package api is Gauntlet's own HTTP protocol, under /api/v1. Each route is
// declared with the roles that may call it, and the OpenAPI document is made
// from those declarations.
package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	fastjson "github.com/go-json-experiment/json/v1"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/reward"
	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/web"
)

// Prefix starts the path of every route.
const Prefix = "/api/v1"

// API is what the routes call.
type API struct {
	Auth        web.Auth
	DB          *store.DB
	Arenas      *arena.Arenas
	Lifecycle   *lifecycle.Lifecycle
	Battles     *battle.Battles
	Board       *leaderboard.Board
	Comparisons *comparison.Comparisons
	Characters  character.Catalog
	Evaluator   *safety.Evaluator
	Rewards     *reward.Trainer
	Eligibility submission.Eligibility
	Log         *slog.Logger

	huma huma.API
}

// Mount adds the routes to mux.
func (a *API) Mount(mux *web.Mux) {
	config := huma.DefaultConfig("Gauntlet", "1")
	// huma decodes each body twice, and this has the rules of encoding/json at several times its speed.
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: fastjson.Unmarshal}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	config.OpenAPIPath = Prefix + "/openapi"
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the docs page would load scripts from elsewhere
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}}
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	a.huma = humago.New(mux, config)

	a.arenasRoutes()
	a.keyRoutes()
	a.submissionRoutes()
	a.safetyRoutes()
	a.arenaRoutes()
	a.characterRoutes()
	a.leaderboardRoutes()
	a.voteRoutes()
	a.feedbackRoutes()
	a.rewardRoutes()
	a.exportRoutes()
	a.comparisonRoutes()
	a.invitationRoutes()
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) { web.WriteProblem(w, web.ErrNoRoute) })
}

// schemaName keeps a comparison's types apart from the arena's, many of which have the same names.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if slices.Contains([]string{"comparison", "contest", "promptset"}, path.Base(t.PkgPath())) {
		return "Compare" + name
	}
	return name
}

// route describes one operation.
type route struct {
	id      string
	pattern string // the method, a space, and the path after Prefix
	roles   []account.Role
	summary string
}

type callerKey struct{}

type output[T any] struct{ Body T }

// handle registers a route. The caller is admitted before the body is read.
func handle[In, Out any](a *API, r route, handler func(context.Context, account.Caller, *In) (Out, error)) {
	method, path, _ := strings.Cut(r.pattern, " ")
	limit := web.BodyLimitOf(method, Prefix+path)
	admitted := r.roles
	if !slices.Contains(admitted, account.Operator) {
		admitted = append([]account.Role{account.Admin}, admitted...)
	}
	operation := huma.Operation{
		OperationID: r.id, Method: method, Path: Prefix + path, Summary: r.summary, MaxBodyBytes: limit.Bytes, BodyReadTimeout: limit.Time,
		Security:    []map[string][]string{{"key": {}}},
		Extensions:  map[string]any{"x-roles": admitted},
		Middlewares: huma.Middlewares{a.admit(r)},
	}
	huma.Register(a.huma, operation, func(ctx context.Context, in *In) (*output[Out], error) {
		caller, _ := ctx.Value(callerKey{}).(account.Caller)
		if err := a.resolveNames(ctx, caller, in); err != nil {
			return nil, web.Report(a.Log, r.id, err)
		}
		out, err := handler(ctx, caller, in)
		if err != nil {
			return nil, web.Report(a.Log, r.id, err)
		}
		return &output[Out]{out}, nil
	})
}

func (a *API) admit(r route) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		request, w := humago.Unwrap(ctx)
		caller, err := a.Auth.Admit(request, web.BearerKey(request), r.roles...)
		if err == nil {
			err = web.CheckParameters(request, queryParameters(ctx.Operation())...)
		}
		if err != nil {
			web.WriteProblem(w, web.Report(a.Log, r.id, err))
			return
		}
		request.Header.Set("Content-Type", "application/json") // curl -d calls every body a form
		next(huma.WithValue(ctx, callerKey{}, caller))
	}
}

func queryParameters(operation *huma.Operation) (names []string) {
	for _, p := range operation.Parameters {
		if p.In == "query" {
			names = append(names, p.Name)
		}
	}
	return names
}

// huma makes its own errors, for a body or parameter that fails its schema, through a global.
func init() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		if message == "cannot read request body" || status == http.StatusRequestTimeout { // huma takes the first for its own fault
			return web.ProblemFor(web.Unread(errors.Join(causes...)))
		}
		f := fault.New(fault.Invalid, "invalid_request", "the request is not valid (%s)", message).
			WithHint("%s/openapi.json describes each route", Prefix)
		for _, cause := range causes {
			// A detail's Value is left out: it is the body, which may hold a token.
			if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				f.Problems = append(f.Problems, fault.Problem{Field: strings.TrimPrefix(detail.Location, "body."), Message: detail.Message})
			}
		}
		p := web.ProblemFor(f)
		p.Status, p.Title = status, http.StatusText(status)
		return p
	}
}
