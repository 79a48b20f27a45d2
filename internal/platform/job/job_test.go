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
		first, _, leader := busy(t, location, Config{Home: "a", Alone: true})
		first.stop()
		second := run(t, location, Config{Home: "b", Alone: true})
		second.next(t, 0)
		if err := second.db.Confirm(<-second.leads); err != nil || leader.Err() == nil {
			t.Errorf("the new leader's fence says %v, and the old one's context %v", err, leader.Err())
		}
	})
}

func TestAKilledServersJobIsTakenUpAtNoCostAndKeepsItsFailuresAndItsAge(t *testing.T) {
	t.Parallel()
	storetest.EachLocation(t, func(t *testing.T, location string) {
		first, c, _ := busy(t, location, Config{Home: "a"})
		c.result <- errDown
		first.next(t, 1)
		enqueued := first.running(t)[0].CreatedAt
		first.stop()
		exec(t, first.db, "update river_job set state = 'running', attempt = 2") // as a kill would have left it

		second := run(t, location, Config{Home: "a"})
		c = second.next(t, 1)
		if rows := second.running(t); len(rows) != 1 || !historyOf(rows[0]).Enqueued.Equal(enqueued) {
			t.Errorf("%d run, and the first was enqueued at %s, want one from %s", len(rows), historyOf(rows[0]).Enqueued, enqueued)
		}
		c.result <- errDown
		if cause := <-second.failed; cause.Code != errDown.Code {
			t.Errorf("it failed with %v", cause)
		}
	})
}

func TestAWaitOrAnOutageCostsAJobNoAttempt(t *testing.T) {
	t.Parallel()
	storetest.EachLocation(t, func(t *testing.T, location string) {
		r, c, _ := busy(t, location, Config{Home: "a", Alone: true})
		due := time.Now().Add(CheckInterval - time.Millisecond) // SQLite keeps whole milliseconds
		c.result <- Wait("a while")
		if c = r.next(t, 0); time.Now().Before(due) {
			t.Error("it started early")
		}
		c.result <- store.ErrUnreachable
		r.next(t, 0)
	})
}

func TestAReplicaThatWasTakenForDeadChangesNothingAndJoinsAgain(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	link, linked := storetest.Linked(t, location)
	sleeper, old, oldLeader := busy(t, linked, Config{Home: "a"})
	heir := run(t, location, Config{Home: "b"})
	link.Cut()
	<-old.ctx.Done()
	expire(t, location, "a")
	taken := heir.next(t, 0)
	leader := <-heir.leads

	link.Mend()
	for _, ctx := range []context.Context{old.ctx, oldLeader} {
		if err := heir.db.Confirm(context.WithoutCancel(ctx)); !fault.Is(err, "superseded") {
			t.Errorf("got %v, want superseded", err)
		}
	}
	old.result <- nil
	sleeper.awaitRejoin() // by when its client has reported all that it will
	if len(heir.running(t)) != 1 {
		t.Error("its late report ended the heir's job")
	}
	if err := errors.Join(heir.db.Confirm(taken.ctx), heir.db.Confirm(leader)); err != nil {
		t.Error(err)
	}
	if ids, err := heir.replicas(t.Context()); err != nil || len(ids) != 2 || ids[0] != heir.member.id {
		t.Errorf("the replicas are %v (%v), want the heir to stay the first of two", ids, err)
	}

	heir.stop()
	sleeper.next(t, 0)
	<-sleeper.leads
}

