package store_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"gauntlet/internal/platform/store"
)

func TestSizeCountsTheWriteAheadLog(t *testing.T) {
	folder := t.TempDir()
	db, err := store.Open(t.Context(), filepath.Join(folder, "a.db"), slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Pool().ExecContext(t.Context(), "create table filler as select zeroblob(1000000) as bytes"); err != nil {
		t.Fatal(err)
	}
	var onDisk int64
	for _, name := range []string{"a.db", "a.db-wal", "a.db-shm"} {
		file, err := os.Stat(filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		onDisk += file.Size()
	}
	if size, err := db.Size(t.Context()); err != nil || size != onDisk {
		t.Errorf("got %d bytes (%v), want %d", size, err, onDisk)
	}
}
