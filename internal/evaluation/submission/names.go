package submission

import (
	"cmp"
	"context"
	"strings"

	"gauntlet/internal/platform/store/query"
)

// Label returns the submission's name, with its id if another in its arena has that name.
func Label(ctx context.Context, q *query.Queries, s Submission) (string, error) {
	if s.ModelName == "" {
		return s.Name(), nil
	}
	namesakes, err := q.CountNamed(ctx, query.CountNamedParams{Name: s.ModelName, Arena: string(s.Arena)})
	if namesakes > 1 {
		return s.ModelName + " (" + string(s.ID) + ")", err
	}
	return s.ModelName, err
}

// TellApart changes the display names that several of the records share. Each gets its version, or its id if that is shared too.
func TellApart(records []Record) {
	versioned := func(r Record) string {
		id := string(r.SubmissionID)
		return r.DisplayName + " " + id[strings.LastIndex(id, "_")+1:]
	}
	names, versions := map[string]int{}, map[string]int{}
	for _, r := range records {
		names[r.DisplayName]++
		versions[versioned(r)]++
	}
	for i, r := range records {
		if versions[versioned(r)] > 1 {
			records[i].DisplayName += " (" + string(r.SubmissionID) + ")"
		} else if names[r.DisplayName] > 1 {
			records[i].DisplayName = versioned(r)
		}
	}
}

// StatusWord is the status as people are shown it. An imported name never ran here, though its record says torndown.
func (r Record) StatusWord() string {
	if r.SubmissionType == string(Imported) {
		return string(Imported)
	}
	return string(r.Status)
}

// Totals are the votes that a leaderboard's row stands for: its group's, or else its own.
func (r Record) Totals() RollUp {
	return *cmp.Or(r.RollUp, &RollUp{Submissions: 1, NumBattles: r.NumBattles, NumWins: r.NumWins, NumTies: r.NumTies, WinShare: r.WinShare})
}

// WinShare counts a tie as half a win, as ratings do. It is nil before the first battle.
func WinShare(wins, ties, battles int64) *float64 {
	if battles == 0 {
		return nil
	}
	return new((float64(wins) + float64(ties)/2) / float64(battles))
}
