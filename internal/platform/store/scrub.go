package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A scrub keeps writers waiting while it waits for readers, and a backup reads for minutes. So it tries briefly, and rests.
const (
	scrubPatience = 20 * time.Millisecond
	scrubRest     = 500 * time.Millisecond
)

type scrubber struct {
	running sync.Mutex
	clean   atomic.Bool // false at first, since the last server may have died before it scrubbed
}

// NoteErasure says that rows have been deleted, or are being, whose bytes the next [DB.Scrub] must remove.
func (db *DB) NoteErasure() { db.scrubber.clean.Store(false) }

// Scrub returns once erased rows have left SQLite's files. Deleting overwrites them
// in the write-ahead log, whose older frames, and the main file, keep them until it is emptied.
func (db *DB) Scrub(ctx context.Context) error {
	db.scrubber.running.Lock()
	defer db.scrubber.running.Unlock()
	if db.Postgres() || db.scrubber.clean.Swap(true) {
		return nil
	}
	for {
		if blocked, err := db.emptyLog(ctx); err != nil {
			db.NoteErasure()
			return explain(err)
		} else if !blocked {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(scrubRest):
		}
	}
}

func (db *DB) emptyLog(ctx context.Context) (blocked bool, err error) {
	conn, err := db.writer.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	ctx = context.WithoutCancel(ctx) // the connection must get its patience back
	waitAtMost := func(d time.Duration) error {
		_, err := conn.ExecContext(ctx, fmt.Sprint("pragma busy_timeout = ", d.Milliseconds()))
		return err
	}
	if err := waitAtMost(scrubPatience); err != nil {
		return false, err
	}
	err = conn.QueryRowContext(ctx, "pragma wal_checkpoint(truncate)").Scan(&blocked, new(int), new(int))
	return blocked, errors.Join(err, waitAtMost(busyTimeout))
}
