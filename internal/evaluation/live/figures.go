package live

import "strconv"

// Figures describe about the latest 10,000 replies to users. What was not measured is null.
type Figures struct {
	Replies         int64    `json:"replies" doc:"Those measured. A blind reply is left out for as long as it can get a vote."`
	FirstTokenP50   *float64 `json:"first_token_p50_seconds" doc:"From the request, queueing included. With best_of above 1 it is the whole reply's time."`
	FirstTokenP95   *float64 `json:"first_token_p95_seconds"`
	LatencyP50      *float64 `json:"latency_p50_seconds" doc:"From the request to the end of the reply."`
	LatencyP95      *float64 `json:"latency_p95_seconds"`
	FailureRate     *float64 `json:"failure_rate" doc:"The share of requests that got an error, a timeout or a blank reply."`
	CutOffShare     *float64 `json:"cut_off_share" doc:"The share of replies that reached their limit of tokens."`
	CostPerThousand *float64 `json:"cost_per_1000_replies" doc:"By the prices in the server's settings, and in their currency."`
}

// Summary is all that a record shows of a tally.
type Summary struct {
	Figures
	RegenerateRate *RegenerateRate `json:"regenerate_rate"`
}

// Summary reads the tally.
func (t *Tally) Summary() Summary { return Summary{t.Figures(), t.regenerateRate()} }

// Figures reads the tally's speed, failures and cost.
func (t *Tally) Figures() Figures {
	return Figures{
		Replies:       t.Replies,
		FirstTokenP50: t.FirstToken.quantile(0.5), FirstTokenP95: t.FirstToken.quantile(0.95),
		LatencyP50: t.Seconds.quantile(0.5), LatencyP95: t.Seconds.quantile(0.95),
		FailureRate: t.Failed.times(1), CutOffShare: t.CutOff.times(1), CostPerThousand: t.Cost.times(1000),
	}
}

// rounded keeps three significant digits.
func rounded(value float64) *float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // it reads what it wrote
	return &value
}
