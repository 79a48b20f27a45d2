// Package submission is the record of one recipe's life: its owner, status,
// stage, log and standing. It reads and describes submissions; only package
// lifecycle changes their status.
package submission

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
)

// ID names a submission, as in org-model_v3.
type ID string

// Submission is a recipe with an owner, an id and a status.
type Submission struct {
	ID       ID
	Seq      int64 // its place among all submissions
	Kind     Kind
	Owner    string
	Internal bool
	Sent     []byte          // the recipe as it was sent
	Task     checkpoint.Task // of a scorer

	Speaker
	Model   *Model    // nil until the hub has been asked, and for an endpoint or a blend
	Members []Speaker // of a blend

	Status    Status
	Reason    string
	CreatedAt time.Time
	ChangedAt time.Time

	Run            int64 // rises with each change of status, so that older jobs know they are stale
	Stage          Stage // where the pipeline is or stopped; NoStage once it has passed
	StageStartedAt time.Time
	StageTimes     []time.Duration // of the latest run's stages that have ended or were stopped, in order
	HeartbeatAt    time.Time
	WaitingReason  string
	Progress       *Progress
	Stress         *Stress

	Safety *Safety

	Withheld bool // from battles, for want of a family-friendly score
	Champion bool
	Trial    *Trial // its latest, as the challenger
	Standing Standing
}

// Kind is Chaiverse's submission_type.
type Kind string

// The kinds.
const (
	Basic      Kind = "basic"
	Blend      Kind = recipe.BlendType
	Imported   Kind = "imported" // only a name that a file of votes brought; it cannot be deployed
	ScorerKind Kind = "scorer"   // the server's own; it is in no list and no battle: see [Runner]
)

// Model is what the Uploader learned of the weights.
type Model struct {
	checkpoint.Facts
	checkpoint.Sizes
	// Origin is where the weights are built from: the recipe's repo, or a quantized copy of it.
	Origin checkpoint.Origin `json:"origin"`
	// Scoring is how a scorer's output is read.
	Scoring *checkpoint.Scoring `json:"scoring,omitempty"`
}

// Progress is how far the running stage is.
type Progress struct {
	Step  string `json:"step"`
	Done  int64  `json:"done"`
	Total int64  `json:"total" doc:"0 when it is not known."`
	Bytes bool   `json:"bytes" doc:"Whether done and total count bytes."`
}

// Standing is how a submission has done in battles.
type Standing struct {
	Battles, Wins, Ties int64 // of the battles that got a vote
	Failures            int64 // battles in which it gave no reply
	Rating              *Rating
	Controlled          *Rating // as if all replies had the same length and side
}

// Rating is a submission's place in the latest fit of all votes.
type Rating struct {
	Value       float64 `json:"value"`
	Lower       float64 `json:"lower" doc:"The low end of the 95% interval."`
	Upper       float64 `json:"upper"`
	Rank        *int    `json:"rank" doc:"Among the eligible submissions; null for the others."`
	BestRank    *int    `json:"best_rank" doc:"With worst_rank, the ranks that the intervals allow."`
	WorstRank   *int    `json:"worst_rank"`
	Provisional bool    `json:"provisional"`
	Why         string  `json:"provisional_reason,omitempty"`
}

// Name is what people call the submission.
func (s Submission) Name() string { return cmp.Or(s.Recipe.ModelName, string(s.ID)) }

// Warm reports whether s has passed its pipeline, and still holds what it answers with.
func (s Submission) Warm() bool {
	return s.Status == Deployed || s.Status == Inactive && s.Stage == NoStage
}

// Get reads one submission.
func Get(ctx context.Context, q *query.Queries, id ID) (Submission, error) {
	row, err := q.GetSubmission(ctx, string(id))
	if store.Absent(err) {
		return Submission{}, fault.New(fault.NotFound, "submission_not_found", "there is no submission %.80q", id).
			WithHint("`gauntlet list` shows the ids")
	}
	if err != nil {
		return Submission{}, err
	}
	return assemble(ctx, q, row.Submission, row.Standing)
}

// LockAll keeps everyone else from changing any submission until tx ends. One lock
// serves for all, because a change of champion or an eviction reaches other
// submissions, and such writes are few. Votes do not take it.
func LockAll(ctx context.Context, tx store.Tx) error { return tx.LockCounter(ctx, "submissions") }

