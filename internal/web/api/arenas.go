package api

import (
	"context"
	"strconv"

	"github.com/tidwall/gjson"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) arenasRoutes() {
	handle(a, route{"create-arena", "POST /arenas", web.Operators, "Make an arena, with a champion and a leaderboard of its own"}, a.createArena)
	handle(a, route{"list-arenas", "GET /arenas", web.KeyHolders, "List your arena; an operator gets all"}, a.listArenas)
	handle(a, route{"get-arena", "GET /arenas/{arena}", web.KeyHolders, "Read your arena's rule, dates and state"}, a.getArena)
	handle(a, route{"change-arena", "PATCH /arenas/{arena}", web.Operators, "Change the fields that you send; null resets one"}, a.changeArena)
}

// NewArena asks for an arena.
type NewArena struct {
	Name account.Arena `json:"name" doc:"Up to 32 small letters, digits and dashes, from a letter. It never changes."`
	arena.Settings
}

// OfArena is the path of a route that concerns one arena.
type OfArena struct {
	Name account.Arena `path:"arena"`
}

type (
	createArenaInput struct{ Body NewArena }
	changeArenaInput struct {
		OfArena
		Body    arena.Settings
		RawBody []byte // tells a field that is null from one that is left out
	}
)

func (a *API) createArena(ctx context.Context, c account.Caller, in *createArenaInput) (arena.Arena, error) {
	return a.Arenas.Create(ctx, c, in.Body.Name, in.Body.Settings)
}

func (a *API) listArenas(ctx context.Context, c account.Caller, in *Paging) (Page[arena.Arena], error) {
	offset, err := in.position()
	if err != nil {
		return Page[arena.Arena]{}, err
	}
	all, err := a.Arenas.List(ctx, c)
	return pageOf(all[min(int(offset), len(all)):], in.Limit, func(int) string { return strconv.Itoa(int(offset) + in.Limit) }), err
}

func (a *API) getArena(ctx context.Context, c account.Caller, in *OfArena) (arena.Arena, error) {
	return a.Arenas.Get(ctx, c, in.Name)
}

func (a *API) changeArena(ctx context.Context, c account.Caller, in *changeArenaInput) (arena.Arena, error) {
	return a.Arenas.Edit(ctx, c, in.Name, in.apply)
}

func (in *changeArenaInput) apply(s *arena.Settings) {
	sent := gjson.ParseBytes(in.RawBody)
	patch(sent, "title", &s.Title, in.Body.Title)
	patch(sent, "opens_at", &s.OpensAt, in.Body.OpensAt)
	patch(sent, "closes_at", &s.ClosesAt, in.Body.ClosesAt)
	if terms := sent.Get("trial"); terms.IsObject() {
		patch(terms, "preset", &s.Trial.Preset, in.Body.Trial.Preset)
		patch(terms, "margin", &s.Trial.Margin, in.Body.Trial.Margin)
		patch(terms, "error_rate", &s.Trial.ErrorRate, in.Body.Trial.ErrorRate)
		patch(terms, "budget", &s.Trial.Budget, in.Body.Trial.Budget)
		patch(terms, "promotion", &s.Trial.Promotion, in.Body.Trial.Promotion)
	} else {
		patch(sent, "trial", &s.Trial, in.Body.Trial)
	}
}

// patch sets a field if it was sent, as a JSON merge patch does.
func patch[T comparable](sent gjson.Result, name string, field *T, value T) {
	var zero T
	if value != zero || sent.Get(name).Exists() {
		*field = value
	}
}
