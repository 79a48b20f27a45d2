package lifecycle

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// StageJob asks for one stage of one run of a submission's pipeline.
type StageJob struct {
	Submission submission.ID    `json:"submission"`
	Run        int64            `json:"run"`
	Stage      submission.Stage `json:"stage"`
}

// Kind names the job in River's table.
func (StageJob) Kind() string { return "stage" }

// Current reports whether the job is still wanted. A stale one must do nothing.
func (j StageJob) Current(s submission.Submission) bool {
	return s.Status == submission.Pending && s.Run == j.Run && s.Stage == j.Stage
}

// Advance ends the stage of a submission that tx has locked. It starts the next
// stage, or deploys the submission after the last.
func (l *Lifecycle) Advance(ctx context.Context, tx store.Tx, s submission.Submission) error {
	took := time.Since(s.StageStartedAt)
	if err := setStageTimes(ctx, tx, s.ID, append(s.StageTimes, took)); err != nil {
		return err
	}
	if err := submission.Log(ctx, tx, s.ID, submission.Info, "Pipeline stage %s completed in %.2fs", s.StageName(), took.Seconds()); err != nil {
		return err
	}
	if s.Stage == submission.Upload {
		if err := l.eraseToken(ctx, tx, s.ID); err != nil {
			return err
		}
	}
	if next := s.Stage.Next(); slices.Contains(s.Kind.Stages(), next) {
		return l.startStage(ctx, tx, s, next)
	}
	if err := setStage(ctx, tx, s.ID, submission.NoStage); err != nil {
		return err
	}
	return l.Change(ctx, tx, s, submission.Deployed, Manager.Because("it passed every stage"))
}

func (l *Lifecycle) startStage(ctx context.Context, tx store.Tx, s submission.Submission, stage submission.Stage) error {
	s.Stage = stage
	if err := setStage(ctx, tx, s.ID, stage); err != nil {
		return err
	}
	if err := submission.Log(ctx, tx, s.ID, submission.Info, "Running pipeline stage %s", s.StageName()); err != nil {
		return err
	}
	lane := job.Quick
	site, _ := l.fleet.Site(s.Recipe.Cluster) // the stage itself reports one that has gone
	switch {
	case stage == submission.Upload && s.Recipe.Endpoint == nil && s.Kind != submission.Blend, stage == submission.UploadAMD && site.Cluster != nil && site.Cluster.AMD:
		lane = job.Upload
	case stage == submission.StressCheck:
		lane = job.Stress
	}
	return l.jobs.Enqueue(ctx, tx, lane, StageJob{Submission: s.ID, Run: s.Run, Stage: stage})
}

func setStage(ctx context.Context, tx store.Tx, id submission.ID, stage submission.Stage) error {
	return tx.SetStage(ctx, query.SetStageParams{ID: string(id), Stage: string(stage), Now: time.Now().UnixMilli()})
}

// timeStages keeps the times of the stages true as s takes another status. A new run
// starts with none, and a stage that is cut short keeps the time that it had.
func timeStages(ctx context.Context, tx store.Tx, s submission.Submission, to submission.Status) error {
	switch {
	case to == submission.Pending:
		return setStageTimes(ctx, tx, s.ID, nil)
	case s.Status == submission.Pending && to != submission.Deployed:
		return setStageTimes(ctx, tx, s.ID, append(s.StageTimes, time.Since(s.StageStartedAt)))
	}
	return nil
}

func setStageTimes(ctx context.Context, tx store.Tx, id submission.ID, times []time.Duration) error {
	encoded, _ := json.Marshal(times) // it holds only numbers
	return tx.SetStageTimes(ctx, query.SetStageTimesParams{ID: string(id), StageTimes: string(encoded)})
}
