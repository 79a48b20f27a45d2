// Package trial decides whether a challenger beats the champion. Its sequential
// rule is a mixture probability ratio test against a win rate of 0.5, which may be
// looked at after every vote. It asks for more votes when voters repeat themselves.
// The package is pure: the caller keeps the parts of each [Tally], and starts them
// afresh when the champion changes.
package trial

import (
	"fmt"
	"math"

	"gauntlet/internal/platform/fault"
)

// Kind is how a rule knows when to stop.
type Kind string

// The kinds of rule.
const (
	Sequential Kind = "sequential" // as soon as the votes suffice
	Fixed      Kind = "fixed"      // after Budget votes, whatever they say
)

// ChaiverseBudget is about how many votes Chaiverse spends on every model.
const ChaiverseBudget = 10_000

// Version is that of the rules that this package applies.
const Version = 2

// Rule is the terms of a trial. Its other methods expect it to pass [Rule.Check].
type Rule struct {
	Version int  `json:"version,omitempty" doc:"Absent in a trial that ended when better meant only not worse by the margin."`
	Kind    Kind `json:"kind"`
	// Goal is NoWorse if that is all that the challenger asks to be shown, and else empty.
	Goal Verdict `json:"goal,omitempty" enum:"no_worse"`
	// Margin is the smallest distance from a win rate of 0.5 that must not be missed.
	// Halving it quadruples the votes for a close case, and hardly changes a clear one.
	Margin float64 `json:"margin"`
	// ErrorRate bounds the chance that the champion's equal is called better, that it
	// is called worse, and that a challenger at 0.5+Margin is not called better.
	ErrorRate float64 `json:"error_rate"`
	SharedBy  int     `json:"shared_by,omitempty" doc:"The number of trials in its sweep, each of which has an equal part of error_rate."`
	// Budget is the length of a Fixed trial in votes, ties included.
	Budget int64 `json:"budget"`
	// VotesPerVoter is how many of a voter's votes count. Zero counts them all and
	// takes them as independent, so the verdict speaks only for those who voted.
	VotesPerVoter int64 `json:"votes_per_voter"`
	// TieAllowance is the share of ties that a Sequential trial leaves room for.
	// With more, it may reach even before it has all the wins and losses it wanted.
	TieAllowance float64 `json:"tie_allowance"`
}

// Preset returns the rule named "default", "personal" or "fixed".
func Preset(name string) (Rule, error) {
	r := Rule{Version: Version, Kind: Sequential, Margin: 0.02, ErrorRate: 0.023, Budget: ChaiverseBudget}
	switch name {
	case "default":
		r.VotesPerVoter, r.TieAllowance = 10, 0.75
	case "personal":
		r.Margin, r.TieAllowance = 0.2, 0.4
	case "fixed":
		r.Kind, r.VotesPerVoter = Fixed, 10
	default:
		return Rule{}, fault.New(fault.Invalid, "unknown_trial_rule", "there is no trial rule named %q", name).
			WithHint("choose default, personal or fixed")
	}
	return r, nil
}

// Check returns a fault that lists every field that is out of range.
func (r Rule) Check() error {
	var problems []fault.Problem
	within := func(field string, value, low, high float64) {
		if math.IsNaN(value) || value < low || value > high {
			message := fmt.Sprintf("must be from %.10g to %.10g, not %.10g", low, high, value)
			problems = append(problems, fault.Problem{Field: field, Message: message})
		}
	}
	within("margin", r.Margin, 0.001, 0.25)
	within("error_rate", r.ErrorRate, 0.0001, 0.25)
	within("votes_per_voter", float64(r.VotesPerVoter), 0, 1000)
	switch r.Kind {
	case Sequential:
		within("tie_allowance", r.TieAllowance, 0, 0.99)
	case Fixed:
		within("budget", float64(r.Budget), 1, 10_000_000)
	default:
		problems = append(problems, fault.Problem{Field: "kind", Message: fmt.Sprintf("must be sequential or fixed, not %q", r.Kind)})
	}
	if problems != nil {
		return fault.New(fault.Invalid, "invalid_trial_rule", "the trial rule is not valid").WithProblems(problems...)
	}
	return nil
}

// For returns the rule of one trial among so many that share the error rate, which is 1 for a trial on its own.
// A fixed rule and one that counts every vote keep their limit on votes, and get the margin that it buys.
func (r Rule) For(trials int) Rule {
	limit := r.Judge().total
	if trials > 1 {
		r.SharedBy = trials
	}
	const widest, step = 0.49, 0.001
	if r.Kind == Fixed {
		r.Margin = min(widest, math.Ceil(sigmas(r.ownErrorRate())/math.Sqrt(float64(r.Budget))/step)/(1/step))
		return r
	}
	for r.VotesPerVoter == 0 && r.Judge().total > limit && r.Margin < widest {
		r.Margin = math.Round(r.Margin/step+1) / (1 / step)
	}
	return r
}

// ownErrorRate is one trial's part of the error rate: Bonferroni's correction.
func (r Rule) ownErrorRate() float64 { return r.ErrorRate / float64(max(1, r.SharedBy)) }

// String states the rule, its margin and its error rate in words.
func (r Rule) String() string {
	if r.Version < Version {
		return "an earlier rule, under which the champion's equal was called better about half of the time"
	}
	terms, bound := "a sequential test", "at most"
	if r.Kind == Fixed {
		terms, bound = fmt.Sprintf("a fixed budget of %d votes", r.Budget), "with independent votes and no ties, about"
	}
	text := fmt.Sprintf("%s with a margin of %.4g, which calls an equal better at most %.2g%% of the time, and misses a win rate of %.4g %s as often",
		terms, r.Margin, 100*r.ownErrorRate(), 0.5+r.Margin, bound)
	if r.Goal == NoWorse {
		text = fmt.Sprintf("%s with a margin of %.4g, which calls a win rate of %.4g no worse at most %.2g%% of the time",
			terms, r.Margin, 0.5-r.Margin, 100*r.ownErrorRate())
	}
	if r.SharedBy > 1 {
		text += fmt.Sprintf("; the %d members of its sweep share an error rate of %.4g%%", r.SharedBy, 100*r.ErrorRate)
	}
	if r.VotesPerVoter > 0 {
		return text + fmt.Sprintf("; each voter's first %d votes count", r.VotesPerVoter)
	}
	return text + "; every vote counts"
}

// Reliable reports whether a challenger may be promoted, having failed in at most
// 1% of its battles (failures are among them). A failed battle gets no vote, so
// failures flatter a win rate.
func Reliable(battles, failures int64) bool { return failures*100 <= battles }
