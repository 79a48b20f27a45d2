package fleet

import (
	"context"
	"encoding/json"
	"time"

	"gauntlet/internal/model"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/engine"
)

// HoldKind marks the holds that are on deployments.
const HoldKind = "deployment"

// State is how far a deployment is.
type State string

// The states of a deployment.
const (
	Starting State = "starting"
	Ready    State = "ready"
	Failed   State = "failed" // stays so until it is provided again
)

// Size is how much an engine works on at once.
type Size struct {
	Slots         int
	ContextTokens int
}

// Placement is which engine a deployment runs, and where.
type Placement struct {
	Engine engine.Dialect `json:"engine"`
	hardware.Claim
	MaxLength int `json:"max_length"` // of one request, in tokens
	// Scoring is nil for an engine that generates.
	Scoring *checkpoint.Scoring `json:"scoring,omitempty"`
	Parsers model.Parsers       `json:"parsers,omitzero"`
}

func (p Placement) encode() string {
	encoded, _ := json.Marshal(p) // it holds only numbers and text
	return string(encoded)
}

// Deployment is an engine that serves one artifact.
type Deployment struct {
	ID       DeploymentID
	Artifact artifact.Key
	Size
	Site string
	Placement
	State     State
	URL       string
	Waiting   string    // what holds its start up, if the runtime knows
	LastError string    // of its latest death
	Proven    bool      // it has been ready, so a death is worth a restart
	Deaths    int       // in quick succession
	Since     time.Time // when it entered its state
}

// Get reads a deployment. One that nothing holds may be gone: see [store.Absent].
func Get(ctx context.Context, q *query.Queries, id DeploymentID) (Deployment, error) {
	row, err := q.GetDeployment(ctx, string(id))
	return FromRow(row), err
}

// Running is a deployment that has not failed, and so takes room.
type Running struct {
	Deployment
	Held    bool
	Primary string // the primary lease's id, if this is its engine
}

// List reads the deployments that take room.
func (f *Fleet) List(ctx context.Context, q *query.Queries) (running []Running, err error) {
	rows, err := q.ListDeployments(ctx)
	for _, row := range rows {
		if d := FromRow(row.Deployment); d.State != Failed {
			site, _ := f.find(d.Site)
			d.Replicas = site.replicas(row.PrimaryLease != "").Max
			running = append(running, Running{d, row.Holds > 0, row.PrimaryLease})
		}
	}
	return running, err
}

// FromRow decodes a deployment.
func FromRow(row query.Deployment) Deployment {
	var placement Placement
	_ = json.Unmarshal([]byte(row.Placement), &placement) // only encode writes it
	return Deployment{
		Site: row.Site, Placement: placement, ID: DeploymentID(row.ID), Artifact: artifact.Key(row.ArtifactKey),
		Size:  Size{Slots: int(row.Slots), ContextTokens: int(row.ContextTokens)},
		State: State(row.State), URL: row.URL, Waiting: row.Waiting, LastError: row.LastWords, Proven: row.Proven,
		Deaths: int(row.Deaths), Since: time.UnixMilli(row.ChangedAt),
	}
}

func save(ctx context.Context, tx store.Tx, d Deployment) error {
	return tx.UpdateDeployment(ctx, query.UpdateDeploymentParams{
		ID: string(d.ID), Placement: d.encode(), State: string(d.State), URL: d.URL, Waiting: d.Waiting, LastWords: d.LastError,
		Proven: d.Proven, Deaths: int64(d.Deaths), ChangedAt: d.Since.UnixMilli(),
	})
}
