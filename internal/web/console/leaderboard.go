package console

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/console/plot"
)

// How many submissions each view shows.
const boardRows, matrixRows, tradeoffRows = 50, 12, 60

// board is one page of the leaderboard.
type board struct {
	View    leaderboard.View
	Advice  leaderboard.Advice
	Records []submission.Record
	Total   int
	Page    int // from 1
}

// viewOf reads the filters. They have the names that the API gives them.
func viewOf(r *http.Request, caller account.Caller) leaderboard.View {
	q := r.URL.Query()
	view := leaderboard.View{
		Viewer: caller, Search: strings.TrimSpace(q.Get("search")), RankingGroup: q.Get("ranking_group"), RollUp: leaderboard.RollUp(q.Get("roll_up")),
		Controlled: isOn(q.Get("controlled")), Sort: leaderboard.Order(q.Get("sort")), Ascending: isOn(q.Get("ascending")),
	}
	for status := range strings.FieldsFuncSeq(q.Get("status"), func(r rune) bool { return r == ',' }) {
		view.Statuses = append(view.Statuses, lease.Status(status))
	}
	// Pages tag a name from a file of votes as imported, though its record says torndown.
	if q.Get("status") == string(submission.Imported) {
		view.Statuses, view.Imported = nil, new(true)
	} else if len(view.Statuses) > 0 {
		view.Imported = new(false)
	}
	return view
}

// isOn reads a checkbox, or a switch as the API takes it.
func isOn(value string) bool {
	on, _ := strconv.ParseBool(value) // anything else is off
	return on || value == "on"
}

// readBoard fills in the rows of b's view, and the advice above them.
func (c *Console) readBoard(ctx context.Context, b board) (board, error) {
	in, err := c.Arenas.Get(ctx, b.View.Viewer, b.View.Viewer.Arena)
	if err != nil {
		return b, err
	}
	if b.Advice, err = c.Board.Advise(ctx, in); err != nil {
		return b, err
	}
	b.Records, b.Total, err = c.Board.Page(ctx, b.View)
	submission.TellApart(b.Records)
	return b, err
}

func (c *Console) leaderboard(_ http.ResponseWriter, r *http.Request, caller account.Caller) (_ templ.Component, err error) {
	page, _ := strconv.ParseUint(r.FormValue("page"), 10, 16) // anything else is the first
	b := board{View: viewOf(r, caller), Page: max(1, int(page))}
	b.View.Offset, b.View.Limit = (b.Page-1)*boardRows, boardRows
	b, err = c.readBoard(r.Context(), b)
	return leaderboardPage(b), err
}

// best reads the top of the leaderboard under the filters, however its table is sorted.
func (c *Console) best(r *http.Request, caller account.Caller, rows int) (board, error) {
	b := board{View: viewOf(r, caller)}
	b.View.Sort, b.View.Ascending, b.View.Limit = leaderboard.ByRating, false, rows
	return c.readBoard(r.Context(), b)
}

// verdictOn returns a record's verdict against the present champion, if it passed.
func (b board) verdictOn(r submission.Record) trial.Verdict {
	if t := r.Trial; t != nil && t.Verdict != nil && t.Verdict.Passes() && b.triedLately(r) {
		return *t.Verdict
	}
	return trial.Open
}

// triedLately reports whether a record's trial is against the present champion.
func (b board) triedLately(r submission.Record) bool {
	return r.Trial != nil && b.Advice.Champion != nil && r.Trial.Champion == *b.Advice.Champion
}

func (b board) picks(r submission.Record) bool {
	return slices.ContainsFunc(b.Advice.Ship, func(p leaderboard.Pick) bool { return p.SubmissionID == r.SubmissionID })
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
