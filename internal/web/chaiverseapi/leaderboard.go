package chaiverseapi

import (
	"math"
	"net/http"
	"time"

	"gauntlet/internal/account"
	"gauntlet/internal/arena"
	"gauntlet/internal/fault"
	"gauntlet/internal/submission"
)

type row struct {
	model
	arena.Thumbs
	// UserPreference is the rating. The client orders its table by this and two scores that we lack.
	UserPreference *float64 `json:"user_preference"`
}

func (a *API) leaderboard(r *http.Request, c account.Caller) (rows map[submission.ID]row, err error) {
	view := arena.View{Viewer: c, Limit: math.MaxInt32}
	if view.From, err = isoTime(r, "start_date"); err != nil {
		return nil, err
	}
	if view.Until, err = isoTime(r, "end_date"); err != nil {
		return nil, err
	}
	records, err := a.Arena.Leaderboard(r.Context(), view)
	if err != nil {
		return nil, err
	}
	rows = map[submission.ID]row{}
	for _, record := range records {
		thumbs, err := a.Arena.Thumbs(r.Context(), record.SubmissionID)
		if err != nil {
			return nil, err
		}
		rows[record.SubmissionID] = row{modelOf(record), thumbs, record.CeloRating}
	}
	return rows, nil
}

// isoTime reads a parameter as Python writes a date or a time. One with no zone is in UTC.
func isoTime(r *http.Request, name string) (time.Time, error) {
	text := r.URL.Query().Get(name)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime + "Z07:00", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil || text == "" {
			return t, nil
		}
	}
	return time.Time{}, fault.New(fault.Invalid, "invalid_date", "%s is %.40q, which is not a date", name, text).
		WithHint("write it as in 2026-03-28T00:00:00+00:00")
}

type competition struct {
	ID           string `json:"id"`
	Type         string `json:"type"`
	UsesFeedback bool   `json:"leaderboard_should_use_feedback"`
}

// competitions is the arena as one standing competition: with no dates and no list of submissions, it takes in all.
func competitions(*http.Request, account.Caller) ([]competition, error) {
	return []competition{{ID: "Gauntlet", Type: "default"}}, nil
}
