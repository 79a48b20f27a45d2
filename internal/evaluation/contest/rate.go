package contest

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Vote is the result of a match: a person's choice, or a judge's over both orders.
type Vote struct {
	Match
	Voter            string  // empty for a judge
	Score            float64 // A's: 1, 0.5 or 0
	LengthA, LengthB int
	Settled          bool // by a forfeit or by identical replies, so that nobody read it
}

// Rate is a win rate, with ties as half, and its 95% interval. With no votes it is 0.5, from 0 to 1.
type Rate struct {
	WinRate float64 `json:"win_rate"`
	Lower   float64 `json:"lower"`
	Upper   float64 `json:"upper"`
	Prompts int     `json:"prompts"`
}

// Mirror returns the other side's rate.
func (r Rate) Mirror() Rate { return Rate{1 - r.WinRate, 1 - r.Upper, 1 - r.Lower, r.Prompts} }

// An observation is a vote from one side's view.
type observation struct {
	prompt        int
	voter         string
	score, weight float64
	longer        float64 // the difference of the lengths over their sum
	settled       bool
}

// A tally is the independent votes that would say as much as some clustered ones do.
type tally struct {
	n         float64
	win, loss float64 // shares of n
	prompts   int
}

func (t tally) mean() float64 { return (1 + t.win - t.loss) / 2 }

func (t tally) mirror() tally { return tally{t.n, t.loss, t.win, t.prompts} }

// tallyOf divides the votes by their design effect, and allows for few clusters as Korn and Graubard do.
// Voters add the variance by which they differ more than chance would have it, so one voter alone stands for themselves.
func tallyOf(all []observation) (t tally) {
	var total, squares float64
	for _, o := range all {
		total, squares = total+o.weight, squares+o.weight*o.weight
		t.win, t.loss = t.win+o.weight*max(0, 2*o.score-1), t.loss+o.weight*max(0, 1-2*o.score)
	}
	if total == 0 {
		return tally{}
	}
	t.win, t.loss = t.win/total, t.loss/total
	alone := clusterBy(all, t.mean(), total, func(i int, _ observation) int { return i })
	prompts := clusterBy(all, t.mean(), total, func(_ int, o observation) int { return o.prompt })
	t.n, t.prompts = prompts.effective, prompts.count
	if alone.variance < 1e-18 { // the votes are all alike, and those on one prompt may be so by need
		return t
	}
	type voter struct {
		name   string
		prompt int
	}
	voters := clusterBy(all, t.mean(), total, func(_ int, o observation) voter {
		if o.settled {
			return voter{prompt: o.prompt + 1}
		}
		return voter{name: o.voter}
	})
	byPrompt, byVoter := max(prompts.variance, alone.variance), max(0, voters.variance-alone.variance)
	variance := byPrompt + byVoter
	freedom := variance * variance / (byPrompt*byPrompt/prompts.freedom() + byVoter*voters.variance/voters.freedom())
	few := min(1, student(alone.freedom())/student(freedom))
	t.n = total * total / squares * alone.variance / variance * few * few
	if prompts.count == 1 {
		t.n = min(t.n, 1)
	}
	return t
}

type clusters struct {
	count     int
	effective float64 // so many of one size would be as good
	variance  float64 // of the mean, corrected for each cluster's leverage
}

func (c clusters) freedom() float64 { return max(1, c.effective-1) }

func clusterBy[K comparable](all []observation, mean, total float64, key func(int, observation) K) (c clusters) {
	places := map[K]int{}
	var shares, residuals []float64
	for i, o := range all {
		place, seen := places[key(i, o)]
		if !seen {
			place, shares, residuals = len(shares), append(shares, 0), append(residuals, 0)
			places[key(i, o)] = place
		}
		shares[place] += o.weight / total
		residuals[place] += o.weight / total * (o.score - mean)
	}
	var squares float64
	for i, share := range shares {
		squares += share * share
		if share < 1-1e-9 {
			c.variance += residuals[i] * residuals[i] / (1 - share)
		}
	}
	c.count, c.effective = len(shares), 1/squares
	return c
}

func student(freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)
}

const z95 = 1.959964

// z is Tango's score statistic against a true rate. It is Wilson's when there are no ties.
func (t tally) z(rate float64) float64 {
	lead := 2*rate - 1
	b := -t.win - t.loss + (2-t.win+t.loss)*lead
	loss := (math.Sqrt(max(0, b*b+8*t.loss*lead*(1-lead))) - b) / 4
	return (t.win - t.loss - lead) * math.Sqrt(t.n/max(2*loss+lead*(1-lead), 1e-12))
}

// lower returns the least rate that is within z standard errors.
func (t tally) lower(z float64) float64 {
	low, high := 0.0, t.mean()
	for range 30 {
		if middle := (low + high) / 2; t.z(middle) > z {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

func (t tally) rate() Rate { return Rate{t.mean(), t.lower(z95), 1 - t.mirror().lower(z95), t.prompts} }
