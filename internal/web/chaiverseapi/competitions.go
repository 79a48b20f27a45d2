package chaiverseapi

import (
	"context"
	"math"
	"net/http"
	"slices"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

// A competition with no dates and no list of submissions is a standing one, which takes in all.
type competition struct {
	ID           string `json:"id"`
	Type         string `json:"type"`
	UsesFeedback bool   `json:"leaderboard_should_use_feedback"`

	DisplayName string          `json:"display_name,omitempty"`
	Submitting  dateRange       `json:"submission_date_range,omitzero"`
	Evaluating  dateRange       `json:"evaluation_date_range,omitzero"`
	Submissions []submission.ID `json:"submissions,omitzero"` // those on its leaderboard, best first
}

type dateRange struct {
	Start string `json:"start_date,omitempty"`
	End   string `json:"end_date,omitempty"`
}

// competitions ends with the caller's arena, since the client takes the last as current.
// An operator gets every other arena with dates before it.
func (a *API) competitions(r *http.Request, c account.Caller) (any, error) {
	if err := web.CheckParameters(r, "status"); err != nil {
		return nil, err
	}
	status := r.URL.Query().Get("status")
	if !slices.Contains([]string{"", "submitting", "evaluating"}, status) {
		return nil, fault.New(fault.Invalid, "invalid_filter", "%.20q is not a competition's status", status).WithHint("use submitting or evaluating")
	}
	arenas, err := a.Arenas.List(r.Context(), c)
	if err != nil {
		return nil, err
	}
	all, own := []competition{}, []competition{}
	for _, each := range arenas {
		if each.Name != c.Arena && !dated(each) || status != "" && each.State != arena.Open { // an open arena is in both statuses
			continue
		}
		made, err := a.competitionOf(r.Context(), c, each)
		if err != nil {
			return nil, err
		}
		if each.Name == c.Arena {
			own = append(own, made)
		} else {
			all = append(all, made)
		}
	}
	all = append(all, own...)
	if status != "" { // only later clients send it, and they expect an object
		return map[string][]competition{"competitions": all}, nil
	}
	return all, nil
}

func dated(a arena.Arena) bool { return a.OpensAt != nil || a.ClosesAt != nil }

func (a *API) competitionOf(ctx context.Context, c account.Caller, in arena.Arena) (competition, error) {
	made := competition{ID: string(in.Name), Type: "default", DisplayName: in.Title}
	if in.Name == account.DefaultArena {
		made.ID = "Gauntlet"
	}
	if !dated(in) {
		return made, nil
	}
	made.Submitting = dateRange{dateOrNone(in.OpensAt), dateOrNone(in.ClosesAt)}
	made.Evaluating, made.Submissions = made.Submitting, []submission.ID{}
	viewer, err := a.Arenas.Visit(ctx, c, in.Name)
	if err != nil {
		return made, err
	}
	records, err := a.Board.Rows(ctx, leaderboard.View{Viewer: viewer, Limit: math.MaxInt32})
	for _, record := range records {
		made.Submissions = append(made.Submissions, record.SubmissionID)
	}
	return made, err
}

func dateOrNone(t *time.Time) string {
	if t == nil {
		return ""
	}
	return timestamp(*t)
}
