package report

import (
	"cmp"
	"fmt"
	"slices"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/contest"
)

// A tone is a class of the style sheet that gives a colour.
type tone = string

const (
	up      tone = "up"
	down    tone = "down"
	wary    tone = "wary"
	level   tone = "level"
	neutral tone = ""
)

type badge struct {
	text string
	tone tone
}

var verdicts = map[contest.Verdict]badge{
	contest.Better: {"better", up}, contest.NoWorse: {"no worse", neutral}, contest.Worse: {"worse", down}, contest.Unknown: {"not settled", level},
}

// A row is one line of a chart of win rates.
type row struct {
	name, note string
	badges     []badge
	tone       tone
	rate       contest.Rate // of no prompts if the two never met
	controlled *contest.Rate
}

// A panel is the results of the judge, or of people.
type panel struct {
	title   string
	decides bool
	trusted bool
	comparison.Results
}

// panels puts the one that decides first.
func panels(r comparison.Report) (all []panel) {
	if j := r.Judge; j != nil {
		all = append(all, panel{"By the judge, " + j.Name, r.DecidedBy == comparison.FromJudge, j.Reliable, j.Results})
	}
	if p := r.People; p != nil {
		title := fmt.Sprintf("By people: %s from %s", counted(p.Votes, "vote"), counted(p.Voters, "voter"))
		all = append(all, panel{title, r.DecidedBy == comparison.FromPeople, true, p.Results})
	}
	if r.DecidedBy == comparison.FromPeople {
		slices.Reverse(all)
	}
	return all
}

func outcome(r comparison.Report) tone {
	switch state := r.Comparison.State; {
	case r.Winner != nil:
		return up
	case state != comparison.Done && state != comparison.Voting:
		return level
	case r.DecidedBy == comparison.FromJudge && r.Judge != nil && !r.Judge.Reliable:
		return wary
	}
	return neutral
}

// between returns how a did against b. It has no prompts if they never met.
func (p panel) between(a, b string) comparison.PairResult {
	for _, pair := range p.Pairs {
		switch {
		case pair.A == a && pair.B == b:
			return pair
		case pair.A == b && pair.B == a:
			return comparison.PairResult{A: a, B: b, Rate: pair.Mirror(), Controlled: pair.Controlled.Mirror(), Wins: pair.Losses, Ties: pair.Ties, Losses: pair.Wins}
		}
	}
	return comparison.PairResult{}
}

// lean colours a rate whose own interval leaves out one half.
func (p panel) lean(r contest.Rate) tone {
	switch {
	case p.trusted && r.Lower > 0.5:
		return up
	case p.trusted && r.Upper < 0.5:
		return down
	}
	return level
}

// rows returns each model against the baseline, the winner first and then by win rate. Only a verdict gives a row its colour.
func (p panel) rows(r comparison.Report) (rows []row) {
	for _, m := range r.Models[1:] {
		pair := p.between(m.Name, r.Baseline)
		one := row{name: m.Name, rate: pair.Rate, controlled: &pair.Controlled, note: fmt.Sprintf("%d won · %d tied · %d lost", pair.Wins, pair.Ties, pair.Losses)}
		if isWinner(r, m.Name) && p.decides {
			one.badges, one.tone = []badge{{"winner", up}}, up
		} else if verdict, has := verdicts[m.Verdict]; has && p.decides {
			one.badges, one.tone = []badge{verdict}, verdict.tone
		}
		if m.Dropped && p.decides {
			one.badges = append(one.badges, badge{"dropped early", level})
		}
		if !p.trusted {
			one.tone = level
		}
		rows = append(rows, one)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(rank(r, b.name, b.rate), rank(r, a.name, a.rate)) })
	return rows
}

func isWinner(r comparison.Report, name string) bool { return r.Winner != nil && *r.Winner == name }

func rank(r comparison.Report, name string, rate contest.Rate) float64 {
	if isWinner(r, name) {
		return 2
	}
	return rate.WinRate
}

// ranked returns the names of the models but the baseline, in the order of the first chart.
func ranked(r comparison.Report) (names []string) {
	for _, one := range (panel{Results: r.Results}).rows(r) {
		names = append(names, one.name)
	}
	return names
}

// How many rows of tags are shown at first, and at all.
const (
	openTags = 8
	maxTags  = 300
)

func tagRows(r comparison.Report) (rows []row) {
	for _, t := range r.Tags[:min(maxTags, len(r.Tags))] {
		one := row{name: t.Tag, note: t.Model + " · " + counted(t.Prompts, "prompt"), rate: t.Rate}
		if t.Regression {
			one.badges, one.tone = []badge{{"regression", down}}, down
		}
		rows = append(rows, one)
	}
	return rows
}

func examplesOf(r comparison.Report, model string, won bool) []comparison.Example {
	return slices.DeleteFunc(slices.Clone(r.Examples), func(e comparison.Example) bool { return e.Model != model || e.Won != won })
}

// decider names whose results the tags show.
func decider(r comparison.Report) string {
	if r.DecidedBy == comparison.FromPeople {
		return "people"
	}
	return "the judge"
}

// A check is one figure about the judge.
type check struct {
	flaw              contest.Flaw // that it would show
	name, value, note string
}

func checks(j comparison.JudgeReport) []check {
	people := check{"people", "Agrees with people", dash, "No votes to check it by yet."}
	if r := j.PeopleAgreement; r != nil {
		people.value, people.note = percent(r.WinRate), bounds(*r)+", on "+counted(r.Prompts, "prompt")
	}
	return []check{
		{"flips", "Agrees with itself", orDash(j.OrderAgreement, percent), "of pairs, when their order is swapped. A flip is a tie."},
		{"position", "Picks the first reply", orDash(j.FirstWins, percent), "50% is no lean."},
		{"length", "Picks the longer reply", orDash(j.LongerWins, percent), "of the pairs that have a winner."},
		people,
		{"unreadable", "Unreadable answers", whole(float64(j.Failures)), "of " + whole(float64(j.Answers)) + ". None counts as a vote."},
	}
}
