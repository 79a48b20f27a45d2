package trial

// Outcome is one vote, from the challenger's side.
type Outcome string

// The outcomes.
const (
	Win  Outcome = "win"
	Loss Outcome = "loss"
	Tie  Outcome = "tie"
)

// Vote is one voter's choice in one battle.
type Vote struct {
	Outcome Outcome
	Left    bool // the voter picked the reply on the left; it means nothing in a tie
	Swipe   bool // it picks no side: most people keep the later reply, and regenerating was their choice
	Unnamed bool // the app did not say who the voter is
}

// Votes are the counted votes of one voter in a trial, or of many.
type Votes struct {
	Wins   int64 `json:"wins"`
	Losses int64 `json:"losses"`
	Ties   int64 `json:"ties"`
}

// Total is the number of votes, ties included.
func (v Votes) Total() int64 { return v.Wins + v.Losses + v.Ties }

func (v Votes) decisive() int64 { return v.Wins + v.Losses }
func (v Votes) lead() int64     { return v.Wins - v.Losses }

// Sides counts the picks of each side, those past a voter's limit too.
type Sides struct {
	Lefts  int64 `json:"lefts"`
	Rights int64 `json:"rights"`
}

// OneSided reports whether 20 or more picks are over 95% on one side. Sides are random,
// so that happens to fewer than 1 in 10,000 voters who judge the replies.
func (s Sides) OneSided() bool {
	picks := s.Lefts + s.Rights
	return picks >= 20 && 20*min(s.Lefts, s.Rights) < picks
}

// unvaried reports whether all picks are of one side, and there are no swipes beside them.
func (s Score) unvaried() bool {
	return (s.Lefts == 0) != (s.Rights == 0) && s.Lefts+s.Rights >= s.decisive()
}

// Voter is one voter's part in a trial.
type Voter struct {
	Votes
	Sides
}

// Score sums the voters of a trial, or those of one app. The zero Score is a new trial.
type Score struct {
	Votes
	Sides
	Voters int64 `json:"voters"`
	// LeadSquares is the sum over voters of (wins - losses)². Independent votes keep
	// it near the number of decisive votes; voters with tastes push it higher.
	LeadSquares int64 `json:"lead_squares"`
	// SetAside is the number of votes that are in no other field, since their voter or app is one-sided.
	SetAside int64 `json:"set_aside,omitempty"`
	Skipped  skips `json:"skipped,omitzero"`
}

// Tally is a trial's score, with the parts of it that one voter's vote changes.
type Tally struct {
	Trial, App Score
	Voter      Voter
}

// Add applies the voter's next vote, and reports whether it is within their limit.
func (r Rule) Add(t Tally, v Vote) (_ Tally, withinLimit bool) {
	voter := t.Voter
	if withinLimit = r.VotesPerVoter == 0 || voter.Total() < r.VotesPerVoter; withinLimit {
		switch v.Outcome {
		case Win:
			voter.Wins++
		case Loss:
			voter.Losses++
		case Tie:
			voter.Ties++
		}
	}
	if picked := v.Outcome != Tie && !v.Swipe; picked && v.Left {
		voter.Lefts++
	} else if picked {
		voter.Rights++
	}

	t = t.With(voter)
	switch {
	case voter.OneSided() || t.App.OneSided():
		t.Trial = t.Trial.Skip(OneSided)
	case v.Unnamed && r.VotesPerVoter > 0 && (!withinLimit || t.Trial.Voters == 1):
		t.Trial = t.Trial.Skip(NoUser)
	case !withinLimit:
		t.Trial = t.Trial.Skip(FewVoters)
	default:
		t.Trial.Skipped = skips{}
	}
	return t, withinLimit
}

// With replaces the voter's share of the app's score, and so the app's share of the trial's.
func (t Tally) With(voter Voter) Tally {
	app := t.App.plus(-1, t.Voter.score().share()).plus(1, voter.score().share())
	return Tally{Trial: t.Trial.plus(-1, t.App.share()).plus(1, app.share()), App: app, Voter: voter}
}

func (v Voter) score() Score {
	return Score{Votes: v.Votes, Sides: v.Sides, Voters: min(1, v.Total()), LeadSquares: v.lead() * v.lead()}
}

// share is what a voter's or an app's score adds to the one above it.
func (s Score) share() Score {
	if s.OneSided() {
		return Score{SetAside: s.SetAside + s.Total()}
	}
	return s
}

func (s Score) plus(sign int64, other Score) Score {
	s.Wins += sign * other.Wins
	s.Losses += sign * other.Losses
	s.Ties += sign * other.Ties
	s.Lefts += sign * other.Lefts
	s.Rights += sign * other.Rights
	s.Voters += sign * other.Voters
	s.LeadSquares += sign * other.LeadSquares
	s.SetAside += sign * other.SetAside
	return s
}
