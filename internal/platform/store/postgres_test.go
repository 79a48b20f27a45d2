package store_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/testenv"
)

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	var replicas sync.WaitGroup
	for range 4 {
		replicas.Go(func() {
			if db, err := store.Open(t.Context(), location, slog.Default()); err != nil || db.Close() != nil {
				t.Errorf("cannot open it: %v", err)
			}
		})
	}
	replicas.Wait()
	if n := storetest.Number(t, location, "select count(*) from format_versions where version_id = 1"); n != 1 {
		t.Errorf("the first migration ran %d times", n)
	}
}

func TestWritesSeeLaterCommitsWhateverTheServersDefault(t *testing.T) {
	t.Parallel()
	location, err := url.Parse(storetest.NewPostgres(t))
	if err != nil {
		t.Fatal(err)
	}
	location.RawQuery += "&default_transaction_isolation=serializable"
	db := storetest.Open(t, location.String())
	err = db.Write(t.Context(), func(tx store.Tx) error {
		if err := tx.Lock(t.Context(), store.Characters); err != nil { // which takes a stricter level's snapshot
			return err
		}
		if err := db.Write(t.Context(), func(other store.Tx) error { return count(t.Context(), other) }); err != nil {
			return err
		}
		return count(t.Context(), tx)
	})
	if err != nil {
		t.Fatal(err)
	}
	wantCount(t, db, 2)
}

func TestGroupsOfTwoReplicasNeverDeadlock(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	replicas := []*store.DB{storetest.Open(t, location), storetest.Open(t, location)}
	var writers sync.WaitGroup
	for i := range 200 {
		order := [][]string{{"n", "m"}, {"m", "n"}}[i%2]
		writers.Go(func() {
			err := replicas[i%2].WriteGrouped(t.Context(), func(ctx context.Context, tx store.Tx) error {
				_, first := tx.NextNumber(ctx, order[0])
				_, pause := tx.SQL.ExecContext(ctx, "select pg_sleep(0.002)")
				_, second := tx.NextNumber(ctx, order[1])
				return errors.Join(first, pause, second)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	wantCount(t, replicas[0], 200)
	_, _ = replicas[0].Close(), replicas[1].Close()
	if n := storetest.Deadlocks(t, location); n != 0 {
		t.Errorf("there were %d deadlocks", n)
	}
}

func TestAPausedReplicaKeepsNoLockAndCommitsNothingLate(t *testing.T) {
	t.Parallel()
	location := storetest.NewPostgres(t)
	paused, live := storetest.Open(t, location), storetest.Open(t, location)
	superseded := make(chan struct{})
	fenced := store.Fenced(t.Context(), func(context.Context, store.Tx) (bool, error) {
		select {
		case <-superseded:
			return false, nil
		default:
			return true, nil
		}
	})

	var writers, begun sync.WaitGroup
	locked := make(chan struct{})
	hasLock := sync.OnceFunc(func() { close(locked) })
	for range 8 { // one has the lock, and the rest are in line for it
		begun.Add(1)
		hasBegun := sync.OnceFunc(begun.Done)
		writers.Go(func() {
			err := paused.Write(fenced, func(tx store.Tx) error {
				hasBegun()
				err := count(fenced, tx)
				hasLock()
				<-superseded
				return err
			})
			if !store.Interrupted(err) {
				t.Errorf("a paused write ended with %v", err)
			}
		})
	}
	begun.Wait()
	<-locked
	const inLine = `select count(*) from pg_stat_activity
		where datname = current_database() and state in ('active', 'idle in transaction') and pid <> pg_backend_pid() and xact_start is not null`
	for storetest.Number(t, location, inLine) > 0 {
		time.Sleep(50 * time.Millisecond)
	}
	if err := live.Write(t.Context(), func(tx store.Tx) error { return count(t.Context(), tx) }); err != nil {
		t.Error(err)
	}
	close(superseded)
	writers.Wait()
	wantCount(t, live, 1)
}

func TestAWriteOutwaitsALongLockAndASnapshotMayIdle(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t, storetest.NewPostgres(t))
	err := db.Snapshot(t.Context(), func(q *query.Queries) error {
		var writers sync.WaitGroup
		for range 2 {
			writers.Go(func() {
				err := db.Write(t.Context(), func(tx store.Tx) error {
					if n, err := tx.NextNumber(t.Context(), "n"); err != nil || n > 1 {
						return err
					}
					_, err := tx.SQL.ExecContext(t.Context(), "select pg_sleep(3.2)")
					return err
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		_, err := q.LastNumber(t.Context(), "n")
		return err
	})
	if wantCount(t, db, 2); err != nil {
		t.Error(err)
	}
}

func TestEveryCallSaysSoWhileTheDatabaseIsOut(t *testing.T) {
	t.Parallel()
	for name, breakIt := range map[string]func(*testenv.Link){"cut": (*testenv.Link).Cut, "silent": (*testenv.Link).Silence} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			link, location := storetest.Linked(t, storetest.NewPostgres(t))
			ctx, db := t.Context(), storetest.Open(t, location)
			calls := map[string]func() error{
				"ping":     func() error { return db.Ping(ctx) },
				"read":     func() error { _, err := db.ServerRevision(ctx); return err },
				"write":    func() error { return db.Write(ctx, func(tx store.Tx) error { return count(ctx, tx) }) },
				"group":    func() error { return db.WriteGrouped(ctx, count) },
				"snapshot": func() error { return db.Snapshot(ctx, func(*query.Queries) error { return nil }) },
			}
			var callers sync.WaitGroup
			wantOut := func(name string, err error) {
				if !fault.Is(err, "database_unreachable") {
					t.Errorf("%s: got %v, want database_unreachable", name, err)
				}
			}
			wantOut("commit", db.Write(ctx, func(tx store.Tx) error {
				err := count(ctx, tx)
				breakIt(link)
				for name, call := range calls {
					for range 10 { // more than there are connections
						callers.Go(func() { wantOut(name, call()) })
					}
				}
				return err
			}))
			callers.Wait()

			link.Mend()
			for db.Ping(ctx) != nil {
				time.Sleep(20 * time.Millisecond)
			}
			if err := errors.Join(calls["write"](), calls["group"]()); err != nil {
				t.Error(err)
			}
			wantCount(t, db, 2)
		})
	}
}

func TestAShutdownIsAnOutageAndABadQueryIsNot(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t, storetest.NewPostgres(t))
	for statement, want := range map[string]fault.Code{"select pg_terminate_backend(pg_backend_pid())": "database_unreachable", "select 1/0": "internal"} {
		if _, err := db.Pool().ExecContext(t.Context(), statement); !fault.Is(err, want) {
			t.Errorf("%s: got %v, want %s", statement, err, want)
		}
	}
}

func TestAFailureToOpenNeverShowsThePassword(t *testing.T) {
	link := testenv.NewLink(t, "127.0.0.1:0")
	for location, want := range map[string]fault.Code{
		"postgres://ada:hunter2@" + link.Address + "/arena":     "database_unreachable",
		"postgres://ada:hunter2/%zz@" + link.Address + "/arena": "invalid_database_url",
	} {
		if _, err := store.Open(t.Context(), location, slog.Default()); !fault.Is(err, want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("got %v, want %s with no password", err, want)
		}
	}
}
