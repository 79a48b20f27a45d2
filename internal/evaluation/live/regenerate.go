package live

import "math"

// RegenerateRate is how often users of arena:swipe asked again after a submission's reply.
type RegenerateRate struct {
	Value   float64 `json:"value"`
	Lower   float64 `json:"lower" doc:"The low end of the 95% interval, which takes the replies as independent."`
	Upper   float64 `json:"upper"`
	Replies int64   `json:"replies" doc:"Those that were the first to a user's message, and can no longer get a vote: at most the latest 10,000."`
}

// AddFirstReply counts the first reply to a user's message in the regenerate rate.
func (t *Tally) AddFirstReply(regenerated bool) { t.Regenerated.addShare(regenerated, 1) }

// regenerateRate is nil until there is such a reply. Its interval is Wilson's.
func (t *Tally) regenerateRate() *RegenerateRate {
	n, again := t.Regenerated.Count, t.Regenerated.Sum
	if n == 0 {
		return nil
	}
	const z = 1.959964
	middle, reach := (again+z*z/2)/(n+z*z), z*math.Sqrt(again*(n-again)/n+z*z/4)/(n+z*z)
	round := func(share float64) float64 { return math.Abs(math.Round(1e4*share)) / 1e4 }
	return &RegenerateRate{Value: round(again / n), Lower: round(middle - reach), Upper: round(middle + reach), Replies: int64(math.Round(n))}
}