// Lock is [LockAll], and then [Get].
func Lock(ctx context.Context, tx store.Tx, id ID) (Submission, error) {
	if err := LockAll(ctx, tx); err != nil {
		return Submission{}, err
	}
	return Get(ctx, tx.Queries, id)
}

// Filter chooses submissions. A zero field chooses all.
type Filter struct {
	Owner  string
	Status Status
	Before int64 // only those with a lower Seq
	Limit  int
}

// List reads submissions, newest first.
func List(ctx context.Context, q *query.Queries, f Filter) ([]Submission, error) {
	rows, err := q.ListSubmissions(ctx, query.ListSubmissionsParams{
		Owner: f.Owner, Status: string(f.Status),
		Before: cmp.Or(f.Before, math.MaxInt64), RowLimit: int32(cmp.Or(f.Limit, math.MaxInt32)),
	})
	if err != nil {
		return nil, err
	}
	subs := make([]Submission, len(rows))
	for i, row := range rows {
		if subs[i], err = assemble(ctx, q, row.Submission, row.Standing); err != nil {
			return nil, err
		}
	}
	return subs, nil
}

// Queue reads the pending submissions, scorers among them, oldest first.
func Queue(ctx context.Context, q *query.Queries, limit int) ([]Submission, error) {
	rows, err := q.PendingSubmissions(ctx, int32(limit))
	if err != nil {
		return nil, err
	}
	subs := make([]Submission, len(rows))
	for i, row := range rows {
		if subs[i], err = assemble(ctx, q, row.Submission, row.Standing); err != nil {
			return nil, err
		}
	}
	return subs, nil
}

// Contestants reads the submissions that are in battles, newest first.
func Contestants(ctx context.Context, q *query.Queries) ([]Submission, error) {
	deployed, err := List(ctx, q, Filter{Status: Deployed})
	return slices.DeleteFunc(deployed, func(s Submission) bool { return s.Withheld }), err
}

func assemble(ctx context.Context, q *query.Queries, row query.Submission, standing query.Standing) (Submission, error) {
	s := Submission{
		ID: ID(row.ID), Seq: row.Seq, Kind: Kind(row.Kind), Champion: row.Champion, Owner: row.Owner, Internal: row.Internal,
		Sent: []byte(row.RecipeSent), Task: checkpoint.Task(row.Task), Withheld: row.Withheld,
		Speaker: Speaker{Dialect: engine.Dialect(row.Dialect), Artifact: artifact.Key(row.ArtifactKey), Deployment: fleet.DeploymentID(row.DeploymentID)},
		Status:  Status(row.Status), Reason: row.StatusReason,
		CreatedAt: time.UnixMilli(row.CreatedAt).UTC(), ChangedAt: time.UnixMilli(row.ChangedAt).UTC(),
		Run: row.Run, Stage: Stage(row.Stage), WaitingReason: row.WaitingReason,
		StageStartedAt: time.UnixMilli(row.StageStartedAt).UTC(), HeartbeatAt: time.UnixMilli(row.HeartbeatAt),
		Standing: Standing{Battles: standing.Battles, Wins: standing.Wins, Ties: standing.Ties, Failures: standing.Failures},
	}
	err := errors.Join(
		decode(row.Recipe, &s.Recipe),
		decode(row.Reward, &s.Reward),
		decode(row.Model, &s.Model),
		decode(row.Members, &s.Members),
		decode(row.Safety, &s.Safety),
		decode(row.StageTimes, &s.StageTimes),
		decode(row.Progress, &s.Progress),
		decode(row.Stress, &s.Stress),
		decode(standing.Rating, &s.Standing.Rating),
		decode(standing.Controlled, &s.Standing.Controlled),
	)
	if err == nil && row.TrialID != 0 {
		s.Trial, err = GetTrial(ctx, q, TrialID(row.TrialID))
	}
	if err != nil {
		return Submission{}, fmt.Errorf("read submission %s: %w", row.ID, err)
	}
	return s, nil
}

func decode(column string, into any) error {
	if column == "" {
		return nil
	}
	return json.Unmarshal([]byte(column), into)
}
