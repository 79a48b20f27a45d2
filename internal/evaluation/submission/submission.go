// Package submission is what users see of a model: its owner, its lease on an engine, and its
// entry in the arena, as one record. It only reads and describes them.
package submission

import (
	"cmp"
	"time"

	"gauntlet/internal/evaluation/live"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

// ID names a submission, its lease and its entry alike, as in org-model_v3.
type ID = lease.ID

// Submission is a model's lease and its entry.
type Submission struct {
	lease.Lease
	Entry
}

// Entry is a model's place in an arena.
type Entry struct {
	Arena     account.Arena
	Kind      Kind
	ModelName string // empty when the id stands for it
	Owner     string
	Internal  bool
	Sent      []byte  // the recipe as it was sent
	Import    *Import // nil unless it came from a file of votes
	CreatedAt time.Time

	Safety   *Safety
	Withheld bool // from battles, for want of a family-friendly score
	Champion bool
	Trial    *Trial // its latest, as the challenger
	Standing Standing
}

// Import is a model as a file of votes gives it.
type Import struct {
	Name        string
	Fingerprint string // only from another server's export, where Name is that server's id
}

// Kind is Chaiverse's submission_type.
type Kind string

// The kinds.
const (
	Basic    Kind = "basic"
	Blend    Kind = recipe.BlendType
	Imported Kind = "imported" // an entry with no lease: only a name that a file of votes brought
)

// Name is what people call the submission.
func (s Submission) Name() string { return cmp.Or(s.ModelName, string(s.ID)) }

// Subject is what its id and its model group are made from.
func (s Submission) Subject() string {
	if s.Import != nil {
		return s.Import.Name
	}
	return s.Recipe.Subject()
}

// Standing is how a submission has done in battles.
type Standing struct {
	Battles, Wins, Ties int64 // of the battles that got a vote
	Failures            int64 // battles in which it gave no reply
	Live                live.Summary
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
