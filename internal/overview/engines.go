package overview

import (
	"context"
	"time"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
)

// Engine is a deployment, failed or not.
type Engine struct {
	ID, Site, State      string
	Model                string // its repo or path
	Devices              string // in words
	Waiting, LastError   string
	Slots, ContextTokens int
	Since                time.Time // when it entered its state
	Holders              []Holder  // oldest first
}

// Holder is a lease that holds an engine.
type Holder struct {
	Named
	Evictable, Champion bool
}

func (r Reader) engines(ctx context.Context) ([]Engine, error) {
	rows, err := r.DB.DescribeEngines(ctx)
	if err != nil {
		return nil, err
	}
	holds, err := r.DB.EngineHolders(ctx)
	if err != nil {
		return nil, err
	}
	holders := map[string][]Holder{}
	for _, h := range holds {
		named, err := r.lease(ctx, h.Holder)
		if err != nil {
			return nil, err
		}
		holders[h.Resource] = append(holders[h.Resource], Holder{Named: named, Evictable: h.Evictable, Champion: h.Champion})
	}
	engines := make([]Engine, len(rows))
	for i, row := range rows {
		var served recipe.Recipe
		if err := store.Decode(row.Recipe, &served); err != nil {
			return nil, err
		}
		d := fleet.FromRow(row.Deployment)
		engines[i] = Engine{
			ID: string(d.ID), Site: d.Site, State: string(d.State), Model: served.ModelRepo, Devices: hardware.Pool(d.On).String(),
			Waiting: d.Waiting, LastError: d.LastError, Slots: d.Slots, ContextTokens: d.ContextTokens,
			Since: d.Since.UTC(), Holders: holders[string(d.ID)],
		}
	}
	return engines, nil
}

// CountEngines returns how many engines are in a state.
func (o Overview) CountEngines(state fleet.State) (n int64) {
	for _, e := range o.Engines {
		if e.State == string(state) {
			n++
		}
	}
	return n
}
