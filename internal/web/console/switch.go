package console

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

const (
	// arenaCookie holds the arena that an operator last switched to. Anyone else has only their own.
	arenaCookie = "gauntlet_arena"
	// arenaParameter switches to an arena, in the address of any page.
	arenaParameter = "arena"
)

type arenaKey struct{}

// enterArena returns the caller in the arena that the request is for, and the request with that arena in its context.
func (c *Console) enterArena(w http.ResponseWriter, r *http.Request, caller account.Caller) (*http.Request, account.Caller, error) {
	// A page's forms and htmx name its arena, so a tab stays where it is when another one switches.
	name := cmp.Or(c.arenaOfPage(r, caller), account.Arena(r.URL.Query().Get(arenaParameter)), web.NamedArena(r))
	named := name != ""
	if !named && caller.Operator() {
		name = account.Arena(cookie(r, arenaCookie))
	}
	moved, err := c.Arenas.Visit(r.Context(), caller, cmp.Or(name, caller.Arena))
	if !named && fault.From(err).Kind == fault.NotFound { // the cookie is from another server at this address
		moved, err = caller, nil
	}
	if err != nil {
		return r, caller, err
	}
	if named && caller.Operator() && r.Method == http.MethodGet && !fromHTMX(r) {
		setCookie(w, r, arenaCookie, string(moved.Arena), 30*24*time.Hour)
	}
	here, err := c.Arenas.Get(r.Context(), moved, moved.Arena)
	return r.WithContext(context.WithValue(r.Context(), arenaKey{}, here)), moved, err
}

// arenaOfPage returns the arena of the submission or chat whose page an operator opens, whichever they last switched to.
func (c *Console) arenaOfPage(r *http.Request, caller account.Caller) account.Arena {
	switch {
	case strings.HasPrefix(r.URL.Path, "/models/"):
		return submission.ArenaOf(r.Context(), c.DB.Queries, caller, submission.ID(r.PathValue("id")))
	case strings.HasPrefix(r.URL.Path, "/chats/"):
		return c.Chats.ArenaOf(r.Context(), caller, chatID(r))
	}
	return ""
}

// arenaOf returns the arena that a page shows. It is zero on the pages for signing in.
func arenaOf(ctx context.Context) arena.Arena {
	a, _ := ctx.Value(arenaKey{}).(arena.Arena)
	return a
}

// pinned returns the address for a form to post to, in this page's arena.
func (v visit) pinned(path string) string {
	if !v.Operator() {
		return path
	}
	return path + "?" + arenaParameter + "=" + string(v.Arena)
}

// htmxHeaders keeps htmx's requests in this page's arena.
func (v visit) htmxHeaders() string { return `{"` + web.ArenaHeader + `": "` + string(v.Arena) + `"}` }
