package console

import (
	"fmt"
	"math"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"gauntlet/internal/account"
	"gauntlet/internal/arena"
	"gauntlet/internal/submission"
)

const (
	boardRows = 200
	logLines  = 5000
)

func (c *Console) leaderboard(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	board, err := c.Arena.Leaderboard(r.Context(), arena.View{Limit: boardRows})
	if err != nil {
		return nil, err
	}
	pending, err := submission.List(r.Context(), c.DB.Queries, submission.Filter{Status: submission.Pending, Limit: boardRows})
	return leaderboardPage(caller, board, submission.Records(pending, c.Eligibility)), err
}

func (c *Console) model(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	s, err := submission.Get(r.Context(), c.DB.Queries, submission.ID(r.PathValue("id")))
	if err != nil {
		return nil, err
	}
	var log []submission.LogLine
	if caller.Manages(s.Owner) {
		log, err = submission.Logs(r.Context(), c.DB.Queries, s.ID, 0, logLines)
	}
	return modelPage(caller, s.Record(c.Eligibility), log), err
}

// scale maps ratings to percentages of a plot that holds every interval on the board.
type scale struct{ low, high float64 }

func scaleOf(board []submission.Record) scale {
	s := scale{math.Inf(1), math.Inf(-1)}
	for _, r := range board {
		if r.Rating != nil {
			s.low, s.high = min(s.low, r.Rating.Lower), max(s.high, r.Rating.Upper)
		}
	}
	return s
}

func (s scale) at(rating float64) string {
	return fmt.Sprintf("%.1f%%", 3+94*(rating-s.low)/max(s.high-s.low, 1))
}

func anyDeployed(board []submission.Record) bool {
	return slices.ContainsFunc(board, func(r submission.Record) bool { return r.Status == submission.Deployed })
}

func modelURL(r submission.Record) templ.SafeURL {
	return templ.URL("/models/" + string(r.SubmissionID))
}

// orDash formats a measure, or shows that there is none.
func orDash[T any](format string, value *T) string {
	if value == nil {
		return "–"
	}
	return fmt.Sprintf(format, *value)
}
