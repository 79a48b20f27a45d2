package export

import (
	"slices"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
)

// Filter chooses among an arena's votes, and their order. With no other field it gives all that are in the ratings, oldest first.
type Filter struct {
	Arena               account.Arena
	Since, Until        time.Time     // of the vote; Until is not included
	Submission, Against submission.ID // each on either side
	Apps, NotApps       []string
	Voter               string // as their app names them
	Source              battle.Source
	HasText             bool // only votes that have their text
	NewestFirst         bool
	Limit               int // the most rows to give; 0 is no limit
}

// admits leaves time to the scan.
func (f Filter) admits(v vote) bool {
	b := v.Vote
	fought := func(id submission.ID) bool { return id == "" || string(id) == b.A || string(id) == b.B }
	return arena.Rated(b.Uncounted) && (!f.HasText || v.hasText()) &&
		fought(f.Submission) && fought(f.Against) &&
		(len(f.Apps) == 0 || slices.Contains(f.Apps, b.App)) && !slices.Contains(f.NotApps, b.App) &&
		(f.Voter == "" || f.Voter == b.Voter) && (f.Source == "" || string(f.Source) == b.Source)
}
