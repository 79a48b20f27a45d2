package job

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/riverqueue/river/riverdriver"
)

const (
	// lookInterval is how late a job that was put off may start.
	lookInterval = 100 * time.Millisecond
	dueLanes     = `select coalesce(group_concat(distinct queue), '') from river_job
		where state = 'available' and scheduled_at <= datetime('now', 'subsec')`
)

// A lookout tells River which lanes have a job that is due, in place of its listener on SQLite. Left to
// itself River polls each lane with an update that it compiles afresh, on the connection that votes wait for.
type lookout struct {
	riverdriver.Listener // River's own, which is asked for no notification

	pool     *sql.DB
	enqueued <-chan struct{}
	query    *sql.Stmt
	due      []string
}

// withLookout is a driver whose listener is a [lookout].
type withLookout struct {
	riverdriver.Driver[*sql.Tx]
	queue *Queue
}

func (d withLookout) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return &lookout{Listener: d.Driver.GetListener(params), pool: d.queue.db.Pool(), enqueued: d.queue.enqueued}
}

// WaitForNotification looks as soon as a job is enqueued. The pool has one connection, so that is after the commit.
func (l *lookout) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	for len(l.due) == 0 {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-l.enqueued:
		case <-time.After(lookInterval):
		}
		if err := l.look(context.WithoutCancel(ctx)); err != nil { // an interrupted query costs the connection
			return nil, err
		}
	}
	lane := l.due[0]
	l.due = l.due[1:]
	return &riverdriver.Notification{Topic: "river_insert", Payload: `{"queue":"` + lane + `"}`}, nil
}

func (l *lookout) look(ctx context.Context) (err error) {
	if l.query == nil {
		if l.query, err = l.pool.PrepareContext(ctx, dueLanes); err != nil {
			return err
		}
	}
	var lanes string
	if err = l.query.QueryRowContext(ctx).Scan(&lanes); lanes != "" {
		l.due = strings.Split(lanes, ",")
	}
	return err
}

// announceDue is the lookout on PostgreSQL, where River hears of a new job at once, but not that one which was put off has come due.
func (q *Queue) announceDue(ctx context.Context) {
	for pause(ctx, 2*lookInterval) {
		// If this fails, the next round tries again.
		_, _ = q.db.Pool().ExecContext(ctx, `
			select pg_notify(current_schema() || '.river_insert', json_build_object('queue', queue)::text)
			from river_job where state = 'available' and scheduled_at <= now() group by queue`)
	}
}
