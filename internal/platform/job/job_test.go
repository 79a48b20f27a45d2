package job

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
)

func TestAStoppedServersJobIsTakenUpAtNoCost(t *testing.T) {
	t.Parallel()
	storetest.EachLocation(t, func(t *testing.T, location string) {
		first, _, reign := busy(t, location, Config{Home: "a", Alone: true})
		first.stop()
		second := run(t, location, Config{Home: "b", Alone: true})
		wantTheSameErrand(t, <-second.calls)
		if err := second.db.Confirm(<-second.reigns); err != nil || reign.Err() == nil {
			t.Errorf("the new leader's fence says %v, and the old one's context %v", err, reign.Err())
		}
	})
}

func TestAJobThatIsPutOffStartsAgainWhenItIsDue(t *testing.T) {
	t.Parallel()
	storetest.EachLocation(t, func(t *testing.T, location string) {
		r, first, _ := busy(t, location, Config{Home: "a", Alone: true})
		due := time.Now().Add(500 * time.Millisecond)
		first.result <- river.JobSnooze(501 * time.Millisecond) // SQLite keeps whole milliseconds
		if wantTheSameErrand(t, <-r.calls); time.Now().Before(due) {
			t.Error("it started early")
		}
	})
}

func TestAReplicaThatWasTakenForDeadChangesNothingAndJoinsAgain(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	link, linked := storetest.Linked(t, location)
	sleeper, old, oldReign := busy(t, linked, Config{Home: "a", Lease: shortLease})
	heir := run(t, location, Config{Home: "b"})
	link.Cut()
	taken := <-heir.calls
	wantTheSameErrand(t, taken)
	reign := <-heir.reigns

	link.Mend()
	<-old.ctx.Done()
	for _, ctx := range []context.Context{old.ctx, oldReign} {
		if err := sleeper.db.Confirm(context.WithoutCancel(ctx)); !fault.Is(err, "superseded") {
			t.Errorf("got %v, want superseded", err)
		}
	}
	old.result <- nil
	awaitNumber(t, location, "select count(*) from replicas", 2) // by when its client has reported all that it will
	if n := storetest.Number(t, location, "select count(*) from river_job where state = 'running' and id = "+fmt.Sprint(taken.ID)); n != 1 {
		t.Error("its late report ended the heir's job")
	}
	if err := errors.Join(heir.db.Confirm(taken.ctx), heir.db.Confirm(reign)); err != nil {
		t.Error(err)
	}

	heir.stop()
	wantTheSameErrand(t, <-sleeper.calls)
	<-sleeper.reigns
}

