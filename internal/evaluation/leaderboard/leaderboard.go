package leaderboard

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// RollUp is what a leaderboard's rows may be gathered by.
type RollUp string

// The roll-ups. Each group shows as its best-rated submission.
const (
	ByModelGroup RollUp = "model_group"
	ByDeveloper  RollUp = "developer"
)

// View chooses and orders the rows of a leaderboard. A zero field chooses all.
type View struct {
	Viewer       account.Caller // decides the arena, what the records show, and which names Owner and Search can match
	Statuses     []lease.Status
	Imported     *bool     // only the names that files of votes brought, or only the rest
	From, Until  time.Time // of submission; Until is not included
	RankingGroup string
	Owner        string
	Search       string // in the id, name, owner or model group, whatever the case
	RollUp       RollUp
	Controlled   bool  // use the rating that controls for length and side
	Sort         Order // a group has its total battles, wins and ties, and its best submission's other figures
	Ascending    bool  // worst first; those with no figure stay last
	Offset       int
	Limit        int
}

// Rows reads the submissions that are deployed or have had a vote, best
// first, with the ratings of the latest fit. It never waits for one.
func (b *Board) Rows(ctx context.Context, view View) ([]submission.Record, error) {
	records, _, err := b.Page(ctx, view)
	return records, err
}

// Page is [Board.Rows], and also counts the view's rows on all pages.
func (b *Board) Page(ctx context.Context, view View) (records []submission.Record, total int, err error) {
	if err := view.check(); err != nil {
		return nil, 0, err
	}
	index, err := b.db.LeaderboardIndex(ctx, query.LeaderboardIndexParams{Arena: string(view.Viewer.Arena), WithTorndown: view.showsStatus(lease.Torndown)})
	if err != nil {
		return nil, 0, err
	}
	entries := view.choose(index)
	sortBy(entries, figures[ByRating], false)
	entries, groups := view.rollUp(entries)
	sortBy(entries, figures[view.Sort], view.Ascending)

	page := entries[min(max(view.Offset, 0), len(entries)):]
	records = make([]submission.Record, min(view.Limit, len(page)))
	for i := range records {
		s, err := submission.Get(ctx, b.db.Queries, submission.ID(page[i].ID))
		if err != nil {
			return nil, 0, err
		}
		records[i] = s.Record(b.eligibility, view.Viewer)
		records[i].RollUp = groups[page[i].ID]
	}
	return records, len(entries), nil
}

// entry is the little of a submission that chooses and orders it.
type entry = query.LeaderboardIndexRow

// choose returns the entries that the view shows, each in its place by the view's rating.
func (v View) choose(index []entry) (chosen []*entry) {
	v.Search = strings.ToLower(strings.TrimSpace(v.Search))
	for i := range index {
		e := &index[i]
		if e.Owner = v.Viewer.NameFor(e.Owner); v.shows(e) {
			if chosen = append(chosen, e); v.Controlled {
				e.Place = e.ControlledPlace
			}
		}
	}
	return chosen
}

func (v View) shows(e *entry) bool {
	submitted := time.UnixMilli(e.CreatedAt)
	found := func(text string) bool { return strings.Contains(strings.ToLower(text), v.Search) }
	return v.showsStatus(lease.Status(e.Status)) &&
		(v.Imported == nil || *v.Imported == (submission.Kind(e.Kind) == submission.Imported)) &&
		!submitted.Before(v.From) && (v.Until.IsZero() || submitted.Before(v.Until)) &&
		(v.RankingGroup == "" || v.RankingGroup == submission.Kind(e.Kind).RankingGroup()) &&
		(v.Owner == "" || v.Owner == e.Owner) &&
		(v.Search == "" || found(e.ID) || found(e.Name) || found(e.Owner) || found(e.ModelGroup))
}

func (v View) showsStatus(s lease.Status) bool {
	return len(v.Statuses) == 0 || slices.Contains(v.Statuses, s)
}

// rollUp keeps the first row of each group, gives it the group's totals, and also returns those under its id.
func (v View) rollUp(sorted []*entry) (best []*entry, groups map[string]*submission.RollUp) {
	if v.RollUp == "" {
		return sorted, nil
	}
	groups, byName := map[string]*submission.RollUp{}, map[string]*submission.RollUp{}
	for _, row := range sorted {
		name := row.ModelGroup
		if v.RollUp == ByDeveloper {
			name = row.Owner
		}
		group := byName[name]
		if group == nil {
			group = &submission.RollUp{Name: name}
			byName[name], groups[row.ID], best = group, group, append(best, row)
		}
		group.Submissions++
		group.NumBattles += row.Battles
		group.NumWins += row.Wins
		group.NumTies += row.Ties
	}
	for _, row := range best {
		group := groups[row.ID]
		group.WinShare = submission.WinShare(group.NumWins, group.NumTies, group.NumBattles)
		row.Battles, row.Wins, row.Ties = group.NumBattles, group.NumWins, group.NumTies
	}
	return best, groups
}

// Effects returns what length and side are worth in the latest fit, or nil if that is not known.
func (b *Board) Effects(ctx context.Context, in account.Arena) (effects *rating.Effects, err error) {
	fit, err := b.db.GetFit(ctx, string(in))
	if err == nil {
		err = json.Unmarshal([]byte(fit.Effects), &effects)
	}
	return effects, err
}
