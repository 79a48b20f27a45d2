package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
)

const countTimeout = 5 * time.Second

var (
	submissions = prometheus.NewDesc("gauntlet_submissions", "Submissions, by status.", []string{"status"}, nil)
	engines     = prometheus.NewDesc("gauntlet_engines", "Engines that Gauntlet runs, by state.", []string{"state"}, nil)
	inStage     = prometheus.NewDesc("gauntlet_stage_submissions", "Pending submissions, by stage.", []string{"stage"}, nil)
	stageAge    = prometheus.NewDesc("gauntlet_stage_oldest_seconds", "The longest that a pending submission has been in its stage.", []string{"stage"}, nil)
)

// rowCollector counts rows at each scrape, so every replica gives the same figures. A count of none is 0, not absent.
type rowCollector struct{ db *store.DB }

func (rowCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{submissions, engines, inStage, stageAge} {
		out <- desc
	}
}

func (c rowCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
	defer cancel()
	statuses, statusErr := c.db.CountSubmissionsByStatus(ctx)
	states, stateErr := c.db.CountDeploymentsByState(ctx)
	stages, stageErr := c.db.CountPendingByStage(ctx)
	if err := errors.Join(statusErr, stateErr, stageErr); err != nil {
		out <- prometheus.NewInvalidMetric(submissions, err)
		return
	}

	byStatus := noSubmissions()
	for _, row := range statuses {
		byStatus[lease.Status(row.Status)] = float64(row.Total)
	}
	byState := map[fleet.State]float64{fleet.Starting: 0, fleet.Ready: 0, fleet.Failed: 0}
	for _, row := range states {
		byState[fleet.State(row.State)] = float64(row.Total)
	}
	byStage, ages := map[lease.Stage]float64{}, map[lease.Stage]float64{}
	for stage := lease.NoStage.Next(); stage != lease.NoStage; stage = stage.Next() {
		byStage[stage], ages[stage] = 0, 0
	}
	for _, row := range stages {
		stage := lease.Stage(row.Stage)
		byStage[stage], ages[stage] = float64(row.Total), time.Since(time.UnixMilli(row.Earliest)).Seconds()
	}
	gauges(out, submissions, byStatus)
	gauges(out, engines, byState)
	gauges(out, inStage, byStage)
	gauges(out, stageAge, ages)
}

func noSubmissions() map[lease.Status]float64 {
	return map[lease.Status]float64{lease.Pending: 0, lease.Deployed: 0, lease.Failed: 0, lease.Inactive: 0, lease.Torndown: 0}
}

func gauges[Label ~string](out chan<- prometheus.Metric, desc *prometheus.Desc, values map[Label]float64) {
	for label, value := range values {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, string(label))
	}
}
