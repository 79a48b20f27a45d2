package chaiverseapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"time"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

type row struct {
	model
	battle.Thumbs
	// UserPreference is the rating. The client orders its table by this and two scores that we lack.
	// It puts a null last, so a provisional rating is null here while any is settled.
	UserPreference *float64 `json:"user_preference"`
}

// board is a JSON object of rows by their ids, which keeps their order.
type board []row

func (b board) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(b))
	for i, row := range b {
		object, err := json.Marshal(map[submission.ID]any{row.SubmissionID: row})
		if err != nil {
			return nil, err
		}
		members[i] = object[1 : len(object)-1]
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func settled(r submission.Record) bool { return r.Rating != nil && !r.Rating.Provisional }

func (a *API) leaderboard(r *http.Request, c account.Caller) (rows board, err error) {
	if err := web.CheckParameters(r, "start_date", "end_date"); err != nil {
		return nil, err
	}
	view := leaderboard.View{Viewer: c, Limit: math.MaxInt32}
	if view.From, err = isoTime(r, "start_date"); err != nil {
		return nil, err
	}
	if view.Until, err = isoTime(r, "end_date"); err != nil {
		return nil, err
	}
	records, err := a.Board.Rows(r.Context(), view)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		thumbs, err := a.Battles.Thumbs(r.Context(), record.SubmissionID)
		if err != nil {
			return nil, err
		}
		preference := record.CeloRating
		if settled(records[0]) && !settled(record) {
			preference = nil
		}
		rows = append(rows, row{modelOf(record), thumbs, preference})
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
