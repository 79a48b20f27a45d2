package leaderboard

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/serving/lease"
)

// Advice answers "which do I ship?". Verdicts decide it, and ratings only where there is no champion or to choose among winners.
type Advice struct {
	Basis    Basis          `json:"basis" enum:"verdict,title,rating,none" doc:"verdict: they beat the champion. title: it is the champion. rating: there is no champion, and it leads clearly."`
	Ship     []Pick         `json:"ship" doc:"The best rated first. Several if the votes do not tell them apart, and none if the basis is none."`
	Champion *submission.ID `json:"champion"`
	Sentence string         `json:"sentence"`
	Notes    []string       `json:"notes" doc:"What else bears on the choice, a sentence or two each."`
}

// Basis is what a piece of advice rests on.
type Basis string

// The bases, strongest first.
const (
	OnVerdict Basis = "verdict"
	OnTitle   Basis = "title"
	OnRating  Basis = "rating"
	OnNothing Basis = "none"
)

// Pick is a submission that is worth shipping.
type Pick struct {
	SubmissionID submission.ID `json:"submission_id"`
	Name         string        `json:"name" doc:"With its id, if another submission has the same name."`
}

const mostNamed = 3 // in one sentence

func advise(basis Basis, ship []*contender, format string, args ...any) Advice {
	a := Advice{Basis: basis, Ship: []Pick{}, Sentence: fmt.Sprintf(format, args...), Notes: []string{}}
	for _, c := range ship {
		a.Ship = append(a.Ship, Pick{c.ID, c.label})
	}
	return a
}

func (a *Advice) note(format string, args ...any) {
	a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
}

func (f field) advice() Advice {
	if f.champion == nil {
		return f.byRating()
	}
	var winners, blocked, noWorse []*contender
	for _, c := range f.passed {
		switch free := c.obstacle(f.closed) == ""; {
		case c.won() && free:
			winners = append(winners, c)
		case c.won():
			blocked = append(blocked, c)
		case free:
			noWorse = append(noWorse, c)
		}
	}
	a := f.byTitle(len(blocked) > 0)
	if len(winners) > 0 {
		a = f.byVerdict(winners)
	}
	a.Champion = &f.champion.ID
	for _, c := range blocked[:min(len(blocked), mostNamed)] {
		a.note("%s beat the champion, but %s.", c.label, c.obstacle(f.closed))
	}
	if len(noWorse) > 0 {
		a.note("Shown to be no worse than the champion, which does not mean better: %s. Weigh cost and speed; only an admin may promote on that.", names(noWorse, "and"))
	}
	f.noteOpenTrials(&a)
	f.noteRanks(&a)
	return a
}

func (f field) byRating() Advice {
	switch {
	case f.leader == nil:
		return advise(OnNothing, nil, "There is no answer: no submission is the champion, and none has the votes for a settled rank.")
	case *f.leader.Standing.Rating.WorstRank > 1:
		return advise(OnNothing, nil, "There is no clear leader: %s is ranked first, but the intervals allow it any rank down to %d.",
			f.leader.label, *f.leader.Standing.Rating.WorstRank)
	}
	a := advise(OnRating, []*contender{f.leader}, "By the ratings, ship %s: its interval is above every other settled one.", f.leader.label)
	a.note("There is no champion, so no trial has tested that.")
	return a
}

// byVerdict chooses among those that beat the champion. They have had no trial against each other, so only their ratings can.
func (f field) byVerdict(winners []*contender) Advice {
	var best, rest []*contender
	for _, c := range winners {
		if slices.ContainsFunc(winners, c.isBelow) {
			rest = append(rest, c)
		} else {
			best = append(best, c)
		}
	}
	a := advise(OnVerdict, best, "Ship %s: it beat the champion, %s.", best[0].label, f.champion.label)
	if len(best) > 1 {
		a = advise(OnVerdict, best, "Ship %s: each beat the champion, %s, and the votes do not tell them apart.", names(best, "or"), f.champion.label)
	}
	if len(rest) > 0 {
		a.note("%s beat it too, with a rating that is clearly lower.", names(rest, "and"))
	}
	if f.closed {
		a.note("The arena closed before a promotion, so %s keeps the title.", f.champion.label)
	} else {
		a.note("The title stays with %s until another is promoted.", f.champion.label)
	}
	return a
}

func (f field) byTitle(beaten bool) Advice {
	c, verb := f.champion, "Keep"
	if f.closed {
		verb = "The arena has closed. Keep"
	}
	switch keep := []*contender{c}; {
	case c.Status != lease.Deployed && !f.closed:
		return advise(OnNothing, nil, "The champion, %s, is %s, so trials wait. Redeploy it, or promote another.", c.label, c.Status)
	case beaten:
		return advise(OnTitle, keep, "%s %s, the champion, only because nothing that beat it can be shipped.", verb, c.label)
	case f.failed > 0:
		return advise(OnTitle, keep, "%s %s, the champion: it has held off %s, and none is shown to be better.", verb, c.label, english.Plural(int(f.failed), "challenger", ""))
	case c.won():
		return advise(OnTitle, keep, "%s %s, the champion: it won its trial, and no challenger is shown to be better.", verb, c.label)
	case c.Trial != nil && c.Trial.Verdict.Passes(), len(f.passed) > 0:
		return advise(OnTitle, keep, "%s %s, the champion: no challenger is shown to be better.", verb, c.label)
	default:
		return advise(OnNothing, nil, "No verdict says which to ship: %s is the champion, but not by a verdict, and no challenger is shown to be better.", c.label)
	}
}

func names(all []*contender, conjunction string) string {
	var labels []string
	for _, c := range all[:min(len(all), mostNamed)] {
		labels = append(labels, c.label)
	}
	if more := len(all) - len(labels); more > 0 {
		labels = append(labels, english.Plural(more, "other", ""))
	}
	return english.WordSeries(labels, conjunction)
}
