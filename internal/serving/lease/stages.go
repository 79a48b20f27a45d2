package lease

import (
	"context"
	"slices"
	"time"

	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// StageJob asks for one stage of one run of a lease's pipeline.
type StageJob struct {
	Lease ID    `json:"submission"`
	Run   int64 `json:"run"`
	Stage Stage `json:"stage"`
}

// Kind names the job in the queue.
func (StageJob) Kind() string { return "stage" }

// Current reports whether the job is still wanted. A stale one must do nothing.
func (j StageJob) Current(l Lease) bool {
	return l.Status == Pending && l.Run == j.Run && l.Stage == j.Stage
}

// EntryJob is a contestant's last stage, which is its arena's to work: serving knows nothing of what a contestant must pass there.
type EntryJob struct{ StageJob }

// Kind names the job in the queue.
func (EntryJob) Kind() string { return "entry" }

// HandOver passes a stage that tx has locked on to the arena.
func (ls *Leases) HandOver(ctx context.Context, tx store.Tx, j StageJob) error {
	return ls.jobs.Enqueue(ctx, tx, job.Quick, EntryJob{j})
}

// Advance ends the stage of a lease that tx has locked. It starts the next stage, or deploys the lease after the last.
func (ls *Leases) Advance(ctx context.Context, tx store.Tx, l Lease) error {
	took := time.Since(l.StageStartedAt)
	if err := setStageTimes(ctx, tx, l.ID, append(l.StageTimes, took)); err != nil {
		return err
	}
	if err := Log(ctx, tx, l.ID, Info, "Pipeline stage %s completed in %.2fs", l.StageName(), took.Seconds()); err != nil {
		return err
	}
	if l.Stage == Upload {
		if err := ls.eraseToken(ctx, tx, l.ID); err != nil {
			return err
		}
	}
	if next := l.Stage.Next(); slices.Contains(l.Purpose.Stages(), next) {
		return ls.startStage(ctx, tx, l, next)
	}
	if err := setStage(ctx, tx, l.ID, NoStage); err != nil {
		return err
	}
	return ls.Change(ctx, tx, l, Deployed, Manager.Because("it passed every stage"))
}

// LogSkip says that the lease's stage has nothing to do.
func LogSkip(ctx context.Context, tx store.Tx, l Lease, reason string) error {
	return Log(ctx, tx, l.ID, Info, "Pipeline stage %s skipped, reason=%s", l.StageName(), reason)
}

func (ls *Leases) startStage(ctx context.Context, tx store.Tx, l Lease, stage Stage) error {
	l.Stage = stage
	if err := setStage(ctx, tx, l.ID, stage); err != nil {
		return err
	}
	if err := Log(ctx, tx, l.ID, Info, "Running pipeline stage %s", l.StageName()); err != nil {
		return err
	}
	lane := job.Quick
	site, _ := ls.fleet.Site(l.Recipe.Cluster) // the stage itself reports one that has gone
	switch {
	case stage == Upload && l.HasEngine(), stage == UploadAMD && site.Cluster != nil && site.Cluster.AMD:
		lane = job.Upload
	case stage == StressCheck:
		lane = job.Stress
	}
	return ls.jobs.Enqueue(ctx, tx, lane, StageJob{Lease: l.ID, Run: l.Run, Stage: stage})
}

func setStage(ctx context.Context, tx store.Tx, id ID, stage Stage) error {
	return tx.SetStage(ctx, query.SetStageParams{ID: string(id), Stage: string(stage), Now: time.Now().UnixMilli()})
}

// timeStages keeps the times of the stages true as l takes another status. A new run
// starts with none, and a stage that is cut short keeps the time that it had.
func timeStages(ctx context.Context, tx store.Tx, l Lease, to Status) error {
	switch {
	case to == Pending:
		return setStageTimes(ctx, tx, l.ID, nil)
	case l.Status == Pending && to != Deployed:
		return setStageTimes(ctx, tx, l.ID, append(l.StageTimes, time.Since(l.StageStartedAt)))
	}
	return nil
}

func setStageTimes(ctx context.Context, tx store.Tx, id ID, times []time.Duration) error {
	return tx.SetStageTimes(ctx, query.SetStageTimesParams{ID: string(id), StageTimes: store.Encode(times)})
}
