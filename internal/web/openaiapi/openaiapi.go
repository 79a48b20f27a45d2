// Package openaiapi speaks OpenAI's protocol under /v1, so that any app or client library can
// chat with a submission, and can run battles by asking for the model "arena" or "arena:swipe".
package openaiapi

import (
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/reply"
	"gauntlet/internal/web"
)

const (
	arenaModel = "arena"
	swipeModel = "arena:swipe"
)

// API is the routes under /v1.
type API struct {
	Auth    web.Auth
	Battles *battle.Battles
	Log     *slog.Logger
}

// Mount adds the routes.
func (a *API) Mount(mux *web.Mux) {
	route := func(pattern string, handle func(*response, *http.Request, account.Caller) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			out := &response{w: w}
			caller, err := a.Auth.Admit(r, web.BearerKey(r), account.App, account.Developer)
			if err == nil {
				err = handle(out, r, caller)
			}
			if err != nil {
				out.fail(web.Report(a.Log, r.Pattern, err), err)
			}
		})
	}
	route("GET /v1/models", a.listModels)
	route("GET /v1/models/{model...}", a.getModel)
	route("POST /v1/chat/completions", a.chat)
	route("POST /v1/completions", a.complete)
	route("/v1/", func(*response, *http.Request, account.Caller) error {
		return web.ErrNoRoute.WithHint("Gauntlet has /v1/models, /v1/chat/completions and /v1/completions")
	})
}

type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	Owner   string `json:"owned_by"`
	Name    string `json:"name"` // which Open WebUI shows
}

func (a *API) models(r *http.Request, c account.Caller) ([]model, error) {
	models := []model{{battle.ChampionName, "model", 0, "gauntlet", battle.ChampionName}}
	if c.Require(account.App) == nil {
		models = append(models, model{arenaModel, "model", 0, "gauntlet", arenaModel}, model{swipeModel, "model", 0, "gauntlet", swipeModel})
	}
	deployed, err := a.Battles.Models(r.Context(), c)
	for _, s := range deployed {
		models = append(models, model{string(s.ID), "model", s.CreatedAt.Unix(), c.NameFor(s.Owner), s.Name()})
	}
	return models, err
}

func (a *API) listModels(out *response, r *http.Request, c account.Caller) error {
	models, err := a.models(r, c)
	if err == nil {
		out.write(http.StatusOK, struct {
			Object string  `json:"object"`
			Data   []model `json:"data"`
		}{"list", models})
	}
	return err
}

func (a *API) getModel(out *response, r *http.Request, c account.Caller) error {
	models, err := a.models(r, c)
	for _, m := range models {
		if name := r.PathValue("model"); m.ID == name || m.Name == name {
			out.write(http.StatusOK, m)
			return nil
		}
	}
	if err != nil {
		return err
	}
	return fault.New(fault.NotFound, "model_not_found", "no such model is deployed for this key").WithHint("/v1/models lists those that are")
}

func (out *response) write(status int, body any) {
	out.w.Header().Set("Content-Type", "application/json")
	out.w.WriteHeader(status)
	_ = json.NewEncoder(out.w).Encode(body) // the client may have gone
}

var errorTypes = map[int]string{
	http.StatusUnauthorized: "authentication_error", http.StatusForbidden: "permission_error", http.StatusTooManyRequests: "rate_limit_error",
	http.StatusInternalServerError: "server_error", http.StatusServiceUnavailable: "server_error",
}

// fail answers in OpenAI's shape: with its own status, or as the last event of a stream that has begun.
func (out *response) fail(p *web.ProblemDetails, err error) {
	var body struct {
		Error struct {
			Message string     `json:"message"`
			Type    string     `json:"type"`
			Param   *string    `json:"param"`
			Code    fault.Code `json:"code"`
		} `json:"error"`
	}
	e := &body.Error
	if e.Message, e.Code, e.Type = p.Detail, p.Code, errorTypes[p.Status]; e.Type == "" {
		e.Type = "invalid_request_error"
	}
	if param, ok := errors.AsType[paramError](err); ok {
		e.Param = new(string(param))
	} else if problems := fault.From(err).Problems; e.Code == "invalid_parameter" && len(problems) > 0 {
		e.Param = &problems[0].Field
	} else if e.Code == reply.CodeTooLong && out.chat {
		e.Param = new("messages")
	}
	if out.begun {
		out.event(body)
		return
	}
	status := p.Status
	if status == http.StatusUnprocessableEntity || status == http.StatusConflict { // clients would try a 409 again
		status = http.StatusBadRequest
	}
	maps.Copy(out.w.Header(), p.GetHeaders())
	out.write(status, body)
}

// paramError is the cause of a fault that is about one parameter.
type paramError string

func (p paramError) Error() string { return string(p) }

func badParam(name, format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "invalid_parameter", name+" "+format, args...).WithCause(paramError(name))
}
