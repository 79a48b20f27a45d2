package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"time"

	"gauntlet/internal/platform/fault"
)

// busyTimeout is how long SQLite waits for a lock that another process has.
const busyTimeout = 10 * time.Second

func sqliteDSN(path string) string {
	return fmt.Sprintf("file:%s?_pragma=busy_timeout(%d)", (&url.URL{Path: path}).EscapedPath(), busyTimeout.Milliseconds())
}

func readOnlyDSN(path string) string { return sqliteDSN(path) + "&mode=ro" }

func unusable(path string, err error) error {
	if full := explain(err); fault.Is(full, fault.DiskFull.Code) {
		return full
	}
	return fault.New(fault.Blocked, "database_unusable", "cannot open the database %s (%v)", path, err).
		WithHint("check that it is Gauntlet's own file and that you may write to its folder")
}

func openSQLite(ctx context.Context, path string) (*DB, error) {
	if err := refuseForeign(ctx, path); err != nil {
		return nil, err
	}
	// SQLite would let everyone read a new file, and gives its logs the file's mode. It reports any failure itself.
	if made, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = made.Close()
	}
	dsn := sqliteDSN(path)

	// One writing connection queues writers in Go instead of in SQLite's busy loop.
	// secure_delete overwrites erased tokens and conversations. The cache (16 MB) holds the indexes' upper
	// pages, and a long log (40 MB) lets one checkpoint stand for many writes of the same page.
	writer, err := sql.Open("sqlite", dsn+"&_txlock=immediate&_pragma=journal_mode(WAL)"+
		"&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)"+
		"&_pragma=cache_size(-16000)&_pragma=wal_autocheckpoint(10000)&_pragma=journal_size_limit(64000000)")
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	if err := writer.PingContext(ctx); err != nil {
		_ = writer.Close()
		return nil, unusable(path, err)
	}

	reader, err := sql.Open("sqlite", dsn+"&_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	sizePool(reader, max(4, runtime.GOMAXPROCS(0)))
	return &DB{reader: reader, writer: writer}, nil
}

// refuseForeign refuses a SQLite file that is a later Gauntlet's, or another program's. Merely opening it to write would change its bytes.
// A file that cannot be read is left to that opening, which makes one that is absent and repairs one that a crash left.
func refuseForeign(ctx context.Context, path string) error {
	foreign := false
	err := read(ctx, path, func(s source) error {
		foreign = s.foreign
		return nil
	})
	switch {
	case foreign:
		return unusable(path, errors.New("it holds another program's tables"))
	case fault.Is(err, "database_too_new"):
		return err
	}
	return nil
}
