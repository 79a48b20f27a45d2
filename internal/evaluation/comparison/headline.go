package comparison

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"gauntlet/internal/evaluation/contest"
)

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// problem completes a sentence that starts with the judge.
func problem(j *JudgeReport) string {
	switch j.Flaw {
	case contest.Unreadable:
		return fmt.Sprintf("gave no verdict that could be read in %d of its %d answers", j.Failures, j.Answers)
	case contest.Positional:
		return fmt.Sprintf("goes by position, and gave %s of the points to the reply shown first", percent(*j.FirstWins))
	case contest.Flips:
		return fmt.Sprintf("decided only %s of the pairs alike in both orders", percent(*j.OrderAgreement))
	case contest.AtOdds:
		return fmt.Sprintf("agreed with only %s of people's votes", percent(j.PeopleAgreement.WinRate))
	case contest.LengthAlone:
		return fmt.Sprintf("may prefer %s only for its length, as the longer reply won %s of the time", j.Running[0], percent(orZero(j.LongerWins)))
	}
	return ""
}

// headline says what to ship, and how sure that is. The standings are those of the source that decides.
func headline(r Report, s contest.Standings) string {
	by, more := "the judge", "prompts"
	if r.DecidedBy == FromPeople {
		by, more = english.Plural(r.People.Voters, "voter", ""), "votes"
	} else if c := r.Comparison; contest.NewRace(len(c.Models), c.Prompts, c.Budget).MaxMatches() < c.Prompts*len(c.Models)*(len(c.Models)-1)/2 {
		more = "prompts for these, with a budget to match,"
	}
	switch state := r.Comparison.State; {
	case state == Running:
		return "No result yet: the comparison is still running."
	case state == Failed || state == Cancelled:
		return "No result: the comparison stopped before its end, and the same command goes on with it."
	case r.Winner != nil:
		return winnerHeadline(r, s, by)
	case r.DecidedBy == FromJudge && !r.Judge.Reliable:
		return fmt.Sprintf("Keep %s for now: the judge %s, so try another judge or have people vote.", r.Baseline, r.Judge.Problem)
	case r.DecidedBy == FromPeople && r.People.Votes == 0 && len(r.Pairs) == 0:
		return "No result yet: nobody has voted."
	}
	running := listed(r.Running)
	sure := fmt.Sprintf("%s are still in the running, and about %s more %s would settle it", running, humanize.Comma(int64(r.MorePrompts)), more)
	if r.DecidedBy == FromPeople && promptsUsedUp(s, r.Comparison.Prompts) {
		sure = fmt.Sprintf("%s are still in the running, and about %s more votes may settle it, or else it takes more than these %d prompts",
			running, humanize.Comma(int64(r.MorePrompts)), r.Comparison.Prompts)
	}
	if s.Even {
		sure = fmt.Sprintf("%s are level, and none is more than %.0f points ahead of %s", running, 100*r.Margin, r.Running[0])
	}
	for _, name := range r.Running {
		if m := r.Models[slices.IndexFunc(r.Models, func(m ModelReport) bool { return m.Name == name })]; m.Verdict == contest.Better {
			return fmt.Sprintf("Ship %s rather than %s, which it beats%s, but there is no single winner: %s.", name, r.Baseline, winning(m.Rate, by), sure)
		}
	}
	return fmt.Sprintf("Keep %s for now, as there is no winner: %s.", r.Baseline, sure)
}

// promptsUsedUp reports whether the leader has met a rival on every prompt. Further votes that only repeat those add nothing.
func promptsUsedUp(s contest.Standings, prompts int) bool {
	return slices.ContainsFunc(s.Pairs, func(p contest.Pair) bool {
		open := slices.Contains(s.Running, p.A) && slices.Contains(s.Running, p.B)
		return open && (p.A == s.Running[0] || p.B == s.Running[0]) && p.Rate.Prompts == prompts
	})
}

func winnerHeadline(r Report, s contest.Standings, by string) string {
	others := ""
	if len(r.Models) > 2 {
		others = "every other model, and "
	}
	if winner, _ := s.Winner(); winner > 0 {
		return fmt.Sprintf("Ship %s: it beats %s%s%s.", *r.Winner, others, r.Baseline, winning(r.Models[winner].Rate, by))
	}
	next := slices.MaxFunc(r.Models[1:], func(a, b ModelReport) int { return cmp.Compare(orZero(a.Rate).Lower, orZero(b.Rate).Lower) })
	var rate *contest.Rate
	if next.Rate != nil {
		rate = new(next.Rate.Mirror())
	}
	return fmt.Sprintf("Keep %s: it beats %s%s%s.", r.Baseline, others, next.Name, winning(rate, by))
}

func winning(r *contest.Rate, by string) string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf(" with a win rate of %s (95%% interval %s to %s, by %s on %s)",
		percent(r.WinRate), strings.TrimSuffix(percent(r.Lower), "%"), percent(r.Upper), by, english.Plural(r.Prompts, "prompt", ""))
}

func listed(names []string) string {
	const most = 4
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), fmt.Sprint(len(names)-most+1, " others"))
	}
	return english.WordSeries(names, "and")
}
