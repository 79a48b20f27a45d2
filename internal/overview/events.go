package overview

import (
	"context"
	"time"

	"gauntlet/internal/platform/activity"
)

// Event is a change of a status, a trial, the champion or a key, or trouble with an engine.
type Event struct {
	Sequence      int64
	At            time.Time
	About         Named
	Kind, Message string
}

// events names an engine by its model, for as long as it is among those given.
func (r Reader) events(ctx context.Context, engines []Engine) ([]Event, error) {
	rows, err := r.DB.LatestEvents(ctx, maxEvents)
	if err != nil {
		return nil, err
	}
	models := map[string]string{}
	for _, e := range engines {
		models[e.ID] = e.Model
	}
	events := make([]Event, len(rows))
	for i, row := range rows {
		about := Named{ID: row.SubmissionID}
		switch activity.Kind(row.Kind) {
		case activity.Crash:
			about.Name = models[about.ID]
		case activity.Key:
			about.Name, err = r.DB.OwnerOfKey(ctx, about.ID)
		default:
			about, err = r.lease(ctx, about.ID)
		}
		if err != nil {
			return nil, err
		}
		events[i] = Event{Sequence: row.ID, At: time.UnixMilli(row.HappenedAt).UTC(), About: about, Kind: row.Kind, Message: row.Message}
	}
	return events, nil
}
