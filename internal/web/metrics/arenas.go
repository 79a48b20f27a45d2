package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
)

var arenaSubmissions = prometheus.NewDesc("gauntlet_arena_submissions", "Submissions, by arena and status.", []string{"arena", "status"}, nil)

// arenaCollector names every arena, so it is only for operators.
type arenaCollector struct{ db *store.DB }

func (arenaCollector) Describe(out chan<- *prometheus.Desc) { out <- arenaSubmissions }

func (c arenaCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
	defer cancel()
	rows, err := c.db.CountSubmissionsByArena(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(arenaSubmissions, err)
		return
	}
	byArena := map[string]map[lease.Status]float64{}
	for _, row := range rows {
		if byArena[row.Arena] == nil {
			byArena[row.Arena] = noSubmissions()
		}
		byArena[row.Arena][lease.Status(row.Status)] = float64(row.Total)
	}
	for name, byStatus := range byArena {
		for status, total := range byStatus {
			out <- prometheus.MustNewConstMetric(arenaSubmissions, prometheus.GaugeValue, total, name, string(status))
		}
	}
}
