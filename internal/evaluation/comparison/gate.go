package comparison

import "gauntlet/internal/evaluation/contest"

// Gate returns required if the report meets it, and else Worse or Unknown. Better takes one model
// that is better than the baseline, since one is to be shipped; NoWorse takes every model to be no worse.
func (r Report) Gate(required contest.Verdict) contest.Verdict {
	count, others := map[contest.Verdict]int{}, len(r.Models)-1
	for _, m := range r.Models { // the baseline has no verdict
		count[m.Verdict]++
	}
	switch {
	case required == contest.Better && count[contest.Better] > 0, required == contest.NoWorse && count[contest.Better]+count[contest.NoWorse] == others:
		return required
	case count[contest.Worse] == others, required == contest.NoWorse && count[contest.Worse] > 0:
		return contest.Worse
	}
	return contest.Unknown
}
