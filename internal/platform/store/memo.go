package store

import (
	"sync"
	"sync/atomic"
	"time"
)

// memoLife bounds how long a change that another program makes to the file goes unseen.
const memoLife = time.Second

// commits counts the calls of [DB.Write].
type commits struct{ begun, ended atomic.Int64 }

// A Memo spares every request the reading of rows that seldom change, and that no grouped write does.
// It forgets all at each [DB.Write], so it is never stale. On PostgreSQL, where other replicas write, it keeps nothing.
// The zero value is ready to use.
type Memo[K comparable, V any] struct {
	entries sync.Map
}

type memoEntry[V any] struct {
	value   V
	commits int64 // that had ended when the reading began
	read    time.Time
}

// Read returns what read returns, or has returned for key. A failure is not kept.
func (m *Memo[K, V]) Read(db *DB, key K, read func() (V, error)) (V, error) {
	if db.Postgres() {
		return read()
	}
	kept, _ := m.entries.Load(key)
	if e, ok := kept.(*memoEntry[V]); ok && e.commits == db.commits.begun.Load() && time.Since(e.read) < memoLife {
		return e.value, nil
	}
	e := &memoEntry[V]{commits: db.commits.ended.Load(), read: time.Now()}
	var err error
	if e.value, err = read(); err == nil {
		m.entries.Store(key, e)
	} else {
		m.entries.Delete(key)
	}
	return e.value, err
}
