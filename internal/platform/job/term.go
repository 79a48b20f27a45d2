package job

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"gauntlet/internal/platform/store"
)

// serveTerms serves one term after another until ctx ends.
func (q *Queue) serveTerms(ctx context.Context, lead func(context.Context)) {
	for ctx.Err() == nil {
		q.serve(ctx, q.term, lead)
		q.term.end()
		q.rejoin(ctx)
	}
}

// rejoin tries until it has a new term or ctx ends.
func (q *Queue) rejoin(ctx context.Context) {
	for logged := ""; pause(ctx, q.beat()/2); {
		t, err := q.join(ctx)
		if err == nil {
			q.term = t
			q.log.Info("this replica is at work again")
			return
		}
		if ctx.Err() == nil && !store.Interrupted(err) && err.Error() != logged {
			logged = err.Error()
			q.log.Error("this replica cannot join the others", "err", err)
		}
	}
}

// serve works jobs, reaps and may lead, until the term or ctx ends and all of that has stopped.
func (q *Queue) serve(ctx context.Context, t *term, lead func(context.Context)) {
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(t.lease, func() { stop(context.Cause(t.lease)) })()

	var parts sync.WaitGroup
	client, err := q.newClient(t.lease, riverdatabasesql.NewWithPgxListener(q.db.Pool(), q.listeners), t.id)
	if err == nil {
		err = client.Start(store.Fenced(serving, t.holds))
	}
	if err == nil {
		parts.Go(func() { <-client.Stopped() })
		parts.Go(func() { q.announceDue(serving) })
		parts.Go(func() { q.reapOthers(serving, t) })
		parts.Go(func() { q.disownLost(serving, t) })
		parts.Go(func() { q.followRiver(serving, t, lead) })
		<-serving.Done()
		err = context.Cause(serving)
	}
	if ctx.Err() == nil {
		q.log.Warn("this replica has stopped its jobs and duties, and will join again", "err", cmp.Or(errors.Unwrap(err), err))
	}
	parts.Wait()
}

// followRiver runs lead for as long as River's leader is this term, each time that it is.
func (q *Queue) followRiver(ctx context.Context, t *term, lead func(context.Context)) {
	var reign time.Time // when the term was elected, or zero
	abdicate := func() {}
	defer func() { abdicate() }()
	for pause(ctx, q.beat()/5) {
		var elected time.Time
		err := q.db.Pool().QueryRowContext(ctx, "select elected_at from river_leader where leader_id = $1", t.id).Scan(&elected)
		if (err != nil && !store.Absent(err)) || elected.Equal(reign) {
			continue // while it is in doubt, the fence decides
		}
		abdicate()
		if reign, abdicate = elected, func() {}; !reign.IsZero() {
			q.log.Info("this replica leads")
			abdicate = start(store.Fenced(ctx, t.leadsSince(reign)), lead)
		}
	}
}

// start runs do until stop is called, which waits for it.
func start(ctx context.Context, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { do(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// holds is the fence of the term's jobs. A key share lock keeps a row from being deleted, but not from being renewed.
func (t *term) holds(ctx context.Context, tx store.Tx) (bool, error) {
	return found(ctx, tx, "select from replicas where id = $1 for key share", t.id)
}

// leadsSince is the fence of the leader's duties.
func (t *term) leadsSince(elected time.Time) store.Fence {
	return func(ctx context.Context, tx store.Tx) (bool, error) {
		if holds, err := t.holds(ctx, tx); !holds {
			return false, err
		}
		return found(ctx, tx, "select from river_leader where leader_id = $1 and elected_at = $2 for key share", t.id, elected)
	}
}

func found(ctx context.Context, tx store.Tx, query string, args ...any) (is bool, err error) {
	err = tx.SQL.QueryRowContext(ctx, "select exists ("+query+")", args...).Scan(&is)
	return is, err
}
