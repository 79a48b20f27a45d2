package contest

import (
	"math"
	"slices"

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

// leastVoterFreedom lets a team of two to four reach a verdict, which then speaks for them and not for people at large.
const leastVoterFreedom = 4

// tallyOf divides the votes by their design effect, clustered by prompt and by voter, and allows for few clusters as Korn and Graubard do.
func tallyOf(all []observation) (t tally) {
	total, mean := weigh(all)
	if total == 0 {
		return tally{}
	}
	for _, o := range all {
		t.win, t.loss = t.win+o.weight*max(0, 2*o.score-1), t.loss+o.weight*max(0, 1-2*o.score)
	}
	t.win, t.loss = t.win/total, t.loss/total
	alone, prompts := unclustered(all, mean, total), clusterBy(all, mean, total, func(o observation) int { return o.prompt })
	t.n, t.prompts = prompts.effective(), prompts.count
	if alone.variance < 1e-18 || prompts.count == 1 { // there is no spread to go by, so the votes on a prompt count as one
		return t
	}
	// size is how many votes a variance is worth, given how uncertain it is itself.
	size := func(variance, uncertainty float64) float64 {
		n := alone.effective() * alone.variance / variance
		if freedom := variance * variance / uncertainty; freedom < alone.freedom()-1e-6 {
			n *= math.Pow(student(alone.freedom())/student(max(1, freedom)), 2)
		}
		return n
	}
	byPrompt := max(prompts.variance, alone.variance)
	t.n = size(byPrompt, byPrompt*byPrompt/prompts.freedom())
	if voters, shared := byVoter(all, total); voters.count > 1 {
		uncertainty := voters.variance*voters.variance/max(leastVoterFreedom, voters.freedom()) + (byPrompt*byPrompt-shared*shared)/prompts.freedom()
		t.n = min(t.n, size(max(1e-18, byPrompt+voters.variance-shared), uncertainty))
	}
	return t
}

// byVoter clusters the votes that were cast. It also returns their variance with no clusters, which the prompts' has in it too.
func byVoter(all []observation, total float64) (voters clusters, shared float64) {
	read := onlyRead(all)
	weight, mean := weigh(read)
	voters = clusterBy(read, mean, weight, func(o observation) string { return o.voter })
	scale := weight * weight / (total * total)
	voters.variance *= scale
	return voters, scale * unclustered(read, mean, weight).variance
}

func onlyRead(all []observation) []observation {
	return slices.DeleteFunc(slices.Clone(all), func(o observation) bool { return o.settled })
}

func weigh(all []observation) (total, mean float64) {
	for _, o := range all {
		total, mean = total+o.weight, mean+o.weight*o.score
	}
	return total, mean / max(total, 1e-300)
}

type clusters struct {
	count    int
	squares  float64 // of their shares of the votes
	variance float64 // of the mean, corrected for each cluster's leverage
}

func (c *clusters) add(share, residual float64) {
	c.count, c.squares = c.count+1, c.squares+share*share
	if share < 1-1e-9 {
		c.variance += residual * residual / (1 - share)
	}
}

// effective is how many clusters of one size would be as good.
func (c *clusters) effective() float64 { return 1 / c.squares }

func (c *clusters) freedom() float64 { return max(1, c.effective()-1) }

func unclustered(all []observation, mean, total float64) (c clusters) {
	for _, o := range all {
		c.add(o.weight/total, o.weight/total*(o.score-mean))
	}
	return c
}

func clusterBy[K comparable](all []observation, mean, total float64, key func(observation) K) (c clusters) {
	places, sums := make(map[K]int, len(all)), make([][2]float64, 0, len(all))
	for _, o := range all {
		place, seen := places[key(o)]
		if !seen {
			place, sums = len(sums), append(sums, [2]float64{})
			places[key(o)] = place
		}
		sums[place][0] += o.weight / total
		sums[place][1] += o.weight / total * (o.score - mean)
	}
	for _, sum := range sums {
		c.add(sum[0], sum[1])
	}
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

// lower returns the lower end of the 95% interval.
func (t tally) lower() float64 {
	low, high := 0.0, t.mean()
	for range 30 {
		if middle := (low + high) / 2; t.z(middle) > z95 {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

func (t tally) rate() Rate {
	return Rate{t.mean(), t.lower(), 1 - t.mirror().lower(), t.prompts}
}