func TestAReapWaitsForAFencedWriteAndTheReapedReplicaNotices(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	r, c, _ := busy(t, location, Config{Home: "a", Lease: shortLease})
	err := r.db.Write(c.ctx, func(store.Tx) error {
		if n := storetest.Number(t, location, "select count(*) from (select from replicas for update skip locked) as free"); n != 0 {
			t.Error("the replica could be reaped in the middle of its write")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	storetest.Number(t, location, "delete from replicas returning 1")
	<-c.ctx.Done()
	c.result <- c.ctx.Err()
	wantTheSameErrand(t, <-r.calls)
}

func TestDutiesEndWithRiversLeadershipAndJobsGoOn(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	r, c, reign := busy(t, location, Config{Home: "a", Lease: shortLease})
	storetest.Number(t, location, "update river_leader set elected_at = now() returning 1")
	if err := r.db.Confirm(context.WithoutCancel(reign)); !fault.Is(err, "superseded") {
		t.Errorf("got %v, want superseded", err)
	}
	<-reign.Done()
	if err := r.db.Confirm(c.ctx); err != nil {
		t.Error(err)
	}
}

func TestAnOutageCostsAJobNoAttempt(t *testing.T) {
	t.Parallel()
	r, c, _ := busy(t, storetest.NewPostgres(t), Config{Home: "a", Lease: shortLease})
	c.result <- store.ErrUnreachable
	wantTheSameErrand(t, <-r.calls)
}

func TestAJobThatWasFetchedAndNeverReachedAWorkerIsTakenUpAgain(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	r, _, _ := busy(t, location, Config{Home: "a", Lease: shortLease})
	storetest.Number(t, location, `
		insert into river_job (kind, args, queue, max_attempts, attempt, attempted_at, attempted_by, state)
		select kind, args, queue, max_attempts, attempt, attempted_at, attempted_by, state from river_job returning id`)
	wantTheSameErrand(t, <-r.calls)
}

func TestAReplicaThatMustBeAloneSharesWithNoLiveOne(t *testing.T) {
	t.Parallel()
	for _, alone := range [][2]bool{{true, false}, {false, true}} {
		location := storetest.NewPostgres(t)
		first, err := open(t, location, Config{Home: "a", Alone: alone[0]})
		if err != nil {
			t.Fatal(err)
		}
		second := Config{Home: "b", Alone: alone[1], Lease: shortLease}
		if _, err := open(t, location, second); !fault.Is(err, "database_in_use") {
			t.Errorf("got %v, want database_in_use", err)
		}

		first.term.end() // as if it were killed
		storetest.Number(t, location, "update replicas set expires_at = "+now+" + 300 returning 1")
		if q, err := open(t, location, second); err != nil || q.JoinedOthers() {
			t.Errorf("a dead replica was not waited out: %v", err)
		}
	}
}

func TestARestartAtHomeWaitsForNoLease(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	for range 2 {
		q, err := open(t, location, Config{Home: "a", Alone: true, Lease: time.Hour})
		if err != nil {
			t.Fatal(err)
		}
		q.term.end()
	}
}

func TestOfReplicasThatStartTogetherOneIsFirst(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	var firsts atomic.Int64
	var replicas sync.WaitGroup
	for i := range 3 {
		replicas.Go(func() {
			if q, err := open(t, location, Config{Home: fmt.Sprint(i), Lease: time.Hour}); err != nil {
				t.Error(err)
			} else if !q.JoinedOthers() {
				firsts.Add(1)
			}
		})
	}
	if replicas.Wait(); firsts.Load() != 1 {
		t.Errorf("%d took themselves for the first", firsts.Load())
	}
}

func TestAMoveTakesOnlyUnfinishedJobs(t *testing.T) {
	t.Parallel()
	path, location := filepath.Join(t.TempDir(), "gauntlet.db"), storetest.NewPostgres(t)
	source, _, _ := busy(t, path, Config{})
	const done = "insert into river_job (kind, max_attempts, state, finalized_at) values ('errand', 1, 'completed', datetime('now'))"
	if _, err := source.db.Pool().ExecContext(t.Context(), done); err != nil {
		t.Fatal(err)
	}
	if _, err := Move(t.Context(), path, storetest.Open(t, location)); err != nil {
		t.Fatal(err)
	}
	wantTheSameErrand(t, <-run(t, location, Config{Home: "a"}).calls)
	if n := storetest.Number(t, location, "select count(*) from river_job"); n != 1 {
		t.Errorf("%d jobs were moved, want 1", n)
	}
}

// BenchmarkTakeover times how long a leader's job and duties go undone, with the default lease.
// A silent replica is the worst case: the database sees no connection close. Use -benchtime 5x.
func BenchmarkTakeover(b *testing.B) {
	for _, how := range []string{"silent", "stopped"} {
		b.Run(how, func(b *testing.B) {
			var toJob, toDuties time.Duration
			for b.Loop() {
				location := storetest.NewPostgres(b)
				link, linked := storetest.Linked(b, location)
				leader, _, _ := busy(b, linked, Config{Home: "a"})
				heir := run(b, location, Config{Home: "b"})
				time.Sleep(rand.N(leader.beat()))

				lost := time.Now()
				if how == "silent" {
					link.Silence()
				} else {
					go leader.stop()
				}
				var waits sync.WaitGroup
				waits.Go(func() { <-heir.calls; toJob = max(toJob, time.Since(lost)) })
				waits.Go(func() { <-heir.reigns; toDuties = max(toDuties, time.Since(lost)) })
				waits.Wait()
				link.Mend()
				leader.stop()
				heir.stop()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(toJob.Seconds(), "worst-s-to-job")
			b.ReportMetric(toDuties.Seconds(), "worst-s-to-duties")
		})
	}
}
