package overview

import (
	"cmp"
	"context"

	"gauntlet/internal/platform/store"
)

// Named is what an id stands for.
type Named struct {
	ID         string
	Name       string // empty if it has none, or is gone
	Arena      string // of a submission or a comparison
	Submission bool   // or a scorer: it has a record
	Comparison string // the one that it answers or judges for
}

// Title is its name, or else its id.
func (n Named) Title() string { return cmp.Or(n.Name, n.ID) }

// lease names a submission, a scorer, or a comparison's model.
func (r Reader) lease(ctx context.Context, id string) (Named, error) {
	row, err := r.DB.NameOfLease(ctx, id)
	if store.Absent(err) {
		return Named{ID: id}, nil
	}
	return Named{ID: id, Name: row.Name, Arena: row.Arena, Submission: row.ComparisonID == "", Comparison: row.ComparisonID}, err
}
