package pipeline

import (
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

const leaseID lease.ID = "model_v1"

var errDown = fault.New(fault.Unavailable, "down", "it is down")

// fixture is a pipeline on SQLite with one new lease, for an endpoint. Nobody runs its jobs but the test.
type fixture struct {
	*Pipeline
	t    *testing.T
	jobs *job.Queue
}

// withFixture runs test under a clock that moves only when the test sleeps.
func withFixture(t *testing.T, test func(fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, log := storetest.Open(t, filepath.Join(t.TempDir(), "gauntlet.db")), slog.New(slog.DiscardHandler)
		jobs, err := job.Open(t.Context(), db, job.Config{}, log)
		if err != nil {
			t.Fatal(err)
		}
		engines := fleet.New(db, nil, fleet.Config{}, log)
		f := fixture{t: t, jobs: jobs, Pipeline: &Pipeline{
			Builder: &Builder{DB: db, Config: Config{Attempts: 3, RetryDelay: 2 * time.Second, Heartbeat: time.Minute}},
			Leases:  lease.New(db, jobs, engines, lease.Config{}), Fleet: engines, Log: log,
		}}
		l := lease.Lease{ID: leaseID, Seq: 1, Purpose: lease.ForContestant}
		l.Recipe.Endpoint = new(recipe.Endpoint)
		f.must(db.Write(t.Context(), func(tx store.Tx) error { return f.Leases.Create(t.Context(), tx, l, "", "a test") }))
		test(f)
	})
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) lease() lease.Lease {
	l, err := lease.Get(f.t.Context(), f.DB.Queries, leaseID)
	f.must(err)
	return l
}

func (f fixture) args() lease.StageJob {
	l := f.lease()
	return lease.StageJob{Lease: l.ID, Run: l.Run, Stage: l.Stage}
}

// task is a new attempt at the stage that the lease is at.
func (f fixture) task() job.Task {
	task, err := f.Task(f.t.Context(), f.args())
	f.must(err)
	return task
}

func (f fixture) change(to lease.Status) {
	l := f.lease()
	f.must(f.DB.Write(f.t.Context(), func(tx store.Tx) error { return f.Leases.Change(f.t.Context(), tx, l, to, "a test") }))
}

func (f fixture) wantLogged(text string, times int) {
	f.t.Helper()
	lines, err := lease.LastLogs(f.t.Context(), f.DB.Queries, leaseID, 100)
	f.must(err)
	var log strings.Builder
	for _, line := range lines {
		log.WriteString(line.Entry + "\n")
	}
	if got := strings.Count(log.String(), text); got != times {
		f.t.Errorf("%q is logged %d times, want %d:\n%s", text, got, times, &log)
	}
}

func TestAStageThatEndsIsTimedAndEnqueuesTheNext(t *testing.T) {
	withFixture(t, func(f fixture) {
		time.Sleep(3 * time.Second)
		f.must(f.task().Work(f.t.Context()))
		f.wantLogged("skipped, reason=the endpoint has its own weights", 1)
		f.wantLogged("completed in 3.00s", 1)
		f.must(f.DB.Write(f.t.Context(), func(tx store.Tx) error {
			all, err := job.Unfinished[lease.StageJob](f.t.Context(), f.jobs, tx)
			if len(all) != 2 || all[1].Stage != lease.UploadAMD {
				f.t.Errorf("the jobs are %v", all)
			}
			return err
		}))
	})
}

func TestAStageOfAnEarlierRunChangesNothing(t *testing.T) {
	withFixture(t, func(f fixture) {
		ctx, args, old := f.t.Context(), f.args(), f.task()
		f.change(lease.Failed)
		f.change(lease.Pending)
		_, openErr := f.Task(ctx, args)
		for i, err := range []error{openErr, old.Work(ctx), old.Check(ctx), old.Paused(ctx, job.Pause{Reason: "room"}), old.Failed(ctx, errDown)} {
			if !errors.Is(err, job.ErrStale) {
				f.t.Errorf("call %d gave %v", i, err)
			}
		}
		if l := f.lease(); l.Status != lease.Pending || l.Stage != lease.Upload || l.WaitingReason != "" {
			f.t.Errorf("it is %s at %s, and waits for %q", l.Status, l.Stage, l.WaitingReason)
		}
	})
}

func TestAWaitLogsItsReasonOnceAndAHeartbeatEachPeriod(t *testing.T) {
	withFixture(t, func(f fixture) {
		for range 8 { // the last is at 140 s
			f.must(f.task().Paused(f.t.Context(), job.Pause{Reason: "room"}))
			time.Sleep(20 * time.Second)
		}
		f.wantLogged("Waiting for room", 1)
		f.wantLogged("monitor updated", 2)
		f.wantLogged("has run for 2m0s", 1)
	})
}

func TestAStageIsRetriedWithDoublingDelaysAndThenFailsItsLease(t *testing.T) {
	withFixture(t, func(f fixture) {
		for attempt := 1; ; attempt++ {
			pause, again := f.Config.Policy().After(errDown, attempt, 0)
			if !again {
				break
			}
			f.must(f.task().Paused(f.t.Context(), pause))
		}
		f.must(f.task().Failed(f.t.Context(), errDown))
		f.wantLogged("retrying in", 2)
		f.wantLogged("it is down, retrying in 4s", 1)
		if l := f.lease(); l.Status != lease.Failed || !strings.HasSuffix(l.Reason, "failed: it is down") {
			f.t.Errorf("it is %s due to %s", l.Status, l.Reason)
		}
	})
}

func TestAFailedStressRoundIsRetriedAfterItsDelayAndTheLastIsFinal(t *testing.T) {
	withFixture(t, func(f fixture) {
		r, began := &run{Pipeline: f.Pipeline, args: f.args(), lease: f.lease()}, time.Now()
		if err := r.beforeRetry(f.t.Context(), errDown, true, time.Minute); err != nil || time.Since(began) != time.Minute {
			f.t.Errorf("got %v after %s", err, time.Since(began))
		}
		if err := r.beforeRetry(f.t.Context(), errDown, false, time.Minute); !fault.Is(err, "stress_check_failed") || fault.Retryable(err) {
			f.t.Errorf("the last round gave %v", err)
		}
	})
}

func TestARoundPassesWithNoFailureFewBlanksAndItsP95InTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		blank, slow int // of 10
		err         error
		want        fault.Code
	}{
		"clean":       {},
		"half blank":  {blank: 5},
		"mostly so":   {blank: 6, want: "blank_replies"},
		"slow":        {slow: 2, want: tooSlow},
		"one failure": {err: errDown, want: errDown.Code},
	} {
		var seen observations
		for i := range 10 {
			var answer reply.Reply
			if i >= c.blank {
				answer.Text = "Hi."
			}
			if i < c.slow {
				answer.Latency = time.Minute
			}
			seen.add(answer, c.err)
			c.err = nil
		}
		if got := seen.judge(1, StressConfig{P95Limit: time.Second}); got.Passed != (c.want == "") || !got.Passed && !fault.Is(got.failure, c.want) {
			t.Errorf("%s: got %t and %v, want %q", name, got.Passed, got.failure, c.want)
		}
	}
}
