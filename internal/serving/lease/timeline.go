package lease

import (
	"slices"
	"time"
)

// StageState is how far one stage of a run has come.
type StageState string

// The states of a stage.
const (
	StageDone    StageState = "done"
	StageRunning StageState = "running"
	StageStopped StageState = "stopped" // it failed, or the submission was deactivated or torn down in it
	StageAhead   StageState = "ahead"
)

// StageRun is one stage of one run of the pipeline.
type StageRun struct {
	Name  string // as in logs
	Stage Stage
	State StageState
	Took  time.Duration // waits and retries included
}

// Stages returns the stages that a lease with this purpose goes through, in order.
func (p Purpose) Stages() []Stage {
	through := func(last Stage) []Stage { return slices.Clone(stages[:slices.Index(stages, last)+1]) }
	switch p {
	case ForContestant:
		return through(FamilyFriendly)
	case ForScorer, ForComparison:
		return through(Deploy)
	}
	return nil
}

// Timeline returns every stage of the latest run.
func (l Lease) Timeline(now time.Time) (timeline []StageRun) {
	reached := slices.Index(stages, l.Stage)
	for i, stage := range l.Purpose.Stages() {
		run := StageRun{Name: l.nameOf(stage), Stage: stage}
		if i < len(l.StageTimes) {
			run.Took = l.StageTimes[i]
		}
		switch {
		case i < reached:
			run.State = StageDone
		case i > reached:
			run.State = StageAhead
		case l.Status == Pending:
			run.State, run.Took = StageRunning, max(0, now.Sub(l.StageStartedAt))
		default:
			run.State = StageStopped
		}
		timeline = append(timeline, run)
	}
	return timeline
}

// StageRecord is a stage as records show it.
type StageRecord struct {
	Name    string     `json:"name"`
	State   StageState `json:"state" enum:"done,running,stopped,ahead"`
	Seconds *float64   `json:"seconds" doc:"Waits and retries included; null for a stage that is ahead."`
}

// StageRecords is the [Lease.Timeline] as records show it.
func (l Lease) StageRecords(now time.Time) (records []StageRecord) {
	for _, run := range l.Timeline(now) {
		record := StageRecord{Name: run.Name, State: run.State}
		if run.State != StageAhead {
			record.Seconds = new(float64(run.Took.Milliseconds()) / 1000)
		}
		records = append(records, record)
	}
	return records
}
