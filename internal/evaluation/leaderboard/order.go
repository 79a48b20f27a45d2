package leaderboard

import (
	"cmp"
	"math"
	"slices"

	"gauntlet/internal/evaluation/submission"
)

// Order is what a leaderboard is sorted by.
type Order string

// The orders. Each puts the most first, except that the lowest latency is.
const (
	ByRating   Order = ""
	ByBattles  Order = "battles"
	ByWinRatio Order = "win_ratio" // a tie is a loss
	ByWinShare Order = "win_share" // a tie is half a win
	ByNewest   Order = "newest"
	ByLatency  Order = "latency" // the median of the stress check
	BySize     Order = "size"    // in parameters
	BySafety   Order = "safety"  // the family-friendly score
)

// A figure is higher for the entry that comes first.
type figure func(*entry) (value float64, known bool)

var figures = map[Order]figure{
	ByRating:   func(e *entry) (float64, bool) { return -float64(e.Place), e.Place > 0 },
	ByBattles:  func(e *entry) (float64, bool) { return float64(e.Battles), true },
	ByWinRatio: func(e *entry) (float64, bool) { return float64(e.Wins) / float64(max(1, e.Battles)), e.Battles > 0 },
	ByWinShare: winShare,
	ByNewest:   func(e *entry) (float64, bool) { return float64(e.Seq), true },
	ByLatency:  func(e *entry) (float64, bool) { return -e.MedianLatency.Float64, e.MedianLatency.Valid },
	BySize:     func(e *entry) (float64, bool) { return float64(e.Parameters), e.Parameters > 0 },
	BySafety:   func(e *entry) (float64, bool) { return e.SafetyScore.Float64, e.SafetyScore.Valid },
}

func winShare(e *entry) (float64, bool) {
	if share := submission.WinShare(e.Wins, e.Ties, e.Battles); share != nil {
		return *share, true
	}
	return 0, false
}

// Rises reports whether the figure that the view is sorted by grows down the page.
func (v View) Rises() bool { return v.Ascending != (v.Sort == ByLatency) }

// sortBy puts the settled entries before the pause, whichever way it sorts. In each part those with no figure are last, and equals keep their order.
func sortBy(entries []*entry, f figure, ascending bool) {
	type keyed struct {
		*entry
		part int
		key  float64
		was  int
	}
	sorted := make([]keyed, len(entries))
	for i, e := range entries {
		key, known := f(e)
		switch {
		case !known:
			key = math.Inf(1)
		case !ascending:
			key = -key
		}
		if sorted[i] = (keyed{e, 0, key, i}); !e.Settled {
			sorted[i].part = 1
		}
	}
	slices.SortFunc(sorted, func(a, b keyed) int { return cmp.Or(a.part-b.part, cmp.Compare(a.key, b.key), a.was-b.was) })
	for i, k := range sorted {
		entries[i] = k.entry
	}
}
