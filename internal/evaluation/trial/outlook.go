package trial

import (
	"math"
	"math/rand/v2"
)

// Outlook is a forecast of the rest of a trial. It has no part in the verdict.
type Outlook struct {
	// Progress is the share of the expected votes that are in, from 0 to 1. It falls when a lead melts.
	Progress float64
	// VotesLeft is the expected number of further counted votes, ties included.
	VotesLeft int64
	// VotersNeeded is the fewest new voters who could cast VotesLeft, given that only
	// so many of each voter's votes count.
	VotersNeeded int64
}

// Outlook forecasts how much longer a trial will take, if its votes count: see [Rule.Stall].
func (r Rule) Outlook(s Score) Outlook {
	j := r.Judge()
	if j.Verdict(s) != Open {
		return Outlook{Progress: 1}
	}
	o := Outlook{VotesLeft: max(1, r.Budget-s.Total())}
	if r.Kind == Sequential {
		o.VotesLeft = max(1, int64(j.votesLeft(s)))
	}
	o.Progress = float64(s.Total()) / float64(s.Total()+o.VotesLeft)
	if r.VotesPerVoter > 0 {
		o.VotersNeeded = max(0, (o.VotesLeft-r.unusedVotes(s)+r.VotesPerVoter-1)/r.VotesPerVoter)
	}
	return o
}

const (
	// fieldSpread is the standard deviation of challengers' win rates that a forecast
	// assumes until votes say more. Chaiverse's submissions spread about this much.
	fieldSpread = 0.05
	// steadyingVotes are imagined independent, decisive votes that keep the first few
	// ties or repeat voters from swinging a forecast.
	steadyingVotes = 20
	forecastRuns   = 100
)

// votesLeft plays the trial out at win rates that the score leaves plausible, and returns the mean.
// The seeds are fixed, so a score always gives the same forecast.
func (j *Judge) votesLeft(s Score) float64 {
	d, decisive := j.rule.designEffect(s), float64(s.decisive())
	lead, seen := float64(s.lead())/d, decisive/d // in independent votes
	spread := max(fieldSpread, j.rule.Margin)
	precision := seen + 1/(4*spread*spread) // of the drift: the lead's gain per vote

	var steps float64
	for run := range uint64(forecastRuns) {
		random := rand.New(rand.NewPCG(run, 0))
		drift := lead/precision + sigmas((float64(run)+0.5)/forecastRuns)/math.Sqrt(precision)
		lead, n := lead, seen
		for j.sequential((n+lead)/2, (n-lead)/2, 0) == Open {
			stride := 1 + n/16
			lead, n = lead+drift*stride+random.NormFloat64()*math.Sqrt(stride), n+stride
		}
		steps += min(n, j.decisive) - seen
	}
	votesPerStep := (float64(s.Total())*d + steadyingVotes) / (decisive + steadyingVotes)
	return min(steps/forecastRuns*votesPerStep, j.total*d-float64(s.Total()))
}
