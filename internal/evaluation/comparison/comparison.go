// Package comparison has models answer one set of prompts, and a judge model or people choose between their replies. It is one
// durable job: each call is stored as it ends, and is reused by the owner's later comparisons. It touches no champion, trial or rating.
package comparison

import (
	"context"
	"time"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/generate"
	"gauntlet/internal/serving/lease"
)

// Config is what the operator decides about comparisons.
type Config struct {
	Retries   job.Policy    // for an engine that cannot answer at all
	Retention time.Duration // after which a comparison's text is erased; zero for never
}

// Comparisons starts comparisons, works their jobs and reports on them.
type Comparisons struct {
	Config    Config
	DB        *store.DB
	Jobs      *job.Queue
	Leases    *lease.Leases
	Lifecycle *lifecycle.Lifecycle
	Battles   *battle.Battles
	Generator generate.Generator
}

// ID names a comparison.
type ID string

// State is where a comparison is in its life.
type State string

// The states. People can vote on one that is Voting or Done.
const (
	Running   State = "running"
	Voting    State = "voting" // its judge is people, and all its replies are stored
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// People is the judge of a comparison that has no judge model.
const People = "people"

// Comparison is models answering one set of prompts.
type Comparison struct {
	ID        ID         `json:"id"`
	Owner     string     `json:"owner"`
	State     State      `json:"state" enum:"running,voting,done,failed,cancelled"`
	Reason    string     `json:"reason,omitempty" doc:"Why it failed."`
	Models    []Model    `json:"models" doc:"The first is the baseline."`
	Judge     *Model     `json:"judge_model" doc:"Null if people judge."`
	Rubric    string     `json:"rubric,omitempty"`
	Prompts   int        `json:"prompts"`
	Budget    int        `json:"budget,omitempty"`
	Plan      Plan       `json:"plan"`
	Progress  *Progress  `json:"progress" doc:"Null unless it is running."`
	Expired   bool       `json:"expired" doc:"Its text is past the retention period, and only its figures are left."`
	CreatedAt time.Time  `json:"created_at"`
	EndedAt   *time.Time `json:"ended_at"`

	arena account.Arena
	run   int64 // rises each time that it is started or stopped, so that older jobs know they are stale
}

// Model is one of a comparison's models, or its judge.
type Model struct {
	Name  string       `json:"name"`
	Price *fleet.Price `json:"price" doc:"Null unless the settings give one."`

	Place int      `json:"-"` // among the models; judgePlace for the judge
	Lease lease.ID `json:"-"` // has its resolved recipe; empty for ready replies
	Sent  []byte   `json:"-"` // its recipe as it was sent; empty for ready replies
	// Submission is the one that it stands for, if any.
	Submission lease.ID `json:"submission,omitempty"`

	answered bool
}

const judgePlace = -1

// Progress is how far a running comparison is.
type Progress struct {
	Step        string   `json:"step"`
	Done        int      `json:"done" doc:"Replies and judgments, made now or reused."`
	Total       int      `json:"total" doc:"The most that it may need."`
	SecondsLeft *float64 `json:"seconds_left" doc:"At the pace of this step, without the time that later models take to load."`
}

var errNotFound = fault.New(fault.NotFound, "comparison_not_found", "there is no such comparison").WithHint("`gauntlet comparisons` lists yours")

// Get reads a comparison that the caller owns, or any in their arena for an admin.
func (cs *Comparisons) Get(ctx context.Context, c account.Caller, id ID) (Comparison, error) {
	found, err := read(ctx, cs.DB.Queries, id)
	if err == nil && (found.arena != c.Arena || !c.Manages(found.Owner)) {
		return Comparison{}, errNotFound
	}
	return found, err
}

// List reads the caller's comparisons, or everyone's for an admin: those made before the given one, newest first.
func (cs *Comparisons) List(ctx context.Context, c account.Caller, before ID, limit int) ([]Comparison, error) {
	filter := query.ListComparisonsParams{Arena: string(c.Arena), Before: string(before), RowLimit: int32(limit)}
	if c.Role != account.Admin {
		filter.Owner = c.Owner
	}
	ids, err := cs.DB.ListComparisons(ctx, filter)
	all := make([]Comparison, len(ids))
	for i, id := range ids {
		if all[i], err = read(ctx, cs.DB.Queries, ID(id)); err != nil {
			return nil, err
		}
	}
	return all, err
}

func read(ctx context.Context, q *query.Queries, id ID) (Comparison, error) {
	row, err := q.GetComparison(ctx, string(id))
	if store.Absent(err) {
		return Comparison{}, errNotFound
	}
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{
		ID: id, Owner: row.Owner, State: State(row.State), Reason: row.Reason, Rubric: row.Rubric, Prompts: int(row.Prompts), Budget: int(row.Budget),
		Expired: row.Expired, CreatedAt: time.UnixMilli(row.CreatedAt).UTC(), arena: account.Arena(row.Arena), run: row.Run,
	}
	if row.EndedAt > 0 {
		c.EndedAt = new(time.UnixMilli(row.EndedAt).UTC())
	}
	if err := store.Decode(row.Plan, &c.Plan); err != nil {
		return c, err
	}
	if err := store.Decode(row.Progress, &c.Progress); err != nil {
		return c, err
	}
	models, err := q.ComparisonModels(ctx, string(id))
	for _, row := range models {
		m := Model{Name: row.Name, Place: int(row.Place), Lease: lease.ID(row.LeaseID), Sent: []byte(row.RecipeSent), Submission: lease.ID(row.SubmissionID), answered: row.Answered}
		if err := store.Decode(row.Price, &m.Price); err != nil {
			return c, err
		}
		if m.Place == judgePlace {
			c.Judge = &m
		} else {
			c.Models = append(c.Models, m)
		}
	}
	return c, err
}

// leased returns the models that have a lease, the judge among them.
func (c Comparison) leased() (models []Model) {
	for _, m := range c.Models {
		if m.Lease != "" {
			models = append(models, m)
		}
	}
	if c.Judge != nil {
		models = append(models, *c.Judge)
	}
	return models
}
