package leaderboard

import (
	"slices"

	"gauntlet/internal/platform/fault"
)

// check refuses a filter or an order that does not exist.
func (v View) check() error {
	if _, known := figures[v.Sort]; !known {
		return fault.New(fault.Invalid, "invalid_sort", "the leaderboard cannot be sorted by %.20q", v.Sort).
			WithHint("use battles, win_share, win_ratio, newest, latency, size or safety, or leave it out to sort by rating")
	}
	if !slices.Contains([]string{"", "single", "blended"}, v.RankingGroup) {
		return fault.New(fault.Invalid, "invalid_filter", "%.20q is not a ranking group", v.RankingGroup).WithHint("use single or blended")
	}
	if !slices.Contains([]RollUp{"", ByModelGroup, ByDeveloper}, v.RollUp) {
		return fault.New(fault.Invalid, "invalid_filter", "the leaderboard cannot be grouped by %.20q", v.RollUp).WithHint("use model_group or developer")
	}
	for _, status := range v.Statuses {
		if err := status.Check(); err != nil {
			return err
		}
	}
	return nil
}
