package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"gauntlet/internal/platform/retry"
	"gauntlet/internal/platform/store"
)

// Run works jobs until ctx ends, then cancels those that run and waits for them. It calls lead
// each time that this replica becomes the leader, with a context that ends when it no longer is.
// The contexts of jobs and of lead are fenced: see [store.Fenced].
func (q *Queue) Run(ctx context.Context, lead func(context.Context)) error {
	if !q.db.Postgres() {
		if err := q.serve(ctx, lead); ctx.Err() == nil {
			return fmt.Errorf("start the job queue: %w", err)
		}
		return nil
	}
	for ctx.Err() == nil {
		if err := q.serve(store.Fenced(ctx, q.member.holds), lead); ctx.Err() == nil {
			q.log.Warn("this replica has stopped its jobs and duties, and will join again", "err", cmp.Or(errors.Unwrap(err), err))
		}
		q.rejoin(ctx)
	}
	if !q.config.Alone { // which keeps others out until its engines have stopped
		q.leave()
	}
	return nil
}

// serve works jobs and may lead, until ctx or the membership ends and all of that has stopped. It returns why.
func (q *Queue) serve(ctx context.Context, lead func(context.Context)) error {
	m := q.member
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(m.alive, func() { stop(context.Cause(m.alive)) })()

	client, err := q.newWorkingClient(m)
	if err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		return err
	}
	var parts sync.WaitGroup
	parts.Go(func() { q.watchForOrphans(ctx) })
	parts.Go(func() {
		if q.awaitLeadership(ctx) {
			lead(ctx)
		}
	})
	<-client.Stopped()
	parts.Wait()
	return context.Cause(ctx)
}

func (q *Queue) newWorkingClient(m *membership) (*riverClient, error) {
	driver := driverFor(q.db)
	if q.db.Postgres() {
		driver = riverdatabasesql.NewWithPgxListener(q.db.Pool(), q.listeners)
	}
	return river.NewClient(driver, &river.Config{
		ID: m.id, Queues: lanes, Workers: q.workers, FetchCooldown: fetchCooldown,
		Logger:     slog.New(riverLog{q.log.Handler(), m.alive.Done()}),
		JobTimeout: -1, // a download or a stress check takes as long as it takes
	})
}

// awaitLeadership reports true once this replica is the oldest, and false if ctx ends first.
// The oldest stays so until its membership ends, so the membership's fence is the leader's too.
func (q *Queue) awaitLeadership(ctx context.Context) bool {
	for {
		if ids, err := q.replicas(ctx); err == nil && len(ids) > 0 && ids[0] == q.member.id {
			if q.db.Postgres() {
				q.log.Info("this replica leads")
			}
			return true
		}
		if retry.Sleep(ctx, q.config.Heartbeat/5) != nil {
			return false
		}
	}
}
