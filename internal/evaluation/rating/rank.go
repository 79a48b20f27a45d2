package rating

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// sameRating is the gap, in points, below which two ratings differ only by rounding.
const sameRating = 1e-6

// Rank sorts ratings, which may be any part of a table, and ranks them among themselves.
// Provisional models follow the settled ones. The disconnected are last, since their ratings cannot be set against the others'.
func Rank(ratings []Rating) {
	tier := func(r Rating) int {
		switch {
		case r.Why == whyDisconnected:
			return 2
		case r.Provisional:
			return 1
		}
		return 0
	}
	slices.SortFunc(ratings, func(a, b Rating) int {
		return cmp.Or(cmp.Compare(tier(a), tier(b)), cmp.Compare(b.Rating, a.Rating))
	})
	for i, r := range ratings {
		ratings[i].Rank = i + 1
		if i > 0 && tier(ratings[i-1]) == tier(r) && ratings[i-1].Rating-r.Rating < sameRating {
			ratings[i].Rank = ratings[i-1].Rank
		}
	}
	slices.SortFunc(ratings, func(a, b Rating) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), strings.Compare(a.Model, b.Model))
	})
	spread(ratings)
}

// spread gives each model the ranks that it could hold: it is surely behind a model
// whose interval lies wholly above its own. A provisional model costs no settled one a place.
func spread(ratings []Rating) {
	var lowers, uppers []float64
	for _, r := range ratings {
		if !r.Provisional {
			lowers, uppers = append(lowers, r.Lower), append(uppers, r.Upper)
		}
	}
	slices.Sort(lowers)
	slices.Sort(uppers)
	last := len(ratings)
	for i := range ratings {
		r := &ratings[i]
		ahead := len(lowers) - sort.SearchFloat64s(lowers, r.Upper)
		behind := sort.SearchFloat64s(uppers, r.Lower)
		switch r.Why {
		case "":
			r.BestRank, r.WorstRank = 1+ahead, len(uppers)-behind
		case whyFewVotes:
			r.BestRank, r.WorstRank = max(1, min(1+ahead, r.Rank-1)), min(last, max(last-behind, r.Rank+1))
		default:
			r.BestRank, r.WorstRank = 1, last
		}
	}
}