func TestAReplicaIsNotRemovedDuringAWriteAndNoticesItsRemoval(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	r, c, _ := busy(t, location, Config{Home: "a"})
	err := r.db.Write(c.ctx, func(store.Tx) error {
		if n := storetest.Number(t, location, "select count(*) from (select from replicas for update skip locked) as free"); n != 0 {
			t.Error("the replica could be removed in the middle of its write")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	storetest.Number(t, location, "delete from replicas returning 1")
	<-c.ctx.Done()
	c.result <- c.ctx.Err()
	r.next(t, 0)
}

func TestAJobThatWasFetchedAndNeverReachedAWorkerIsTakenUpAgain(t *testing.T) {
	t.Parallel()
	storetest.EachLocation(t, func(t *testing.T, location string) {
		r, _, _ := busy(t, location, Config{Home: "a"})
		exec(t, r.db, `
			insert into river_job (kind, args, queue, max_attempts, attempt, attempted_at, attempted_by, state)
			select kind, args, queue, max_attempts, attempt, attempted_at, attempted_by, state from river_job`)
		var idle map[orphan]time.Time
		began := time.Now()
		for i, after := range []time.Duration{0, r.config.TTL - time.Second, r.config.TTL} {
			var err error
			if idle, err = r.requestRescue(t.Context(), idle, began.Add(after)); err != nil {
				t.Fatal(err)
			}
			rescues, err := r.client.JobList(t.Context(), river.NewJobListParams().Kinds("rescue"))
			if err != nil || len(idle) != 1 || len(rescues.Jobs) != i/2 {
				t.Fatalf("after %s, %d jobs are idle and the rescues are %v (%v)", after, len(idle), rescues, err)
			}
		}
		r.next(t, 0)
	})
}

func TestAReplicaThatMustBeAloneSharesWithNoLiveOne(t *testing.T) {
	t.Parallel()
	for _, alone := range [][2]bool{{true, false}, {false, true}} {
		location := storetest.NewPostgres(t)
		first, err := open(t, location, Config{Home: "a", Alone: alone[0]})
		if err != nil {
			t.Fatal(err)
		}
		second := Config{Home: "b", Alone: alone[1]}
		if _, err := open(t, location, second); !fault.Is(err, "database_in_use") {
			t.Errorf("got %v, want database_in_use", err)
		}

		first.member.end() // as if it were killed
		storetest.Number(t, location, "update replicas set expires_at = "+now+" + 300 returning 1")
		if q, err := open(t, location, second); err != nil || q.JoinedOthers() {
			t.Errorf("a dead replica was not waited out: %v", err)
		}
	}
}

func TestARestartAtHomeWaitsForNoExpiry(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	for range 2 {
		q, err := open(t, location, Config{Home: "a", Alone: true})
		if err != nil {
			t.Fatal(err)
		}
		q.member.end()
	}
}

func TestOfReplicasThatStartTogetherOneIsFirst(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	var firsts atomic.Int64
	var replicas sync.WaitGroup
	for i := range 3 {
		replicas.Go(func() {
			if q, err := open(t, location, Config{Home: fmt.Sprint(i)}); err != nil {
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

func TestAMoveAndADumpTakeOnlyUnfinishedJobsWithTheirFailures(t *testing.T) {
	t.Parallel()
	path, location, dump := filepath.Join(t.TempDir(), "gauntlet.db"), storetest.NewPostgres(t), filepath.Join(t.TempDir(), "dump.db")
	source, c, _ := busy(t, path, Config{})
	c.result <- errDown
	source.next(t, 1)
	exec(t, source.db, "insert into river_job (kind, max_attempts, state, finalized_at) values ('errand', 1, 'completed', datetime('now'))")
	if _, err := Move(t.Context(), path, storetest.Open(t, location)); err != nil {
		t.Fatal(err)
	}
	run(t, location, Config{Home: "a"}).next(t, 1)
	if n := storetest.Number(t, location, "select count(*) from river_job"); n != 1 {
		t.Errorf("%d jobs were moved, want 1", n)
	}
	if err := Dump(t.Context(), location, dump); err != nil {
		t.Fatal(err)
	}
	run(t, dump, Config{}).next(t, 1)
}

// BenchmarkTakeover times how long a leader's job and duties go undone, with the default TTL.
// A silent replica is the worst case: the database sees no connection close. Use -benchtime 5x.
func BenchmarkTakeover(b *testing.B) {
	for _, how := range []string{"silent", "stopped"} {
		b.Run(how, func(b *testing.B) {
			var toJob, toDuties time.Duration
			for b.Loop() {
				location := storetest.NewPostgres(b)
				link, linked := storetest.Linked(b, location)
				leader, _, _ := busy(b, linked, Config{Home: "a", Heartbeat: time.Second, TTL: 5 * time.Second})
				heir := run(b, location, Config{Home: "b", Heartbeat: time.Second, TTL: 5 * time.Second})
				time.Sleep(rand.N(leader.config.Heartbeat))

				lost := time.Now()
				if how == "silent" {
					link.Silence()
				} else {
					go leader.stop()
				}
				var waits sync.WaitGroup
				waits.Go(func() { <-heir.calls; toJob = max(toJob, time.Since(lost)) })
				waits.Go(func() { <-heir.leads; toDuties = max(toDuties, time.Since(lost)) })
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
