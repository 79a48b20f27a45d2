package trial

import "gonum.org/v1/gonum/mathext"

// noWorseCaution asks for more evidence than independent votes would need. The design effect of
// voters with strong tastes is only an estimate, and without this they push the error past its rate.
const noWorseCaution = 1.25

// showsNoWorse is the non-inferiority test: whether the votes rule out a win rate of 0.5-Margin or less.
// A sequential rule may ask after every vote, and a fixed one only once.
func (j *Judge) showsNoWorse(wins, losses float64) bool {
	if j.rule.Kind == Sequential {
		return j.floor.evidence(wins, wins+losses) >= noWorseCaution*j.level
	}
	return wins > 0 && mathext.RegIncBeta(wins, losses+1, 0.5-j.rule.Margin) <= 1/j.level
}

// lastVerdict ends a trial that has had all its votes, and is neither better nor worse.
// Ties far past the allowance leave too few wins and losses to show anything, though
// voters who cannot tell two models apart are the best case for one. So each then counts as half a win.
func (j *Judge) lastVerdict(wins, losses, total float64) Verdict {
	if decisive := wins + losses; decisive < total*(1-j.rule.TieAllowance)/2 {
		wins, losses = wins+(total-decisive)/2, losses+(total-decisive)/2
	}
	if j.rule.Goal == NoWorse && j.showsNoWorse(wins, losses) {
		return NoWorse
	}
	return Even
}
