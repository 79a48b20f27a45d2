package contest

// Flaw is why a judge is not believed.
type Flaw string

// The flaws.
const (
	Unreadable  Flaw = "unreadable"
	Positional  Flaw = "position"
	Flips       Flaw = "flips"
	AtOdds      Flaw = "people"
	LengthAlone Flaw = "length"
)

// The thresholds of the checks. docs/figures.md has real judges beside them.
const (
	leastOrderAgreement  = 0.6  // a coin gets 0.5
	mostLeanToOneSide    = 0.25 // from 0.5; it only names the cause of too many flips
	leastPeopleAgreement = 0.55
	fewestPeopleVotes    = 30 // before a judge that does worse than a coin is at odds with them
)

// Share is a count out of a total.
type Share struct{ Count, Of float64 }

// Value returns the share, or nil if it is of nothing.
func (s Share) Value() *float64 {
	if s.Of == 0 {
		return nil
	}
	return new(s.Count / s.Of)
}

func (s *Share) add(count float64) { s.Count, s.Of = s.Count+count, s.Of+1 }

// Checks are what is known of a judge. Add what it was shown, and then people's votes.
type Checks struct {
	Unread         Share // of the pairs
	OrderAgreement Share
	FirstWins      Share
	LongerWins     Share
	People         *Rate // the share of their votes that match the judge's, where neither is a tie

	peopleVotes int
}

// AddUnread counts a pair that the judge left without a verdict.
func (c *Checks) AddUnread() { c.Unread.add(1) }

// Add counts a pair that the judge read, with A's score when it was shown first and when it was shown second.
func (c *Checks) Add(v Vote, first, second float64) {
	c.Unread.add(0)
	c.OrderAgreement.add(oneIf(first == second))
	c.FirstWins.add((first + 1 - second) / 2)
	if v.Score != 0.5 && v.LengthA != v.LengthB {
		c.LongerWins.add(oneIf(v.Score == 1 == (v.LengthA > v.LengthB)))
	}
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

// AddPeople compares the judge's votes with people's on the same matches.
func (c *Checks) AddPeople(judge, people []Vote) {
	scores := map[Match]float64{}
	for _, v := range judge {
		if !v.Settled && v.Score != 0.5 {
			scores[v.Match] = v.Score
		}
	}
	var all []observation
	for _, v := range people {
		if score, both := scores[v.Match]; both && v.Score != 0.5 {
			all = append(all, observation{prompt: v.Prompt, voter: v.Voter, score: oneIf(score == v.Score), weight: 1})
		}
	}
	if c.peopleVotes = len(all); len(all) > 0 {
		c.People = new(tallyOf(all).rate())
	}
}

// Flaw returns why the standings that this judge gave are not believed, or nothing.
func (c Checks) Flaw(s Standings) Flaw {
	flips, lean := c.OrderAgreement.Count < leastOrderAgreement*c.OrderAgreement.Of, c.FirstWins.Count/c.FirstWins.Of-0.5
	switch {
	case 2*c.Unread.Count > c.Unread.Of:
		return Unreadable
	case flips && max(lean, -lean) > mostLeanToOneSide:
		return Positional
	case flips:
		return Flips
	case c.People != nil && (c.People.Upper < leastPeopleAgreement || c.peopleVotes >= fewestPeopleVotes && c.People.WinRate < 0.5):
		return AtOdds
	}
	if winner, is := s.Winner(); is {
		for rival := range s.Verdicts {
			if rival != winner && c.byLength(s, winner, rival) {
				return LengthAlone
			}
		}
	}
	return ""
}

// Verdict returns the judge's verdict on a model, unless it is a good one that is owed to length.
func (c Checks) Verdict(s Standings, m int) Verdict {
	d, verdict := s.duels.between(0, m), s.Verdicts[m]
	if verdict == Better && c.byLength(s, m, 0) || verdict == NoWorse && d.lean > z95 && d.controlled.lower() > 0.5+Margin {
		return Unknown
	}
	return verdict
}

// byLength reports whether a's lead over b is owed to length: control takes most of it away, and what is left may be chance.
// Where a is always much the longer there is nothing to control with, and it is whether the judge ever prefers a shorter reply.
func (c Checks) byLength(s Standings, a, b int) bool {
	d := s.duels.between(a, b)
	lead := d.plain.mean() - 0.5
	if lead <= 0 {
		return false
	}
	alwaysLonger := c.LongerWins.Count > 0.95*c.LongerWins.Of
	if d.lean > z95 && (alwaysLonger || d.controlled.mean()-0.5 < lead/2) && d.controlled.lower() <= 0.5 {
		return true
	}
	var excess Share
	for _, o := range s.duels[pair{min(a, b), max(a, b)}].votes {
		if !o.settled {
			excess.add(o.longer * (2*oneIf(a < b) - 1))
		}
	}
	const halfAsLongAgain = 0.2
	mostlyRead := 2*excess.Of > float64(d.plain.prompts)
	return mostlyRead && excess.Count > halfAsLongAgain*excess.Of && alwaysLonger
}
