package lease

import (
	"slices"
	"strconv"

	"gauntlet/internal/model/prompt"
)

// StressPercentiles are the percentiles that a stress check reports, in order.
var StressPercentiles = []int{5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99}

// Stress is the latest round of a stress check. Times are in seconds, and include those of failed requests.
type Stress struct {
	Round         int                `json:"round"`
	Passed        bool               `json:"passed"`
	Requests      int                `json:"requests"`
	Failed        int                `json:"failed"`
	Empty         int                `json:"empty" doc:"Replies with no text."`
	CutOff        int                `json:"cut_off" doc:"Replies that reached max_output_tokens."`
	Mean          float64            `json:"mean"`
	Percentiles   map[string]float64 `json:"percentiles" doc:"Keyed p5, p10, p20 … p90, p95, p99."`
	Latencies     []float64          `json:"latencies,omitempty"`
	OpensThinking bool               `json:"opens_thinking,omitzero" doc:"Whether a hosted model's replies begin with thinking that has only a closing tag."`
	// Abilities are shown in the record as a field of their own.
	Abilities prompt.Abilities `json:"abilities,omitzero" hidden:"true"`
}

// Abilities returns what the stress check found that every reply of l can do, beyond text.
func (l Lease) Abilities() prompt.Abilities {
	if l.Stress == nil {
		return prompt.Abilities{}
	}
	return l.Stress.Abilities
}

// Summarise returns the figures for a round in which each request took the given seconds.
func Summarise(latencies []float64) Stress {
	s := Stress{Requests: len(latencies), Latencies: latencies, Percentiles: map[string]float64{}}
	if len(latencies) == 0 {
		return s
	}
	sorted := slices.Sorted(slices.Values(latencies))
	for _, seconds := range sorted {
		s.Mean += seconds / float64(len(sorted))
	}
	for _, p := range StressPercentiles {
		// Linear interpolation between the two nearest ranks, as numpy does by default.
		rank := float64(p) / 100 * float64(len(sorted)-1)
		below := int(rank)
		above := min(below+1, len(sorted)-1)
		s.Percentiles[percentileKey(p)] = sorted[below] + (rank-float64(below))*(sorted[above]-sorted[below])
	}
	return s
}

// Percentile returns one of [StressPercentiles].
func (s Stress) Percentile(p int) float64 { return s.Percentiles[percentileKey(p)] }

func percentileKey(p int) string { return "p" + strconv.Itoa(p) }
