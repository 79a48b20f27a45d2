package store_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"gauntlet/internal/fault"
	"gauntlet/internal/store"
	"gauntlet/internal/store/storetest"
)

func count(ctx context.Context, tx store.Tx) error {
	_, err := tx.NextNumber(ctx, "n")
	return err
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
		if _, err := store.Open(t.Context(), location); !fault.Is(err, "database_too_new") {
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
	if _, err := store.Open(t.Context(), foreign); !fault.Is(err, "database_unusable") {
		t.Errorf("got %v, want database_unusable", err)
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

func TestOnlyOneServerClaimsAPostgresDatabase(t *testing.T) {
	location := storetest.NewPostgres(t)
	release, err := storetest.Open(t, location).Claim(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = release() }()
	if _, err := storetest.Open(t, location).Claim(t.Context()); !fault.Is(err, "database_in_use") {
		t.Errorf("got %v, want database_in_use", err)
	}
}
