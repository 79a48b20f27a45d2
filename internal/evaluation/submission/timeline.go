package submission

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

// Stages returns the stages that a submission of this kind goes through, in order.
func (k Kind) Stages() []Stage {
	end := NoStage
	switch k {
	case Imported:
		end = Upload
	case ScorerKind:
		end = StressCheck
	case Basic, Blend:
	}
	return slices.Clone(stages[:slices.Index(stages, end)])
}

// Timeline returns every stage of the latest run, or nil for an imported name.
func (s Submission) Timeline(now time.Time) (timeline []StageRun) {
	reached := slices.Index(stages, s.Stage)
	for i, stage := range s.Kind.Stages() {
		run := StageRun{Name: s.nameOf(stage), Stage: stage}
		if i < len(s.StageTimes) {
			run.Took = s.StageTimes[i]
		}
		switch {
		case i < reached:
			run.State = StageDone
		case i > reached:
			run.State = StageAhead
		case s.Status == Pending:
			run.State, run.Took = StageRunning, max(0, now.Sub(s.StageStartedAt))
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

func (s Submission) stageRecords(now time.Time) (records []StageRecord) {
	for _, run := range s.Timeline(now) {
		record := StageRecord{Name: run.Name, State: run.State}
		if run.State != StageAhead {
			record.Seconds = new(float64(run.Took.Milliseconds()) / 1000)
		}
		records = append(records, record)
	}
	return records
}
