package arena

import (
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
)

// Winner is a voter's choice.
type Winner string

// The choices. BothBad is rated as a tie.
const (
	WinnerA Winner = "a"
	WinnerB Winner = "b"
	Tie     Winner = "tie"
	BothBad Winner = "both_bad"
)

// Voter is one person, as one app names them.
type Voter struct {
	App  string `json:"app" pattern:"^[^\\x00]+$" doc:"The owner of the app's key, or (visitors) or (import)."`
	Name string `json:"voter" pattern:"^[^\\x00]*$"`
}

// Unnamed is the voter of an app that does not say who votes.
const Unnamed = "(unnamed)"

// Why a vote is left out of its trial.
const (
	ByVisitor    = "visitor"
	BySwipe      = "swipe" // in a trial for no_worse
	PastVoterCap = "voter_cap"
	AfterTrial   = "trial_over"
	Voided       = "voided"
	Unscored     = "unscored"
)

// Rated reports whether a vote that its trial left out for this reason, or for none, is in the
// ratings. It is not if it was voided, or if a reward model was down.
func Rated(uncounted string) bool { return uncounted != Voided && uncounted != Unscored }

// Vote is one voter's choice in a battle.
type Vote struct {
	Voter     Voter
	A         submission.ID // who was on the left
	Winner    Winner
	Swipe     bool   // the replies came one after the other, and had no sides
	Uncounted string // why it is left out of its trial, if that was known before it was cast
}

// OutcomeFor returns what the vote means for one of its battle's contestants.
func (v Vote) OutcomeFor(id submission.ID) trial.Outcome {
	switch {
	case v.Winner == Tie || v.Winner == BothBad:
		return trial.Tie
	case (v.Winner == WinnerA) == (v.A == id):
		return trial.Win
	default:
		return trial.Loss
	}
}
