package trial

// Outcome is one vote, from the challenger's side.
type Outcome string

// The outcomes.
const (
	Win  Outcome = "win"
	Loss Outcome = "loss"
	Tie  Outcome = "tie"
)

// Votes are the counted votes of one voter in a trial, or of all of them.
type Votes struct {
	Wins   int64 `json:"wins"`
	Losses int64 `json:"losses"`
	Ties   int64 `json:"ties"`
}

// Total is the number of votes, ties included.
func (v Votes) Total() int64 { return v.Wins + v.Losses + v.Ties }

func (v Votes) decisive() int64 { return v.Wins + v.Losses }
func (v Votes) lead() int64     { return v.Wins - v.Losses }

// Score is all that a verdict depends on. The zero Score is a new trial.
type Score struct {
	Votes
	Voters int64 `json:"voters"`
	// LeadSquares is the sum over voters of (wins - losses)². Independent votes keep
	// it near the number of decisive votes; voters with tastes push it higher.
	LeadSquares int64 `json:"lead_squares"`
}

// Add applies a vote by a voter whose counted votes in this trial are voter. It
// returns the new score and voter, both unchanged if the vote does not count.
func (r Rule) Add(s Score, voter Votes, o Outcome) (_ Score, _ Votes, counted bool) {
	if r.VotesPerVoter > 0 && voter.Total() >= r.VotesPerVoter {
		return s, voter, false
	}
	if voter.Total() == 0 {
		s.Voters++
	}
	s.LeadSquares -= voter.lead() * voter.lead()
	switch o {
	case Win:
		s.Wins++
		voter.Wins++
	case Loss:
		s.Losses++
		voter.Losses++
	case Tie:
		s.Ties++
		voter.Ties++
	}
	s.LeadSquares += voter.lead() * voter.lead()
	return s, voter, true
}

// Remove returns the score as it would be had the voter never voted.
func (r Rule) Remove(s Score, voter Votes) Score {
	if voter.Total() > 0 {
		s.Voters--
	}
	s.Wins -= voter.Wins
	s.Losses -= voter.Losses
	s.Ties -= voter.Ties
	s.LeadSquares -= voter.lead() * voter.lead()
	return s
}
