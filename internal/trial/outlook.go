package trial

import "math"

// Outlook is a forecast of the rest of a trial. It has no part in the verdict.
type Outlook struct {
	// Progress is the share of the expected votes that are in, from 0 to 1. It falls when a lead melts.
	Progress float64 `json:"progress"`
	// VotesLeft is the expected number of further counted votes, ties included.
	VotesLeft int64 `json:"votes_left"`
	// VotersNeeded is the fewest new voters who could cast VotesLeft, given that only
	// so many of each voter's votes count.
	VotersNeeded int64 `json:"voters_needed"`
	// Stalled says that every voter so far has used up their counted votes:
	// however much they vote, the trial moves only when someone new does.
	Stalled bool `json:"stalled"`
}

// Outlook forecasts how much longer a trial will take.
func (r Rule) Outlook(s Score) Outlook {
	j := r.Judge()
	if j.Verdict(s) != Open {
		return Outlook{Progress: 1}
	}
	o := Outlook{VotesLeft: r.Budget - s.Total()}
	if !j.fixed {
		o.VotesLeft = max(1, int64(j.votesLeft(s, max(fieldSpread, r.Margin))))
	}
	o.Progress = float64(s.Total()) / float64(s.Total()+o.VotesLeft)
	if r.VotesPerVoter > 0 {
		unused := s.Voters*r.VotesPerVoter - s.Total()
		o.VotersNeeded = max(0, (o.VotesLeft-unused+r.VotesPerVoter-1)/r.VotesPerVoter)
		o.Stalled = s.Voters > 0 && unused <= 0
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
)

// votesLeft averages the time to a verdict over the win rates that the score leaves plausible.
func (j Judge) votesLeft(s Score, spread float64) float64 {
	d, decisive := j.designEffect(s), float64(s.decisive())
	lead, seen := float64(s.lead())/d, decisive/d // in independent votes

	precision := seen + 1/(4*spread*spread) // of the drift: the lead's gain per vote
	var steps, weights float64
	for z := -4.0; z <= 4; z += 1.0 / 32 {
		drift := lead/precision + z/math.Sqrt(precision)
		weight := math.Exp(-z * z / 2)
		steps += weight * min(exitTime(lead, j.lead, drift), j.decisive-seen)
		weights += weight
	}
	votesPerStep := (float64(s.Total())*d + steadyingVotes) / (decisive + steadyingVotes)
	return min(steps/weights*votesPerStep, j.total*d-float64(s.Total()))
}

// exitTime is the mean number of steps that a drifting walk takes from start to ±bound.
func exitTime(start, bound, drift float64) float64 {
	if drift < 0 {
		start, drift = -start, -drift
	}
	if drift*bound < 1e-6 {
		return bound*bound - start*start
	}
	endsAbove := math.Expm1(-2*drift*(bound+start)) / math.Expm1(-4*drift*bound)
	return (2*bound*endsAbove - bound - start) / drift
}
