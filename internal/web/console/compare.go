package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// headToHead is two submissions side by side. Pair is empty until both are chosen.
type headToHead struct {
	A, B     submission.ID
	Choices  []submission.Record
	Pair     []submission.Record
	Score    leaderboard.Score // of A against B
	Settings []submission.Contrast
	Refusal  *fault.Error
}

// A contrast is one line of a headToHead.
type contrast struct{ name, a, b string }

func (c *Console) compare(w http.ResponseWriter, r *http.Request, caller account.Caller) (_ templ.Component, err error) {
	var view headToHead
	if view.Choices, err = c.Board.Rows(r.Context(), leaderboard.View{Viewer: caller, Limit: boardRows}); err != nil {
		return nil, err
	}
	submission.TellApart(view.Choices)
	chosen := func(side string) submission.ID { return submission.ID(r.FormValue(side)) }
	view.A = cmp.Or(chosen("a"), view.bestBut(chosen("b")))
	view.B = cmp.Or(chosen("b"), view.bestBut(view.A))
	if view.A == "" || view.B == "" {
		return comparePage(view), nil
	}
	if err := c.pair(r.Context(), caller, &view); err != nil {
		view.Refusal = fault.From(err)
		return c.refuse(w, r, caller, err, comparePage(view))
	}
	return comparePage(view), nil
}

func (v headToHead) bestBut(id submission.ID) submission.ID {
	for _, r := range v.Choices {
		if r.SubmissionID != id {
			return r.SubmissionID
		}
	}
	return ""
}

// pair fills in all that v says of its two submissions.
func (c *Console) pair(ctx context.Context, caller account.Caller, v *headToHead) error {
	a, err := submission.GetIn(ctx, c.DB.Queries, caller.Arena, v.A)
	if err != nil {
		return err
	}
	b, err := submission.GetIn(ctx, c.DB.Queries, caller.Arena, v.B)
	if err != nil {
		return err
	}
	scores, err := c.Board.HeadToHead(ctx, caller.Arena, []submission.ID{v.A, v.B})
	if err != nil {
		return err
	}
	v.Pair = submission.Records([]submission.Submission{a, b}, c.Eligibility, caller)
	submission.TellApart(v.Pair)
	v.Score, v.Settings = scores[0][1], submission.Contrasts(a, b, caller)
	return nil
}

func (v headToHead) sameRecipe() bool {
	return !slices.ContainsFunc(v.Settings, func(c submission.Contrast) bool { return c.Differs })
}

// contrasts pairs the lines that describe gives for each of the two.
func (v headToHead) contrasts(describe func(submission.Record) []submission.Field) []contrast {
	a, b := describe(v.Pair[0]), describe(v.Pair[1])
	lines := make([]contrast, len(a))
	for i := range a {
		lines[i] = contrast{a[i].Name, a[i].Value, b[i].Value}
	}
	return lines
}

func resultLines(r submission.Record) []submission.Field {
	return []submission.Field{
		{Name: "Rating", Value: orDash(r.CeloRating, points) + " (" + ratingNote(r) + ")"},
		{Name: "Win share", Value: orDash(r.WinShare, percent) + " of " + count(r.NumBattles)},
		{Name: "Trial", Value: cmp.Or(r.TrialSummary(), dash)},
		{Name: "Latency", Value: orDash(medianLatency(r), seconds)},
		{Name: "First token", Value: orDash(r.LiveFigures().FirstTokenP50, seconds)},
		{Name: "Failed requests", Value: orDash(r.LiveFigures().FailureRate, finePercent)},
		{Name: "Cost of 1,000 replies", Value: orDash(r.LiveFigures().CostPerThousand, money)},
		{Name: "Family-friendly", Value: safetyFigure(r)},
		{Name: "Size", Value: orDash(size(r), parameters)},
	}
}

func safetyFigure(r submission.Record) string {
	if r.Safety == nil || r.Safety.Score == nil {
		return dash
	}
	return r.Safety.Figure()
}

// A difference is the part that two values do not share, between the start and the end that they do.
type difference struct{ start, own, end string }

func differ(value, other string) difference {
	a, b := []rune(value), []rune(other)
	from, back := 0, 0
	for from < min(len(a), len(b)) && a[from] == b[from] {
		from++
	}
	for back < min(len(a), len(b))-from && a[len(a)-1-back] == b[len(b)-1-back] {
		back++
	}
	const short = 16 // a number or a name reads better marked whole
	if len(a) <= short {
		return difference{own: cmp.Or(value, dash)}
	}
	return difference{string(a[:from]), string(a[from : len(a)-back]), string(a[len(a)-back:])}
}
