package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// arenaForm is an arena's settings as they are typed.
type arenaForm struct {
	url.Values
	Refusal *fault.Error
}

// A browser's field for a time has no zone, and leaves out seconds that are 0.
const fieldMinutes, fieldSeconds = "2006-01-02T15:04", "2006-01-02T15:04:05"

func formOfArena(a arena.Arena) arenaForm {
	f := arenaForm{Values: url.Values{"title": {a.Title}, "preset": {a.Trial.Preset}, "promotion": {a.Trial.Promotion}}}
	for name, t := range map[string]*time.Time{"opens_at": a.OpensAt, "closes_at": a.ClosesAt} {
		if t != nil {
			f.Set(name, t.UTC().Format(fieldSeconds))
		}
	}
	for name, n := range map[string]float64{"margin": a.Trial.Margin, "error_rate": a.Trial.ErrorRate, "budget": float64(a.Trial.Budget)} {
		if n != 0 {
			f.Set(name, strconv.FormatFloat(n, 'f', -1, 64))
		}
	}
	return f
}

func (f arenaForm) settings() (arena.Settings, error) {
	var problems []fault.Problem
	need := func(err error, name, what string) {
		if err != nil {
			problems = append(problems, fault.Problem{Field: name, Message: "must be " + what})
		}
	}
	date := func(name string) *time.Time {
		if f.Get(name) == "" {
			return nil
		}
		t, err := time.Parse(fieldMinutes, f.Get(name))
		if err != nil {
			t, err = time.Parse(fieldSeconds, f.Get(name))
		}
		need(err, name, "a time, as in 2026-03-28T18:00")
		return &t
	}
	number := func(name string) float64 {
		n, err := strconv.ParseFloat(cmp.Or(f.Get(name), "0"), 64)
		need(err, name, "a number")
		return n
	}
	budget, err := strconv.ParseInt(cmp.Or(f.Get("budget"), "0"), 10, 64)
	need(err, "budget", "a whole number")
	s := arena.Settings{
		Title: strings.TrimSpace(f.Get("title")), OpensAt: date("opens_at"), ClosesAt: date("closes_at"),
		Trial: arena.Terms{Preset: f.Get("preset"), Margin: number("margin"), ErrorRate: number("error_rate"), Budget: budget, Promotion: f.Get("promotion")},
	}
	if problems != nil {
		return s, fault.New(fault.Invalid, "invalid_arena", "the arena's settings cannot be read").WithProblems(problems...)
	}
	return s, nil
}

// problem returns what is wrong with a field, which the API may know under trial.
func (f arenaForm) problem(name string) string {
	return cmp.Or(problemWith(f.Refusal, name), problemWith(f.Refusal, "trial."+name))
}

func (c *Console) arenas(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	all, err := c.Arenas.List(r.Context(), caller)
	return arenasPage(all, arenaForm{}), err
}

func (c *Console) createArena(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	form := arenaForm{Values: r.PostForm}
	settings, refusal := form.settings()
	if refusal == nil {
		_, refusal = c.Arenas.Create(r.Context(), caller, account.Arena(strings.TrimSpace(form.Get("name"))), settings)
	}
	if refusal == nil {
		return leave(w, r, "/arenas")
	}
	all, err := c.Arenas.List(r.Context(), caller)
	if err != nil {
		return nil, err
	}
	form.Refusal = fault.From(refusal)
	return c.refuse(w, r, caller, refusal, arenasPage(all, form))
}

func (c *Console) arenaSettings(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	a, err := c.Arenas.Get(r.Context(), caller, account.Arena(r.PathValue("arena")))
	return arenaSettingsPage(a, formOfArena(a)), err
}

func (c *Console) changeArena(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	a, err := c.Arenas.Get(r.Context(), caller, account.Arena(r.PathValue("arena")))
	if err != nil {
		return nil, err
	}
	form := arenaForm{Values: r.PostForm}
	settings, refusal := form.settings()
	if refusal == nil {
		_, refusal = c.Arenas.Update(r.Context(), caller, a.Name, settings)
	}
	if refusal == nil {
		return leave(w, r, "/arenas")
	}
	form.Refusal = fault.From(refusal)
	return c.refuse(w, r, caller, refusal, arenaSettingsPage(a, form))
}

func titleOf(a arena.Arena) string { return cmp.Or(a.Title, string(a.Name)) }

// schedule says where a competition stands, and is empty for an arena with no dates to come or keep.
func schedule(a arena.Arena) string {
	const layout = "2 Jan 2006, 15:04 UTC"
	switch {
	case a.State == arena.Upcoming && a.ClosesAt != nil:
		return "Opens on " + a.OpensAt.UTC().Format(layout) + ", and closes on " + a.ClosesAt.UTC().Format(layout) + "."
	case a.State == arena.Upcoming:
		return "Opens on " + a.OpensAt.UTC().Format(layout) + "."
	case a.ClosesAt == nil:
		return ""
	case a.Final:
		return "Closed on " + a.ClosesAt.UTC().Format(layout) + ". The leaderboard is final."
	case a.State == arena.Closed:
		return "Closed on " + a.ClosesAt.UTC().Format(layout) + ". The last votes are being counted."
	}
	return "Open for submissions and votes until " + a.ClosesAt.UTC().Format(layout) + "."
}
