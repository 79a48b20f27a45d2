package store

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	maxGroup     = 256              // bounds how long one group keeps other writers waiting
	groupTimeout = 30 * time.Second // bounds a group, which no one caller may cancel
)

// A GroupedWrite is one caller's part of a shared transaction. It may run twice,
// the first time rolled back, so it must set its results afresh each time.
type GroupedWrite func(context.Context, Tx) error

type group struct {
	mu         sync.Mutex
	waiting    []member
	committing bool
}

type member struct {
	write GroupedWrite
	done  chan error
}

// WriteGrouped is [DB.Write] for small, frequent writes: those that arrive while
// one commit is under way share the next, and so share its fsync. It returns
// once the write is durable. If ctx ends first, the write may still happen.
func (db *DB) WriteGrouped(ctx context.Context, write GroupedWrite) error {
	m := member{write: write, done: make(chan error, 1)}
	if first := db.group.join(m); first {
		go func(ctx context.Context) {
			for members := db.group.next(); len(members) > 0; members = db.group.next() {
				db.commit(ctx, members)
			}
		}(context.WithoutCancel(ctx))
	}
	select {
	case err := <-m.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commit writes all members together or, if that fails, each alone, so that
// one member's error is no other's.
func (db *DB) commit(parent context.Context, members []member) {
	ctx, cancel := context.WithTimeout(parent, groupTimeout)
	defer cancel()
	err := db.Write(ctx, func(tx Tx) (err error) {
		// This goroutine is no request's, so no server would contain a panic.
		defer func() {
			if v := recover(); v != nil {
				err = fmt.Errorf("panic in a grouped write: %v", v)
			}
		}()
		for _, m := range members {
			if err := m.write(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
	for _, m := range members {
		if err != nil && len(members) > 1 && ctx.Err() == nil {
			db.commit(parent, []member{m})
		} else {
			m.done <- err
		}
	}
}

// join adds m to the next group, and reports whether the caller must start committing.
func (g *group) join(m member) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = append(g.waiting, m)
	first := !g.committing
	g.committing = true
	return first
}

// next takes the next group. When it is empty, the committer must stop.
func (g *group) next() []member {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := min(len(g.waiting), maxGroup)
	members := g.waiting[:n:n]
	g.waiting = g.waiting[n:]
	g.committing = n > 0
	return members
}
