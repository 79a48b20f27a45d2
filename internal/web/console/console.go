// Package console is Gauntlet in a browser. Every page is rendered whole on the server, and
// works without script. htmx asks for the same pages, and swaps in the part that has changed.
package console

import (
	"log/slog"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/chat"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/overview"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/web"
	"gauntlet/internal/web/openid"
)

// Console is what the pages call.
type Console struct {
	Auth        web.Auth
	Provider    *openid.Provider // nil if people sign in only with keys
	DB          *store.DB
	Battles     *battle.Battles
	Chats       *chat.Chats
	Comparisons *comparison.Comparisons
	Board       *leaderboard.Board
	Arenas      *arena.Arenas
	Lifecycle   *lifecycle.Lifecycle
	Evaluator   *safety.Evaluator
	Characters  character.Catalog
	Overview    overview.Reader
	Eligibility submission.Eligibility
	Log         *slog.Logger
}

// A route is a page or the target of a form.
type route struct {
	pattern string
	roles   []account.Role
	handle  handler
}

// A handler returns the page to show, or nil if it has answered by itself.
type handler func(http.ResponseWriter, *http.Request, account.Caller) (templ.Component, error)

// routes lists all but those that sign in and the static files.
func (c *Console) routes() []route {
	return []route{
		{"GET /{$}", slices.Concat(web.InArena, web.AtBallot), c.opening},
		{"GET /chats", web.InArena, c.forVoter(c.listChats)},
		{"POST /chats", web.InArena, c.forVoter(c.say)},
		{"GET /chats/{id}", web.InArena, c.forVoter(c.showChat)},
		{"POST /chats/{id}/vote", web.InArena, c.forVoter(c.vote)},
		{"POST /chats/{id}/stop", web.InArena, c.forVoter(c.stopReplies)},
		{"POST /chats/{id}/delete", web.InArena, c.forVoter(c.deleteChat)},

		{"GET /characters", web.InArena, c.characters},
		{"GET /characters/{id}/picture", web.InArena, c.picture},
		{"POST /characters", web.KeyHolders, c.createCharacter},
		{"POST /characters/import", web.KeyHolders, c.importCharacter},
		{"POST /characters/{id}/delete", web.KeyHolders, c.deleteCharacter},

		{"GET /leaderboard", web.Everyone, c.leaderboard},
		{"GET /leaderboard/matrix", web.Everyone, c.matrix},
		{"GET /leaderboard/tradeoffs", web.Everyone, c.tradeoffs},
		{"GET /leaderboard.csv", web.Everyone, c.leaderboardCSV},
		{"GET /compare", web.Everyone, c.compare},

		{"GET /models", web.Developers, c.models},
		{"GET /models/{id}", web.Everyone, c.model},
		{"GET /models/{id}/log", web.Developers, c.wholeLog},
		{"GET /models/{id}/battles", web.Developers, c.battles},
		{"GET /models/{id}/chat", web.Developers, c.chat},
		{"POST /models/{id}/chat", web.Developers, c.chat},
		{"POST /models/{id}/{action}", web.Developers, c.act},

		{"GET /comparisons", web.Developers, c.comparisons},
		{"GET /comparisons/{comparison}", web.Developers, c.comparison},
		{"GET /comparisons/{comparison}/report.html", web.Developers, c.downloadReport},
		{"POST /comparisons/{comparison}/submit", web.Developers, c.submitWinner},
		{"POST /comparisons/{comparison}/cancel", web.Developers, c.cancelComparison},
		{"POST /comparisons/{comparison}/delete", web.Developers, c.deleteComparison},
		{"GET /comparisons/{comparison}/vote", web.AtBallot, c.comparisonBallot},
		{"POST /comparisons/{comparison}/vote", web.AtBallot, c.voteOnComparison},
		{"GET /comparisons/{comparison}/invitations", web.Developers, c.invitations},
		{"POST /comparisons/{comparison}/invitations", web.Developers, c.invite},
		{"POST /invitations/{invitation}/revoke", web.Developers, c.revokeInvitation},

		{"GET /submit", web.Developers, c.newForm},
		{"POST /submit/fill", web.Developers, c.fillForm},
		{"POST /submit/preview", web.Developers, c.previewForm},
		{"POST /submit", web.Developers, c.submit},

		{"GET /arenas", web.Operators, c.arenas},
		{"POST /arenas", web.Operators, c.createArena},
		{"GET /arenas/{arena}", web.Operators, c.arenaSettings},
		{"POST /arenas/{arena}", web.Operators, c.changeArena},

		{"GET /operator", web.Operators, c.operator},
		{"POST /operator/keys", web.Operators, c.createKey},
		{"POST /operator/keys/{id}/revoke", web.Operators, c.revokeKey},
	}
}

// Mount adds the pages to mux.
func (c *Console) Mount(mux *web.Mux) {
	for _, route := range c.routes() {
		mux.HandleFunc(route.pattern, c.serve(route))
	}
	c.signInRoutes(mux)
	mux.HandleFunc("GET /static/", serveStatic)
	mux.HandleFunc("/", c.fallback(mux))
}

func (c *Console) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := c.Auth.AdmitSession(r, cookie(r, sessionCookie), route.roles...)
		if err == nil {
			r, caller, err = c.enterArena(w, r, caller)
		}
		if err == nil {
			err = web.ParseForm(r)
		}
		var page templ.Component
		if err == nil {
			page, err = route.handle(w, r, caller)
		}
		if err != nil {
			c.fail(w, r, caller, err)
		} else if page != nil {
			render(w, r, caller, http.StatusOK, page)
		}
	}
}
