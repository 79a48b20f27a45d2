package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
)

func TestAScrubOutwaitsAReaderAndLetsWritersPass(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "gauntlet.db")
	ctx, db := t.Context(), storetest.Open(t, path)
	exec(t, db, "insert into counters values ('a secret', 1)")

	scrubbed := make(chan error, 1)
	err := db.Snapshot(ctx, func(q *query.Queries) error {
		if _, err := q.LastNumber(ctx, "a secret"); err != nil {
			return err
		}
		exec(t, db, "delete from counters")
		db.NoteErasure()
		go func() { scrubbed <- db.Scrub(ctx) }()
		for db.Pool().Stats().WaitCount == 0 { // until a write and the scrub have met
			if err := db.Write(ctx, func(tx store.Tx) error { return count(ctx, tx) }); err != nil {
				return err
			}
		}
		if len(scrubbed) > 0 {
			t.Error("the scrub ended while a reader could still see the row")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := <-scrubbed; err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{path, path + "-wal"} {
		if content, err := os.ReadFile(file); err != nil || bytes.Contains(content, []byte("a secret")) {
			t.Errorf("%s still holds the row (%v)", file, err)
		}
	}
}
