package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"gauntlet/internal/platform/fault"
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
	fence Fence
	done  chan error
}

// WriteGrouped is [DB.Write] for small, frequent writes: those that arrive while
// one commit is under way share the next, and so share its fsync. It returns
// once the write is durable. If ctx ends while it still waits for its group, it is not made.
// Groups take turns across replicas, so grouped writes may change rows in any order.
func (db *DB) WriteGrouped(ctx context.Context, write GroupedWrite) error {
	m := member{write: write, fence: fenceOf(ctx), done: make(chan error, 1)}
	if first := db.group.join(m); first {
		go func(ctx context.Context) {
			for members := db.group.next(); len(members) > 0; members = db.group.next() {
				db.commit(ctx, members)
			}
		}(Fenced(context.WithoutCancel(ctx), nil))
	}
	select {
	case err := <-m.done:
		return err
	case <-ctx.Done():
	}
	if db.group.leave(m) {
		return ctx.Err()
	}
	return <-m.done // it is running, and may touch its caller's variables
}

// commit writes all members together or, if that fails, each alone, so that
// one member's error is no other's.
func (db *DB) commit(parent context.Context, members []member) {
	ctx, cancel := context.WithTimeout(parent, groupTimeout)
	defer cancel()
	err := db.transact(ctx, func(tx Tx) (err error) {
		// This goroutine is no request's, so no server would contain a panic.
		defer func() {
			if v := recover(); v != nil {
				err = fmt.Errorf("panic in a grouped write: %v", v)
			}
		}()
		if err := tx.Lock(ctx, Groups); err != nil {
			return err
		}
		ctx := ctx
		if !tx.postgres { // SQLite waits for nothing here, and its driver would watch ctx from a goroutine for each statement
			ctx = parent
		}
		for _, m := range members {
			if err := m.fence.check(ctx, tx); err != nil {
				return err
			}
			if err := m.write(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil && ctx.Err() != nil {
		err = ErrUnreachable.WithCause(err)
	}
	// A commit whose answer was lost may have happened, so it is not tried again.
	apart := err != nil && len(members) > 1 && !fault.Is(err, ErrUnreachable.Code)
	for _, m := range members {
		if apart {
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

// leave takes m out of the next group, and reports whether it was still there.
func (g *group) leave(m member) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := len(g.waiting)
	g.waiting = slices.DeleteFunc(g.waiting, func(other member) bool { return other.done == m.done })
	return len(g.waiting) < before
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
