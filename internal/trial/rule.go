// Package trial decides whether a challenger beats the champion. Its sequential
// rule is Wald's probability ratio test, which for wins and losses comes down to
// waiting until one side leads by enough. The lead it asks for grows when voters
// repeat themselves. The package is pure: the caller keeps each trial's [Score]
// and each voter's [Votes], and starts both afresh when the champion changes.
package trial

import (
	"fmt"
	"math"

	"gauntlet/internal/fault"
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

// Rule is the terms of a trial. Its other methods expect it to pass [Rule.Check].
type Rule struct {
	Kind Kind `json:"kind"`
	// Margin is the distance from a win rate of 0.5 at which ErrorRate holds.
	// Halving it doubles the votes for a clear case and quadruples them for a close one.
	Margin float64 `json:"margin"`
	// ErrorRate bounds both the chance that a challenger at 0.5+Margin is retired
	// (worse or even) and the chance that one at 0.5-Margin is called better.
	ErrorRate float64 `json:"error_rate"`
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
	r := Rule{Kind: Sequential, Margin: 0.01, ErrorRate: 0.023, Budget: ChaiverseBudget}
	switch name {
	case "default":
		r.VotesPerVoter, r.TieAllowance = 10, 0.75
	case "personal":
		r.Margin, r.TieAllowance = 0.1, 1.0/3
	case "fixed":
		r.Kind = Fixed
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
	within("votes_per_voter", float64(r.VotesPerVoter), 0, 1000)
	switch r.Kind {
	case Sequential:
		within("error_rate", r.ErrorRate, 0.0001, 0.25)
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

// String states the rule, its margin and its error rate in words.
func (r Rule) String() string {
	var terms, errs string
	if r.Kind == Fixed {
		sigmas := r.Margin * math.Sqrt(float64(r.Budget)/(0.25-r.Margin*r.Margin))
		terms = fmt.Sprintf("a fixed budget of %d votes", r.Budget)
		errs = fmt.Sprintf("about %.1f%%", 50*math.Erfc(sigmas/math.Sqrt2))
	} else {
		terms = "a sequential test"
		errs = fmt.Sprintf("at most %.4g%%", 100*r.ErrorRate)
	}
	voters := "every vote counts"
	if r.VotesPerVoter > 0 {
		voters = fmt.Sprintf("each voter's first %d votes count", r.VotesPerVoter)
	}
	return fmt.Sprintf("%s with a margin of %.4g, wrong %s of the time at win rates of %.4g and %.4g; %s",
		terms, r.Margin, errs, 0.5-r.Margin, 0.5+r.Margin, voters)
}

// Reliable reports whether a challenger may be promoted, having failed in at most
// 1% of its battles (failures are among them). A failed battle gets no vote, so
// failures flatter a win rate.
func Reliable(battles, failures int64) bool { return failures*100 <= battles }
