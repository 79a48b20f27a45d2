package console

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/console/plot"
)

// How many submissions each view shows.
const boardRows, matrixRows, tradeoffRows = 50, 12, 60

// board is one page of the leaderboard.
type board struct {
	View    leaderboard.View
	Records []submission.Record
	Total   int
	Page    int // from 1
}

// viewOf reads the filters. They have the names that the API gives them.
func viewOf(r *http.Request, caller account.Caller) leaderboard.View {
	q := r.URL.Query()
	view := leaderboard.View{
		Viewer: caller, Search: strings.TrimSpace(q.Get("search")), RankingGroup: q.Get("ranking_group"), RollUp: leaderboard.RollUp(q.Get("roll_up")),
		Controlled: q.Has("controlled"), Sort: leaderboard.Order(q.Get("sort")), Ascending: q.Has("ascending"),
	}
	for status := range strings.FieldsFuncSeq(q.Get("status"), func(r rune) bool { return r == ',' }) {
		view.Statuses = append(view.Statuses, lease.Status(status))
	}
	return view
}

func (c *Console) leaderboard(_ http.ResponseWriter, r *http.Request, caller account.Caller) (_ templ.Component, err error) {
	page, _ := strconv.ParseUint(r.FormValue("page"), 10, 16) // anything else is the first
	b := board{View: viewOf(r, caller), Page: max(1, int(page))}
	b.View.Offset, b.View.Limit = (b.Page-1)*boardRows, boardRows
	b.Records, b.Total, err = c.Board.Page(r.Context(), b.View)
	return leaderboardPage(b), err
}

// best reads the top of the leaderboard under the filters, however its table is sorted.
func (c *Console) best(r *http.Request, caller account.Caller, rows int) (b board, err error) {
	b.View = viewOf(r, caller)
	b.View.Sort, b.View.Ascending, b.View.Limit = leaderboard.ByRating, false, rows
	b.Records, b.Total, err = c.Board.Page(r.Context(), b.View)
	return b, err
}

func (c *Console) matrix(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	b, err := c.best(r, caller, matrixRows)
	if err != nil {
		return nil, err
	}
	ids := make([]submission.ID, len(b.Records))
	for i, record := range b.Records {
		ids[i] = record.SubmissionID
	}
	scores, err := c.Board.HeadToHead(r.Context(), caller.Arena, ids)
	return matrixPage(b, scores), err
}

// split sets apart the records whose ratings are provisional or missing.
func (b board) split() (settled, provisional []submission.Record) {
	for _, r := range b.Records {
		if rating := ratingOf(r, b.View.Controlled); rating != nil && !rating.Provisional {
			settled = append(settled, r)
		} else {
			provisional = append(provisional, r)
		}
	}
	return settled, provisional
}

func ratingOf(r submission.Record, controlled bool) *submission.Rating {
	if controlled {
		return r.ControlledRating
	}
	return r.Rating
}

// ratingAxis holds the records' intervals. Provisional ones may run off it, since they would squash any others.
func ratingAxis(records []submission.Record, controlled bool) plot.Axis {
	var ends, provisionalEnds []float64
	for _, r := range records {
		switch rating := ratingOf(r, controlled); {
		case rating == nil:
		case rating.Provisional:
			ends, provisionalEnds = append(ends, rating.Value), append(provisionalEnds, rating.Lower, rating.Upper)
		default:
			ends = append(ends, rating.Lower, rating.Upper)
		}
	}
	if 2*len(ends) == len(provisionalEnds) { // all are provisional
		ends = provisionalEnds
	}
	return plot.Axis{Scale: plot.Whole}.Holding(ends...)
}

func votesIn(s leaderboard.Score) int64 { return s.Wins + s.Losses + s.Ties }

// winShare counts a tie as half a win, as ratings do.
func winShare(s leaderboard.Score) float64 {
	return (float64(s.Wins) + float64(s.Ties)/2) / float64(votesIn(s))
}

// heat names the style sheet's shade for a score.
func heat(s leaderboard.Score) string {
	switch share := winShare(s); {
	case votesIn(s) < 10:
	case share >= 0.6:
		return "far-ahead"
	case share >= 0.52:
		return "ahead"
	case share <= 0.4:
		return "far-behind"
	case share <= 0.48:
		return "behind"
	}
	return "level"
}
