package store_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
)

func count(ctx context.Context, tx store.Tx) error {
	_, err := tx.NextNumber(ctx, "n")
	return err
}

func exec(t *testing.T, db *store.DB, statements string) {
	t.Helper()
	if _, err := db.Pool().ExecContext(t.Context(), statements); err != nil {
		t.Fatal(err)
	}
}

func wantCount(t *testing.T, db *store.DB, want int64) {
	t.Helper()
	if got, err := db.LastNumber(t.Context(), "n"); err != nil || got != want {
		t.Errorf("the counter is %d (%v), want %d", got, err, want)
	}
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		refusal := errors.New("refused")
		err := db.Write(t.Context(), func(tx store.Tx) error { return errors.Join(count(t.Context(), tx), refusal) })
		if !errors.Is(err, refusal) {
			t.Errorf("got %v, want the function's error", err)
		}
		wantCount(t, db, 0)
	})
}

func TestOneGroupedWriteFailsAlone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		var wg sync.WaitGroup
		for i := range 100 {
			wg.Go(func() {
				err := db.WriteGrouped(t.Context(), func(ctx context.Context, tx store.Tx) error {
					err := count(ctx, tx)
					switch i % 20 {
					case 0:
						return errors.New("refused")
					case 10:
						panic("a bug")
					}
					return err
				})
				if failed := err != nil; failed != (i%10 == 0) {
					t.Errorf("write %d: got %v", i, err)
				}
			})
		}
		wg.Wait()
		wantCount(t, db, 90)
	})
}

func TestDataSurvivesReopeningAndANewerFormatIsRefused(t *testing.T) {
	storetest.EachLocation(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location)
		if err := db.WriteGrouped(t.Context(), count); err != nil {
			t.Fatal(err)
		}
		wantCount(t, storetest.Open(t, location), 1)

		const fromTheFuture = "insert into format_versions (version_id, is_applied) values (9999, true)"
		if _, err := db.Pool().ExecContext(t.Context(), fromTheFuture); err != nil {
			t.Fatal(err)
		}
		if _, err := store.Open(t.Context(), location, slog.Default()); !fault.Is(err, "database_too_new") {
			t.Errorf("got %v, want database_too_new", err)
		}
		wantCount(t, db, 1)
	})
}

func TestSQLiteOpensAnOddPathAndRefusesAForeignFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?c#d%e.db")
	storetest.Open(t, path)
	if _, err := os.Stat(path); err != nil {
		t.Errorf("the database is not where it was asked for: %v", err)
	}

	foreign := filepath.Join(t.TempDir(), "notes.db")
	if err := os.WriteFile(foreign, []byte("these are my notes, and not a database at all"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Open(t.Context(), foreign, slog.Default()); !fault.Is(err, "database_unusable") {
		t.Errorf("got %v, want database_unusable", err)
	}
}

func TestAnotherProgramsDatabaseIsGivenNoTables(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.db")
	notes, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer notes.Close()
	if _, err := notes.ExecContext(t.Context(), "create table notes (note text)"); err != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(path)
	_, err = store.Open(t.Context(), path, slog.Default())
	if after, _ := os.ReadFile(path); !fault.Is(err, "database_unusable") || !bytes.Equal(before, after) {
		t.Errorf("got %v, want database_unusable and the file as it was", err)
	}
}

func TestAFullSQLiteDatabaseIsAFullDisk(t *testing.T) {
	db := storetest.Open(t, filepath.Join(t.TempDir(), "gauntlet.db"))
	err := db.Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.SQL.ExecContext(t.Context(), "pragma max_page_count = 1; create table big as select zeroblob(1000000)")
		return err
	})
	if !fault.Is(err, "disk_full") {
		t.Errorf("got %v, want disk_full", err)
	}
}

func TestEachWriteAnswersToItsOwnFence(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		fenced := func(holds bool) context.Context {
			return store.Fenced(t.Context(), func(context.Context, store.Tx) (bool, error) { return holds, nil })
		}
		var wg sync.WaitGroup
		for i := range 60 {
			wg.Go(func() {
				ctx := []context.Context{fenced(false), fenced(true), t.Context()}[i%3]
				grouped := db.WriteGrouped(ctx, count)
				for _, err := range []error{grouped, db.Confirm(ctx), db.Write(ctx, func(tx store.Tx) error { return count(ctx, tx) })} {
					if fault.Is(err, "superseded") != (i%3 == 0) {
						t.Errorf("writer %d: got %v", i, err)
					}
				}
			})
		}
		wg.Wait()
		wantCount(t, db, 80)
	})
}

func TestACopyTakesAnyTableWholeOrNothing(t *testing.T) {
	path, location := filepath.Join(t.TempDir(), "gauntlet.db"), storetest.NewPostgres(t)
	from, to := storetest.Open(t, path), storetest.Open(t, location)
	const notes = "create table notes (note text, kept boolean not null, picture bytea);"
	exec(t, from, notes+"insert into notes values ('a' || char(0), true, x'00ff'), (null, false, null); insert into counters values ('n', 7)")
	exec(t, to, notes+"alter table notes add check (kept)")
	if _, err := to.CopyFrom(t.Context(), path, noJobs); err == nil {
		t.Error("a row was refused, and the copy succeeded")
	}
	wantCount(t, to, 0)

	exec(t, to, "drop table notes;"+notes)
	if _, err := to.CopyFrom(t.Context(), path, noJobs); err != nil {
		t.Fatal(err)
	}
	wantCount(t, to, 7)
	if n := storetest.Number(t, location, "select count(*) from notes where (note = 'a\uFFFD' and kept and picture = '\\x00ff') or (note is null and not kept)"); n != 2 {
		t.Errorf("%d of 2 notes arrived as they were", n)
	}
	if _, err := to.CopyFrom(t.Context(), path, noJobs); !fault.Is(err, "database_not_empty") {
		t.Errorf("got %v, want database_not_empty", err)
	}
	exec(t, from, "insert into format_versions (version_id, is_applied) values (9999, true)")
	if _, err := to.CopyFrom(t.Context(), path, noJobs); !fault.Is(err, "database_too_new") {
		t.Errorf("got %v, want database_too_new", err)
	}
	exec(t, from, "delete from format_versions where version_id > 0")
	if _, err := to.CopyFrom(t.Context(), path, noJobs); !fault.Is(err, "database_format_differs") {
		t.Errorf("got %v, want database_format_differs", err)
	}
}

func noJobs(*sql.Tx, pgx.Tx) (store.Table, error) { return store.Table{}, nil }
