package trial

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Verdict is how a trial ended.
type Verdict string

// The verdicts. Worse and Even both retire the challenger.
const (
	Open   Verdict = ""
	Better Verdict = "better" // its win rate is shown to be above 0.5
	Worse  Verdict = "worse"  // it is shown to be below 0.5
	Even   Verdict = "even"   // it is shown to be within the margin

	// NoWorse needs a rule with that goal, under which Even means only that the votes did not show it.
	NoWorse Verdict = "no_worse" // its win rate is shown to be above 0.5 less the margin
)

// Passes reports whether the challenger stays deployed.
func (v Verdict) Passes() bool { return v == Better || v == NoWorse }

// Verdict judges a score. Ask after every counted vote: the first answer other than Open stands.
func (r Rule) Verdict(s Score) Verdict { return r.Judge().Verdict(s) }

// Judge is a rule with its limits worked out, for callers that ask millions of times.
type Judge struct {
	rule     Rule
	equal    test    // against a win rate of 0.5
	floor    test    // against 0.5 less the margin
	level    float64 // the evidence that rules either out
	within   float64 // the log likelihood ratio that rules out the margin
	decisive float64 // wins plus losses at which it is even
	total    float64 // votes of any outcome at which it is even
}

// evenSlack eases the test for even, which never spends all of its error rate:
// a challenger at the margin is usually called better first.
const evenSlack = 1.1

// Judge works out the rule's limits.
func (r Rule) Judge() *Judge {
	errorRate := r.ownErrorRate()
	j := &Judge{rule: r, equal: mixtureFor(r.Margin).against(0.5), level: 1 / errorRate, within: -math.Log(evenSlack * errorRate)}
	j.floor = j.equal.against(0.5 - r.Margin)
	j.decisive = j.limit()
	j.total = math.Ceil(j.decisive / (1 - r.TieAllowance))
	return j
}

// limit is the number of decisive votes at which one look alone would call a challenger at the margin better, but for the error rate.
func (j *Judge) limit() float64 {
	nearest, rate, z := j.equal.mixture[0], 0.5+j.rule.Margin, sigmas(1/j.level)
	needed := math.Log(j.level / nearest.weight)
	return math.Ceil(bisect(1, 1e10, func(n float64) (tooFew bool) {
		bar := (needed + n*j.equal.costs[0]) / nearest.shift / n // the share of wins that decides
		// The deviance follows a binomial's skewed tail more closely than a z-score does.
		return bar >= rate || 2*n*(bar*math.Log(bar/rate)+(1-bar)*math.Log((1-bar)/(1-rate))) < z*z
	}))
}

// Verdict is [Rule.Verdict].
func (j *Judge) Verdict(s Score) Verdict {
	if s.unvaried() { // nothing shows yet that the votes are about the replies
		return Open
	}
	d := j.rule.designEffect(s)
	wins, losses := float64(s.Wins)/d, float64(s.Losses)/d
	if j.rule.Kind == Sequential {
		return j.sequential(wins, losses, float64(s.Total())/d)
	}
	if s.Total() < j.rule.Budget {
		return Open
	}
	// The binomial test: this is the chance that an equal leads by as much.
	if wins != losses && mathext.RegIncBeta(max(wins, losses), min(wins, losses)+1, 0.5) <= 1/j.level {
		return leader(wins, losses)
	}
	return j.lastVerdict(wins, losses, float64(s.Total())/d)
}

// sequential judges counts of independent votes.
func (j *Judge) sequential(wins, losses, total float64) Verdict {
	most, decisive := max(wins, losses), wins+losses
	switch {
	case j.equal.evidence(most, decisive) >= j.level:
		return leader(wins, losses)
	case j.rule.Goal == NoWorse && j.showsNoWorse(wins, losses):
		return NoWorse
	case j.rule.Goal != NoWorse && j.equal.costs[0]*decisive-j.equal.mixture[0].shift*most >= j.within:
		return Even
	case decisive >= j.decisive, total >= j.total:
		return j.lastVerdict(wins, losses, total)
	}
	return Open
}

func leader(wins, losses float64) Verdict {
	if wins > losses {
		return Better
	}
	return Worse
}

// Bound is the lead, either way, that makes a sequential trial better or worse after as
// many votes as this score has. It is 0 for a fixed rule.
func (r Rule) Bound(s Score) float64 {
	if r.Kind == Fixed {
		return 0
	}
	j, d := r.Judge(), r.designEffect(s)
	decisive := float64(s.decisive()) / d
	return d * bisect(0, decisive+100, func(lead float64) bool { return j.equal.evidence((decisive+lead)/2, decisive) < j.level })
}

// Explain gives the numbers behind a score's verdict, or behind its lack of one.
func (r Rule) Explain(s Score) string {
	text := fmt.Sprintf("%d won, %d lost and %d tied by %d voter", s.Wins, s.Losses, s.Ties, s.Voters)
	if s.Voters != 1 {
		text += "s"
	}
	if s.decisive() > 0 {
		lower, upper := r.Interval(s)
		text += fmt.Sprintf(", a win rate of %.3f (%.3f to %.3f)", float64(s.Wins)/float64(s.decisive()), lower, upper)
	}
	if d := r.designEffect(s); d >= 1.05 {
		text += fmt.Sprintf("; voters repeat themselves, so %.1f votes count as one", d)
	}
	if s.SetAside > 0 {
		text += fmt.Sprintf("; %d one-sided votes are set aside", s.SetAside)
	}
	return text
}
